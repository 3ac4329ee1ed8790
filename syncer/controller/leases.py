"""Who holds which of our Leases, from one watch on the system namespace.

As in leader election, no two clocks are compared: a Lease is live until its duration has passed
since we saw it change. This only says whom to expect. The right to write comes from a `Lease`.
"""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import structlog

from syncer.api.builtin import LEASES
from syncer.api.objects import Obj, dig
from syncer.kube.cluster import Cluster
from syncer.kube.errors import KubeError
from syncer.kube.informer import Informer, Query
from syncer.kube.store import Store
from syncer.kube.tasks import Background, Signal

log = structlog.get_logger()

LEADER = "syncer"
_REPLICA, _MEMBER = "syncer-replica-", "syncer-member-"
_LONGEST_NAME = 253
# Short, because a watch that has gone silent makes every replica look dead.
_WATCH_SECONDS = 30


def replica_lease(identity: str) -> str:
    return _REPLICA + _digest(identity)


def member_lease(member: str) -> str:
    name = _MEMBER + member
    return name if len(name) <= _LONGEST_NAME else _MEMBER + _digest(member)


def local_lease(owner: str) -> str:
    """For runs from flags or files, which must not keep the installed controller from leading."""
    return f"{LEADER}-local-{_digest(owner)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Sighting:
    lease: Obj
    changed_at: float

    @property
    def age(self) -> float:
        return time.monotonic() - self.changed_at

    @property
    def holder(self) -> str | None:
        live = self.age < (dig(self.lease, "spec", "leaseDurationSeconds") or 0)
        return (live and dig(self.lease, "spec", "holderIdentity")) or None


class LeaseCache:
    def __init__(self, host: Cluster, namespace: str) -> None:
        self.seen: dict[str, Sighting] = {}
        self.answered = Signal()
        query = Query(LEASES, watch_seconds=_WATCH_SECONDS)
        self.informer = Informer(
            host, query, namespace, Store(LEASES, self._changed), self.answered.notify
        )
        self._host = host
        self._namespace = namespace

    def holder(self, lease: str) -> str | None:
        return self.seen[lease].holder if lease in self.seen else None

    def replicas(self) -> frozenset[str]:
        holders = (each.holder for name, each in self.seen.items() if name.startswith(_REPLICA))
        return frozenset(filter(None, holders))

    async def tidy(self, members: Collection[str]) -> None:
        """Delete the Leases that replicas and members have left behind."""
        in_use = set(map(member_lease, members))
        for name, each in list(self.seen.items()):
            if name.startswith((_REPLICA, _MEMBER)) and name not in in_use and not each.holder:
                unchanged = {"resourceVersion": each.lease["metadata"]["resourceVersion"]}
                path = LEASES.path_to(name, self._namespace)
                with suppress(KubeError):
                    await self._host.client.request(
                        "DELETE", path, body={"preconditions": unchanged}, timeout=10
                    )

    def _changed(self, before: Obj | None, after: Obj | None) -> None:
        if after:
            name, renewed = after["metadata"]["name"], dig(before, "spec") != after.get("spec")
            changed_at = time.monotonic() if renewed or not before else self.seen[name].changed_at
            self.seen[name] = Sighting(after, changed_at)
        elif before:
            del self.seen[before["metadata"]["name"]]


async def warn_of_leader(host: Cluster, namespace: str) -> None:
    """For a run that takes the host's policies without asking for the Lease."""
    with suppress(KubeError):
        lease = await host.client.get(LEASES.path_to(LEADER, namespace), timeout=2)
        if holder := dig(lease, "spec", "holderIdentity"):
            log.warning(
                "another controller holds the Lease for these policies. If it is running, both"
                " will write the same copies and status. Stop it, or add --leader-elect.",
                holder=holder,
            )


async def outwait_shards(host: Cluster, namespace: str) -> None:
    """For a new leader without --shard, as while a rollout turns the flag off.

    It takes the leader's Lease and then looks for shards; a shard announces itself and then looks
    for such a leader. So at least one of the two sees the other.
    """
    leases = LeaseCache(host, namespace)
    async with Background() as tasks:
        tasks.create_task(leases.informer.run())
        # Whoever may not list Leases cannot have run with --shard.
        await leases.answered.until(lambda: leases.informer.listed or leases.informer.forbidden)
        if waited_for := leases.replicas():
            log.warning("waiting for the replicas with --shard to end", replicas=sorted(waited_for))
        while leases.replicas():
            await leases.answered.wait(0.25)
        await leases.tidy(members=())
