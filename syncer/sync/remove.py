"""Deletes or releases one copy, once it has every proof. An error is never evidence of absence."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from syncer.api import marks
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.kube.errors import ApiError, KubeError
from syncer.plan.kinds import table
from syncer.plan.kinds.runs import Run
from syncer.plan.kinds.skips import Skip
from syncer.plan.managed_fields import OUR_MANAGER
from syncer.plan.planner import Blocked
from syncer.plan.policy import Policy
from syncer.plan.protection import STILL_RUNNING, Cause, Delete, Proposal, Release, Verdict, in_use
from syncer.plan.render import Desired
from syncer.plan.selection import GONE
from syncer.plan.source import read_source
from syncer.plan.states import Problem, State, Status, pending
from syncer.sync import containers, deleting, holding, occupants
from syncer.sync.ledger import Record
from syncer.sync.namespaces import was_created_by_us
from syncer.sync.outcome import NOTHING, SUPERSEDED, Outcome, Retry
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

WOULD_DELETE = Status(State.PENDING, "WouldDelete", "its source is gone or no longer selected")
WOULD_RELEASE = Status(State.PENDING, "WouldRelease", "it is no longer wanted, and is left running")

# What `Remover.run` returns once the member has accepted the delete or the release.
REMOVED = Outcome(pending("Removed", "waiting for the member to show that it has gone"))
_RELEASED_BY = f"{OUR_MANAGER}-released"


async def release(writer: Writer, live: Obj) -> None:
    metadata = live["metadata"] | {
        "labels": marks.without_marks(labels_of(live)),
        "annotations": marks.without_marks(annotations_of(live)),
    }
    if was_created_by_us(writer.key, live):
        # Or it would pass for a namespace that we made to hold copies, and be taken over again.
        metadata["managedFields"] = [
            entry | {"manager": _RELEASED_BY} if entry["manager"] == OUR_MANAGER else entry
            for entry in metadata["managedFields"]
        ]
    await writer.replace(live | {"metadata": metadata})


@dataclass(frozen=True)
class Remover:
    place: Workplace
    record: Record
    resource: Resource
    why: Skip
    # None for a copy of a policy that we do not run, which only `syncer prune` removes.
    policy: Policy | None

    @property
    def writer(self) -> Writer:
        return Writer(self.place.cluster.client, self.resource, self.record.key)

    async def run(self) -> Outcome:
        if doubt := await self.doubt():
            return Outcome(pending("Unproven", f"not removed yet: {doubt}"), Retry.BACKOFF)
        if (live := await self.look()) is None:
            return NOTHING
        if lost := await self._lost_with_its_container(live):
            return Outcome(Status(State.HELD, lost.reason, lost.message), Retry.BACKOFF)
        verdict = await self.judge(
            live, Cause.SOURCE_GONE if self.why is GONE else Cause.UNSELECTED
        )
        if verdict is STILL_RUNNING:
            return await holding.wait_for_end(self.place, self.record, self.writer, STILL_RUNNING)
        if isinstance(verdict, Status):
            return Outcome(verdict, Retry.BACKOFF)
        if self.place.settings.preview:
            return Outcome(WOULD_RELEASE if isinstance(verdict, Release) else WOULD_DELETE)
        # The checks took time, and the record hears of a change later than the cache does.
        if self.place.copies.want(self.record.key) != self.why:
            return replace(SUPERSEDED, retry=Retry.BACKOFF)
        await self.carry_out(live, verdict)
        return REMOVED

    async def doubt(self) -> str | None:
        """Why we cannot be sure, right now, that the source is gone or unselected."""
        host, key = self.place.host, self.record.key
        if not host.cluster.up:
            return str(host.cluster.error)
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
        live = await self.writer.get()
        policy = record.copy and record.copy.policy
        if live and self._is_ours(live) and annotations_of(live).get(marks.POLICY, "") == policy:
            return live
        self.place.copies.remember(record, events, None, None)
        return None

    async def keep_in_sight(self) -> None:
        """Put our label back, since the copy may have to wait and no watch finds it without."""
        place, record, owner = self.place, self.record, self.place.settings.owner
        if place.settings.preview or not record.copy or record.copy.owner_label == owner:
            return
        if live := await self.look():
            metadata = live["metadata"] | {"labels": labels_of(live) | {marks.OWNER: owner}}
            # A refusal must not save it from removal.
            with suppress(ApiError):
                await self.writer.replace(live | {"metadata": metadata})
                place.journal.wrote("update", "repaired", record.key, "drift")

    async def judge(self, live: Obj, cause: Cause) -> Verdict:
        if self.why.releases:
            return Release()
        place, key, spec = self.place, self.record.key, self.policy.spec if self.policy else None
        deletion, source = holding.deletion_of(place, self.record), place.host.cached(key)
        proposal = Proposal(key, live, cause, spec, deletion, source=source)
        verdict = await deleting.judge(
            proposal, place.cluster, place.host.cluster, _finishing(place)
        )
        if isinstance(verdict, Delete) and (pod := await self._pod_using_it()):
            return in_use(f"pod {pod}")
        return verdict

    async def carry_out(self, live: Obj, verdict: Delete | Release) -> None:
        key, metadata = self.record.key, live["metadata"]
        details = {"policy": annotations_of(live).get(marks.POLICY), "because": self.why.rule}
        if isinstance(verdict, Release):
            await release(self.writer, live)
            self.place.journal.wrote("update", "released", key, "prune", **details)
        else:
            await self.writer.delete(metadata["uid"], metadata["resourceVersion"], verdict.cascade)
            self.place.journal.wrote(
                "delete", "deleted", key, "prune", cascade=verdict.cascade, **details
            )

    async def _pod_using_it(self) -> str | None:
        """A workload's old pods outlive the reference that we followed."""
        key = self.record.key
        followed = self.policy and key.kind in self.policy.followed and self.why is not GONE
        return await occupants.pod_using(self.place.cluster, key) if followed else None

    def _is_ours(self, live: Obj) -> bool:
        return marks.is_copy_of(self.place.settings.owner, self.record.key, live)

    async def _cache_doubt(self, key: Key) -> str | None:
        host = self.place.host
        if (resource := host.cluster.catalog.preferred(key.kind)) is None:
            return None
        informer = host.informer(key.kind, key.namespace)
        if not informer or not informer.fresh:
            return _no_fresh_list(key.kind)
        live = await host.cluster.client.find(resource.path(key))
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

    async def _lost_with_its_container(self, live: Obj) -> Problem | None:
        place, key = self.place, self.record.key
        if self.why is not GONE:
            return await containers.lost_with_namespace(place, key, None)
        deletion = holding.deletion_of(place, self.record)
        return await containers.lost_with_either(place, key, self.resource, live, deletion)


def _finishing(place: Workplace) -> Iterator[Key]:
    """The Jobs and Pods that have yet to finish on the member, but have on the host."""
    for kind in (kind for kind, row in table.TABLE.items() if row.run):
        yield from (each.key for each in place.ledger.of_kind(kind) if _is_finishing(place, each))


def _is_finishing(place: Workplace, record: Record) -> bool:
    want, run = record.want, record.copy.run if record.copy else None
    if run is None or run.finished:
        return False
    if deletion := holding.deletion_of(place, record):
        return deletion.finished
    over_on_host = isinstance(want, Skip) or (isinstance(want, Desired) and not want.recipe.creates)
    return run is Run.RUNNING and over_on_host


def _no_fresh_list(kind: str) -> str:
    return f"we have no fresh list of {kind} on the host"
