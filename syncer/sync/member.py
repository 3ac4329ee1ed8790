"""One member, with its own link, queue, workers and back-off, so that it shares no other's fate."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

from syncer.api.catalog import Catalog
from syncer.api.member import MemberCluster
from syncer.api.objects import Key
from syncer.kube.auth.credentials import Credentials
from syncer.kube.client import Client
from syncer.kube.cluster import Cluster, Identity
from syncer.kube.errors import CredentialsError
from syncer.kube.queue import Priority, WorkQueue
from syncer.kube.tasks import Background, Signal
from syncer.plan.deletion import Deletion
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import Blocked, Intent
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.selection import Target
from syncer.plan.states import QUEUED, Problem
from syncer.sync.clients import metered_client
from syncer.sync.copies import Copies
from syncer.sync.history import History
from syncer.sync.host import Host
from syncer.sync.identity import Refused
from syncer.sync.journal import Journal
from syncer.sync.ledger import Ledger, Record, Removal
from syncer.sync.namespaces import Namespaces
from syncer.sync.outcome import Outcome
from syncer.sync.removals import Removals
from syncer.sync.settings import EngineSettings
from syncer.sync.sweep import Sweep
from syncer.sync.worker import Workers, policy_of
from syncer.sync.workplace import Workplace
from syncer.telemetry.metrics import Metrics

POLL_SECONDS = 10
# Within the 30 s that Kubernetes gives a pod to stop.
DRAIN_SECONDS = 20


class Fleet(Protocol):
    """What a member asks of the engine."""

    settings: EngineSettings
    metrics: Metrics
    host: Host
    changed: Signal

    @property
    def policies(self) -> Mapping[str, Policy]: ...

    def want(self, key: Key, member: "Member") -> Intent: ...

    def frozen(self, record: Record) -> Blocked | None: ...

    async def withheld(self, member: "Member", record: Record, want: Desired) -> Outcome | None: ...

    def admit(self, member: "Member", identity: Identity) -> None: ...

    def is_planned(self, policy: str) -> bool: ...

    def kinds_changed(self, kinds: set[str]) -> None: ...


class Member:
    def __init__(
        self,
        fleet: Fleet,
        resource: MemberCluster,
        credentials: Credentials,
        target: Target,
        history: History,
    ) -> None:
        settings, name = fleet.settings, target.name
        self.name = name
        self.resource = resource
        self.target = target
        self.client: Client = metered_client(
            name,
            credentials,
            fleet.metrics,
            qps=settings.qps,
            may_write=lambda: self.cluster.up and settings.may_write(name),
        )
        self.cluster: Cluster = Cluster(self.client, poll_seconds=POLL_SECONDS, admit=self._admit)
        self.cluster.on_change = self._link_changed
        self.ledger = Ledger()
        self.journal = Journal(name, settings, fleet.metrics)
        self.queue = WorkQueue(
            name, fleet.metrics, workers=settings.concurrency, rank=lambda k: table.row(k).rank
        )
        # By policy: why a guard that it asks for is not in place.
        self.unguarded: dict[str, Problem] = {}
        # What it served when last connected.
        self._fleet = fleet
        self._tasks = Background()
        self._was_up = False
        self._last_complaint = ""
        self._stopping = asyncio.Event()

        progress = Signal()
        copies = Copies(
            self.cluster,
            self.ledger,
            self.queue,
            self._tasks,
            settings,
            lambda k: fleet.want(k, self),
        )
        self.place = place = Workplace(
            settings,
            fleet.host,
            self.cluster,
            self.ledger,
            self.queue,
            copies,
            self.journal,
            history,
        )
        self.sweep = Sweep(place, self._named_namespaces, fleet.changed)
        removals = Removals(
            place, self._tasks, policy=self._policy, surveyed=self._surveyed, progress=progress
        )
        self._workers = Workers(
            place,
            Namespaces(place, self._tasks),
            removals,
            policy=self._policy,
            suspended=lambda: self.resource.spec.suspend,
            frozen=fleet.frozen,
            withheld=partial(fleet.withheld, self),
            progress=progress,
        )

    @property
    def catalog(self) -> Catalog | None:
        """What decisions go by. None before the member has first connected."""
        return self.target.catalog

    @property
    def problem(self) -> Problem | None:
        """Why it is down. None while it is up, and until its first attempt has ended."""
        error = self.cluster.error
        if error is None:
            return None
        if isinstance(error, Refused):
            return Problem(error.reason, str(error))
        reason = "BadCredentials" if isinstance(error, CredentialsError) else "Unreachable"
        return Problem(reason, str(error))

    def offer(
        self, key: Key, want: Intent, *, live: bool, deletion: Deletion | None = None
    ) -> None:
        """Take the latest word on what this key should hold, and on a delete that led to it."""
        record = self.ledger.get(key)
        if record is None:
            if isinstance(want, Desired) or (isinstance(want, Blocked) and want.policy):
                self._enqueue(self.ledger.add(key, want), live)
            return
        before = record.want
        edited = isinstance(want, Desired) and getattr(before, "policy", None) is not want.policy
        if deletion:
            self.place.history.note(key, deletion)
        elif before == want and not edited:
            return
        record.want, record.failures = want, 0
        if isinstance(want, Desired):
            record.removal = None
            if isinstance(before, Desired) and before.local != want.local:
                record.fight = None
        elif isinstance(want, Skip) and not isinstance(before, Skip) and record.removal is None:
            wanted = isinstance(before, Desired) or before.policy is not None
            record.removal = Removal(seen=live and wanted)
        self._enqueue(record, live)

    def replan(self, policies: set[str], decide_again: Callable[[Key, bool], None]) -> None:
        """These policies are new, gone or different."""
        for record in self.ledger:
            if policy_of(record) in policies:
                decide_again(record.key, False)
                if not isinstance(record.want, Desired):
                    # The same answer may now mean something else, such as under `suspend`.
                    self._enqueue(record, live=False)
        self.place.copies.stop_unneeded()
        self.sweep.again(everything=False)

    def revisit(self) -> None:
        """Pass over every key again: something has changed that no `Intent` shows."""
        for record in self.ledger:
            self._enqueue(record, live=False)

    async def run(self) -> None:
        """Until `stop`; then the writes in flight are finished."""
        try:
            async with self._tasks as tasks:
                tasks.create_task(self.cluster.run())
                tasks.create_task(self.sweep.run())
                count = self._fleet.settings.concurrency
                workers = [tasks.create_task(self._workers.work()) for _ in range(count)]
                await self._stopping.wait()
                await asyncio.wait(workers, timeout=DRAIN_SECONDS)
        finally:
            self.queue.close()
            await self.client.close()

    def stop(self) -> None:
        self.queue.close()
        self._stopping.set()

    def _enqueue(self, record: Record, live: bool) -> None:
        policy = policy_of(record)
        if record.status.state.good or record.policy != policy or record.status.transient:
            exists = policy and (self._policy(policy) or self._fleet.frozen(record))
            self.ledger.note(record, policy if exists else None, QUEUED)
        self.queue.add(record.key, Priority.LIVE if live else Priority.BACKLOG)

    def _policy(self, name: str) -> Policy | None:
        return self._fleet.policies.get(name)

    def _surveyed(self, policy: str) -> bool:
        tally = self.ledger.tallies.get(policy)
        return self._fleet.is_planned(policy) and self.sweep.done and not (tally and tally.queued)

    def _named_namespaces(self) -> set[str]:
        rules = (rule for policy in self._fleet.policies.values() for rule in policy.rules)
        return {name for rule in rules for name in rule.spec.namespaces if "*" not in name}

    def _admit(self, identity: Identity) -> None:
        self._fleet.admit(self, identity)
        known = self.cluster.identity
        if known and known.uid and identity.uid and known.uid != identity.uid:
            self.journal.log.warning("the member has been rebuilt; syncing it from the start")
            for record in self.ledger:
                record.copy = record.unread = record.receipt = record.fight = None
                record.was_ours = False
            self.place.copies.stop_all()

    def _link_changed(self) -> None:
        if self.cluster.up:
            self._catalog_changed()
            if not self._was_up:
                self.journal.log.info("connected", server=self.client.server)
                self._last_complaint = ""
                self.revisit()
            self.sweep.again(everything=not self._was_up)
        elif (problem := self.problem) and problem.reason != self._last_complaint:
            self._last_complaint = problem.reason
            self.journal.log.error(problem.message, reason=problem.reason)
            self.journal.notice(problem.reason, problem.message)
        self._was_up = self.cluster.up
        self._fleet.changed.notify()

    def _catalog_changed(self) -> None:
        before, now = self.catalog or self._fleet.host.cluster.catalog, self.cluster.catalog
        self.target = replace(self.target, catalog=now)
        kinds = {k for k in {*before.kinds, *now.kinds} if before.kinds.get(k) != now.kinds.get(k)}
        if kinds:
            self.place.copies.stop_unneeded()
            self._fleet.kinds_changed(kinds)
            # At once: no worker may write in a version that the member has just dropped.
            for kind in kinds:
                for record in self.ledger.of_kind(kind):
                    self.offer(record.key, self._fleet.want(record.key, self), live=False)
