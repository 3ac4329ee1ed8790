"""Deletes or releases one copy, once it has every proof. An error is never evidence of absence."""

from dataclasses import dataclass

from syncer.api import marks
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.kube.errors import KubeError
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import Blocked
from syncer.plan.policy import Policy
from syncer.plan.selection import GONE
from syncer.plan.source import read_source
from syncer.plan.states import Problem, State, Status, pending
from syncer.sync import containers, occupants
from syncer.sync.ledger import Record
from syncer.sync.outcome import NOTHING, Outcome, Retry
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

WOULD_DELETE = Status(State.PENDING, "WouldDelete", "its source is gone or no longer selected")
WOULD_RELEASE = Status(State.PENDING, "WouldRelease", "it is no longer wanted, and is left running")

# What `Remover.run` returns once the member has accepted the delete or the release.
REMOVED = Outcome(pending("Removed", "waiting for the member to show that it has gone"))


def releases(key: Key, live: Obj, why: Skip, policy: Policy | None) -> bool:
    """Whether removing this copy means leaving it running."""
    row = table.row(key.kind)
    return (
        why.releases
        or (policy is not None and policy.spec.on_remove == "Release")
        or key.name in row.undeletable
        or (row.precious and not containers.allows_delete(live))
    )


async def release(writer: Writer, live: Obj) -> None:
    metadata = live["metadata"] | {
        "labels": marks.without_marks(labels_of(live)),
        "annotations": marks.without_marks(annotations_of(live)),
    }
    await writer.replace(live | {"metadata": metadata})


@dataclass(frozen=True)
class Remover:
    place: Workplace
    record: Record
    resource: Resource
    why: Skip
    # None for a copy of a policy that we do not run, which only `syncer prune` removes.
    policy: Policy | None

    async def run(self) -> Outcome | Problem:
        """A Problem is a hold that lasts."""
        if doubt := await self.doubt():
            return Outcome(pending("Unproven", f"not removed yet: {doubt}"), Retry.BACKOFF)
        if (live := await self.look()) is None:
            return NOTHING
        releasing = releases(self.record.key, live, self.why, self.policy)
        if hold := await self._lost_with_its_container():
            if hold.reason != containers.NAMESPACE_UNREADABLE:
                return hold
            return Outcome(Status(State.HELD, hold.reason, hold.message), Retry.BACKOFF)
        if not releasing and (user := await self.still_needed(live)):
            return Outcome(Status(State.HELD, user.reason, user.message), Retry.BACKOFF)
        if self.place.settings.preview:
            return Outcome(WOULD_RELEASE if releasing else WOULD_DELETE)
        # The checks took time, and the record hears of a change later than the cache does.
        if self.place.copies.want(self.record.key) != self.why:
            return Outcome(pending("Busy", "its source has changed again"), Retry.BACKOFF)
        await self.carry_out(live, releasing=releasing)
        return REMOVED

    async def doubt(self) -> str | None:
        """Why we cannot be sure, right now, that the source is gone or unselected."""
        host, key = self.place.host, self.record.key
        if not host.link.up:
            return str(host.link.error)
        # Asking again also restarts any watch that the answer needs and a policy edit stopped.
        want = self.place.copies.want(key)
        if not isinstance(want, Skip):
            return want.status.message if isinstance(want, Blocked) else "it is wanted again"
        try:
            # Selection read the cache, so its answer stands if the cache is right.
            doubt = await self._cache_doubt(key)
            return doubt if doubt or want is GONE else await self._selection_doubt()
        except KubeError as error:
            return str(error)

    async def look(self) -> Obj | None:
        """The live object, if it is still our copy, made for the policy that we think."""
        record, events = self.record, self.record.events
        live = await self._writer.get()
        policy = record.copy and record.copy.policy
        if live and self._is_ours(live) and annotations_of(live).get(marks.POLICY, "") == policy:
            return live
        self.place.copies.remember(record, events, None, None)
        return None

    async def still_needed(self, live: Obj) -> Problem | None:
        key, link = self.record.key, self.place.link
        if key.kind in (table.NAMESPACE, table.DEFINITION):
            if other := await occupants.inside(link, key, live):
                return Problem("NotEmpty", f"it still holds {other}, and goes once it is empty.")
            return None
        followed = self.policy and key.kind in self.policy.followed and self.why is not GONE
        if followed and (pod := await occupants.pod_using(link, key)):
            return Problem("InUse", f"pod {pod} still uses it; it goes once no pod does.")
        return None

    async def carry_out(self, live: Obj, *, releasing: bool) -> None:
        key, metadata = self.record.key, live["metadata"]
        if releasing:
            await release(self._writer, live)
        else:
            await self._writer.delete(metadata["uid"], metadata["resourceVersion"])
        self.place.journal.wrote(
            "update" if releasing else "delete",
            "released" if releasing else "deleted",
            key,
            "prune",
            policy=annotations_of(live).get(marks.POLICY),
            because=self.why.rule,
        )

    @property
    def _writer(self) -> Writer:
        return Writer(self.place.link.client, self.resource, self.record.key)

    def _is_ours(self, live: Obj) -> bool:
        return marks.is_copy_of(self.place.settings.owner, self.record.key, live)

    async def _cache_doubt(self, key: Key) -> str | None:
        host = self.place.host
        if (resource := host.link.catalog.preferred(key.kind)) is None:
            return None
        informer = host.informer(key.kind, key.namespace)
        if not informer or not informer.fresh:
            return _no_fresh_list(key.kind)
        live = await host.link.client.find(resource.path(key))
        source = read_source(key, resource.version, live) if live else None
        cached = host.cached(key)
        # Our watch leaves out some objects that are never copied.
        hidden = source is not None and not source.body and cached is None
        return None if hidden or source == cached else f"our view of {key} on the host is behind"

    async def _selection_doubt(self) -> str | None:
        """A source that stands is also selected by its namespace's labels, and by references."""
        host, key, policy = self.place.host, self.record.key, self.policy
        if policy is None or not key.namespace:
            return None
        for kind in table.REFERRERS if key.kind in policy.followed else ():
            informer = host.informer(kind, key.namespace)
            if policy.may_select(kind, key.namespace) and not (informer and informer.fresh):
                return _no_fresh_list(kind)
        if policy.reads_namespace_labels:
            return await self._cache_doubt(Key(table.NAMESPACE, "", key.namespace))
        return None

    async def _lost_with_its_container(self) -> Problem | None:
        place, key = self.place, self.record.key
        lost = await containers.lost_with_namespace(place, key)
        if lost is None and self.why is GONE:
            return await containers.lost_with_kind(place, key, self.resource)
        return lost


def _no_fresh_list(kind: str) -> str:
    return f"we have no fresh list of {kind} on the host"
