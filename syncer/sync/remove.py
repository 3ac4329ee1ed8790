"""Deletes or releases one copy, once it has every proof. An error is never evidence of absence."""

from dataclasses import dataclass

from syncer.api import marks
from syncer.api.catalog import NAMESPACES, Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.kube.errors import ApiError, KubeError
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.policy import Policy
from syncer.plan.selection import GONE
from syncer.plan.source import read_source
from syncer.plan.states import Problem, State, Status, pending
from syncer.sync import occupants
from syncer.sync.ledger import Record
from syncer.sync.outcome import NOTHING, Outcome, Retry
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

WOULD_DELETE = Status(State.PENDING, "WouldDelete", "its source is gone or no longer selected")
WOULD_RELEASE = Status(State.PENDING, "WouldRelease", "it is no longer wanted, and is left running")


def releases(key: Key, live: Obj, why: Skip, policy: Policy | None) -> bool:
    """Whether removing this copy means leaving it running."""
    row = table.row(key.kind)
    return (
        why.releases
        or (policy is not None and policy.spec.on_remove == "Release")
        or key.name in row.undeletable
        or (row.precious and not _allows_delete(live))
    )


def _allows_delete(live: Obj | None) -> bool:
    return live is not None and annotations_of(live).get(marks.ALLOW_DELETE) == "true"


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
            return hold
        if not releasing and (user := await self.still_needed(live)):
            return Outcome(Status(State.HELD, user.reason, user.message), Retry.BACKOFF)
        if self.place.settings.preview:
            return Outcome(WOULD_RELEASE if releasing else WOULD_DELETE)
        if self.record.want != self.why:
            return Outcome(pending("Busy", "its source has changed again"), 0.0)
        await self.carry_out(live, releasing=releasing)
        return NOTHING

    async def doubt(self) -> str | None:
        """Why we cannot be sure, right now, that the source is gone or unselected."""
        host, key = self.place.host, self.record.key
        if not host.link.up:
            return str(host.link.error)
        if (resource := host.link.catalog.preferred(key.kind)) is None:
            return None
        informer = host.informer(key.kind, key.namespace)
        if not informer or not informer.fresh:
            return f"we have no fresh list of {key.kind} on the host"
        try:
            live = await host.link.client.find(resource.path(key))
        except KubeError as error:
            return str(error)
        # Selection read the cache, so its answer stands if the cache is right.
        source = read_source(key, resource.version, live) if live else None
        hidden = source is not None and not source.body and self.why is GONE
        return None if hidden or source == host.cached(key) else "our view of the host is behind"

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

    def _is_ours(self, live: Obj, key: Key | None = None) -> bool:
        key = key or self.record.key
        return marks.is_copy(key, live) and self.place.settings.owner in marks.owners(key, live)

    async def _lost_with_its_container(self) -> Problem | None:
        """Deleting a namespace or a CRD on the host takes everything in it, rarely on purpose."""
        key, host = self.record.key, self.place.host.link
        namespace = Key(table.NAMESPACE, "", key.namespace)
        if key.namespace and await self._lost(NAMESPACES, namespace):
            return Problem("NamespaceGone", f"namespace {key.namespace} was deleted on the host.")
        definitions = host.catalog.preferred(table.DEFINITION)
        definition = Key(table.DEFINITION, "", f"{self.resource.plural}.{self.resource.group}")
        if definitions and self.why is GONE and "." in self.resource.group:
            served = host.catalog.preferred(key.kind) is not None
            if await self._lost(definitions, definition, exists=served):
                return Problem("KindGone", f"the host no longer has the kind {key.kind}.")
        elif host.catalog.preferred(key.kind) is None:
            return Problem("KindGone", f"the host no longer has the kind {key.kind}.")
        return None

    async def _lost(self, resource: Resource, key: Key, *, exists: bool | None = None) -> bool:
        """Whether it is going or gone on the host, and its copy does not allow the same.

        `exists` is what discovery says, for a kind that may have no CRD at all.
        """
        try:
            on_host = await self.place.host.link.client.find(resource.path(key))
            going = bool(on_host["metadata"].get("deletionTimestamp")) if on_host else not exists
        except ApiError as error:
            if error.code != 403:
                raise
            # Roles in the namespace are enough, and they go with it: the source's GET proved ours.
            going = exists is False
        if not going:
            return False
        try:
            copy = await self.place.link.client.find(resource.path(key))
        except ApiError as error:
            if error.code != 403:
                raise
            return True
        return not (copy and self._is_ours(copy, key) and _allows_delete(copy))
