"""One pass over a wanted copy: ask `decide`, do what it says, and keep the receipt."""

from dataclasses import replace

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.kube.errors import ApiError
from syncer.plan.decision import Ownership, Receipt, Step, decide
from syncer.plan.deletion import CASCADES
from syncer.plan.holds import STILL_RUNNING, stored_deletion
from syncer.plan.kinds.parents import issued_for
from syncer.plan.managed_fields import OUR_MANAGER, managers_of
from syncer.plan.protection import STATEFUL_SET, is_replaced, objection_to_update
from syncer.plan.states import State, Status, pending
from syncer.sync import drift, holding, recreate
from syncer.sync.admission import added_on_create, are_stamps
from syncer.sync.attempt import Attempt
from syncer.sync.drift import Finding
from syncer.sync.journal import TAKEN_OVER
from syncer.sync.namespaces import Namespaces, is_about_namespace, was_created_by_us
from syncer.sync.outcome import (
    NOTHING,
    Outcome,
    Retry,
    conflict,
    hosts_identifier,
    issued_on_member,
    terminating,
)

# A pass starts again after each lost race, but not for ever.
MOST_ROUNDS = 12
WOULD_CREATE = Status(State.PENDING, "WouldCreate", "the member has no copy yet")
WOULD_UPDATE = Status(State.PENDING, "WouldUpdate", "the copy is behind its source")
_BUSY = pending("Busy", "the object changes faster than we can write it")
_LEFT_ALONE = Status(
    State.SUSPENDED, "SourceSuspended", f"its source is annotated {marks.SUSPEND}."
)
_WHY_CLAIMED = {Ownership.UNMARKED: "adopted", Ownership.INHERITED: TAKEN_OVER}


class Convergence(Attempt):
    """Each step returns the outcome, or None to decide again with what it has learnt."""

    wrote = False

    async def run(self, namespaces: Namespaces) -> Outcome:
        outcome = await self._converge(namespaces)
        waits = outcome.status and outcome.status.reason == STILL_RUNNING
        if self.seen and self.seen.hold and not (waits or self.place.settings.preview):
            outcome = await self._end_hold() or outcome
        state = outcome.status.state if outcome.status and self.seen else None
        in_sync = state in (State.SYNCED, State.CONTESTED)
        if in_sync and self.copy.held_by is not None:
            return self._await_deletion()
        if in_sync:
            self._follow_deletion()
            return await self._find_hosts_identifier() or outcome
        return outcome

    async def _converge(self, namespaces: Namespaces) -> Outcome:
        record, desired = self.record, self.desired
        if self.place.settings.preview and record.receipt and record.receipt.hash != desired.hash:
            record.receipt = None  # Whoever writes the host's change, it will not be us.
        # The watch cannot see what was in the way last time, and a GET costs the member least.
        if record.failures and self.seen is None and (outcome := await self._look()):
            return outcome
        if self.seen and self.seen.hold and not self.deletion and (outcome := await self._recall()):
            return outcome
        for _ in range(MOST_ROUNDS):
            replaced = is_replaced(self.deletion, desired)
            step = decide(
                desired, self.seen, record.receipt, live=self.has_looked, replaced=replaced
            )
            if outcome := await self._take(step, namespaces):
                return outcome
        return Outcome(_BUSY, Retry.BACKOFF)

    async def _take(self, step: Step, namespaces: Namespaces) -> Outcome | None:
        match step:
            case Step.ECHO:
                self.place.journal.echoes.inc()
                return drift.in_sync(self.record)
            case Step.UNCHANGED:
                self.place.journal.unchanged.inc()
                return self._accept()
            case Step.LEAVE:
                return Outcome(_LEFT_ALONE)
            case Step.OMIT:
                return await self._omit()
            case Step.GET:
                return await self._look()
            case Step.PROBE:
                return await self._probe()
            case Step.CREATE:
                return await self._create(namespaces, drifted=False)
            case Step.UPDATE:
                return await self._replace(drifted=False)
            case Step.RERUN:
                return await self._rerun()
            case Step.RESTORE:
                return await drift.hold_back(self) or await self._create(namespaces, drifted=True)
            case Step.REPAIR:
                return await self._repair()

    async def _look(self) -> Outcome | None:
        await self.look()
        if self.live is None or self.ownership is Ownership.OURS:
            return None
        key, adopts = self.record.key, self.desired.policy.spec.on_conflict == "Adopt"
        # Its parent may be missing on the host only while it is made again.
        parent = issued_for(key.kind, self.live) if self.ownership is Ownership.UNMARKED else None
        if parent and parent.kind in self.place.cluster.catalog.kinds:
            return Outcome(issued_on_member(parent), Retry.BACKOFF)
        adopts = self.ownership is Ownership.UNMARKED and (
            adopts or was_created_by_us(key, self.live)
        )
        if adopts or self.ownership is Ownership.INHERITED:
            if self.copy.held_by is not None:
                return self._await_deletion()
            return await self._replace(drifted=False)
        self.record.was_ours, self.record.receipt = False, None
        return Outcome(conflict(key, marks.owners(key, self.live)), Retry.BACKOFF)

    async def _find_hosts_identifier(self) -> Outcome | None:
        """One that we copied before it was local. The member may depend on it, so it stays."""
        if not (same := self.desired.hosts_identifiers(self.copy)):
            return None
        live = await self.writer.get()
        ours = [path for path in same if live and OUR_MANAGER in managers_of(live, path)]
        return Outcome(hosts_identifier(ours[0])) if ours else None

    async def _recall(self) -> Outcome | None:
        """An earlier process may have seen the source being deleted, and left word on the copy."""
        outcome = await self._look()
        if (
            self.live
            and self.ownership is Ownership.OURS
            and (stored := stored_deletion(self.live))
        ):
            # Anyone on the member can write the mark, so it cancels no Job.
            stored = replace(stored, finished=self.copy.run is not None)
            if self.record.want is self.desired:
                self.deletion = self.place.history.deletions[self.record.key] = stored
        return outcome

    async def _omit(self) -> Outcome | None:
        """With no create to run into it, a copy that has lost our label must be looked for."""
        if not self.has_looked:
            await self.look()
        return None if self.live and self.ownership is Ownership.OURS else NOTHING

    async def _probe(self) -> Outcome | None:
        finding = await drift.probe(self)
        if finding is Finding.BEHIND:
            return await self._replace(drifted=False)
        return self._accept() if finding is Finding.EQUAL else None

    async def _repair(self) -> Outcome | None:
        if self.admitted is None:
            await self.plan_update()
        # What admission set is the member's to change, too.
        if self.admitted and await drift.is_equal(self):
            return self._accept()
        return await drift.hold_back(self) or await self._replace(drifted=True)

    async def _create(self, namespaces: Namespaces, *, drifted: bool) -> Outcome | None:
        key, events = self.record.key, self.record.events
        if self.place.settings.preview:
            return Outcome(WOULD_CREATE) if self.has_looked else await self._look()
        if obstacle := await namespaces.obstacle(key):
            return Outcome(obstacle)
        # Before the write, whose answer can be lost: the new copy must not pass for the old one.
        self._follow_deletion()
        try:
            written = await self.writer.create(self.desired.to_create())
        except ApiError as error:
            if is_about_namespace(error):
                namespaces.doubt(key.namespace)
                if obstacle := await namespaces.obstacle(key):
                    return Outcome(obstacle)
                return Outcome(pending("NamespaceMissing", str(error)), Retry.BACKOFF)
            exists = error.reason == "AlreadyExists"
            if self.has_looked and not exists:
                raise
            # A taken port or a full quota can hide that the name is taken.
            outcome = await self._look()
            if outcome or self.seen or exists:
                return outcome
            raise
        return self._written("create", written, events, drifted)

    async def _replace(self, *, drifted: bool) -> Outcome | None:
        if self.place.settings.preview:
            return Outcome(WOULD_UPDATE)
        key = self.record.key
        # The cache has neither the values to keep, nor who scaled a StatefulSet.
        if not self.has_looked and (self.admitted != () or key.kind == STATEFUL_SET):
            return await self._look()
        events = self.record.events
        try:
            if self.admitted is None or (not drifted and self._may_be_outdated()):
                await self.plan_update()
            if not drifted and await self._has_landed():
                return self._accept()
            if self.live and (
                status := objection_to_update(key, self.live, self.desired, self.body())
            ):
                return Outcome(status, Retry.BACKOFF)
            written = await self.put()
        except ApiError as error:
            if error.code == 409 or (error.code == 404 and error.is_status):
                return await self._look()
            if not recreate.names_fields(error):
                raise
            if self.copy.held_by is not None:
                return self._await_deletion()
            if self.live is None:
                return await self._look()
            # A receipt may be wrong about what admission set, so we ask before we give up.
            if self.update is None and (await self.plan_update()).result:
                return None
            return await recreate.get_past(self, error, drifted=drifted) or await self._look()
        return self._written("update", written, events, drifted)

    def _may_be_outdated(self) -> bool:
        """Whether the host's change may have taken away the cause of what admission added."""
        if not (self.live and self.admitted):
            return False
        return not are_stamps(self.admitted, self.differences(self.live, self.body()))

    async def _has_landed(self) -> bool:
        """Whether an earlier update, whose answer was lost, has done the work already."""
        ours = self.live is not None and self.ownership is Ownership.OURS
        return ours and self.desired.was_written_as(self.copy) and await drift.is_equal(self)

    async def _rerun(self) -> Outcome | None:
        if self.place.settings.preview:
            return Outcome(WOULD_UPDATE)
        if self.copy.held_by is not None:
            return self._await_deletion()
        return await recreate.run_again(self) or await self._look()

    async def _end_hold(self) -> Outcome | None:
        """Its source is back. Any other write would have dropped the mark already."""
        record, before = self.record, self.copy
        await self.look()
        if self.live is None or self.ownership is not Ownership.OURS or not self.copy.hold:
            return None
        events, unchanged = record.events, self.copy.view == before.view
        try:
            written = await holding.set_mark(self.writer, self.live, None)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            return Outcome(_BUSY, Retry.BACKOFF)
        self.seen = self.read(written)
        self.place.copies.remember(record, events, written, self.seen)
        if unchanged and record.receipt and record.receipt.copy.view == before.view:
            record.receipt = replace(record.receipt, copy=self.seen)
        policy = self.desired.policy.name
        self.place.journal.wrote(
            "update", "no longer held", record.key, "host change", policy=policy
        )
        return None

    def _await_deletion(self) -> Outcome:
        obstructed = any(name not in CASCADES for name in self.copy.held_by or ())
        status = replace(terminating(self.copy), obstructed=obstructed)
        return Outcome(status, Retry.BACKOFF if self.has_looked else Retry.NEVER)

    def _follow_deletion(self) -> None:
        """The copy is the present source's from here on, unless that has been deleted too."""
        deletions = self.place.history.deletions
        if self.deletion and deletions.get(self.record.key) is self.deletion:
            del deletions[self.record.key]
        self.deletion = None

    def _written(self, verb: str, written: Obj, events: int, drifted: bool) -> Outcome:
        record, desired = self.record, self.desired
        # The echo has usually been read already.
        copy = record.copy if record.events != events else None
        version = written["metadata"]["resourceVersion"]
        if not (copy and copy.version == version and copy.local is desired.local):
            copy = self.read(written)
        self.place.copies.remember(record, events, written, copy)
        if verb == "update":
            record.receipt = self.receipt(copy)
        else:
            admitted = () if copy.view == desired.hash else added_on_create(desired, written)
            record.receipt = Receipt(desired.hash, copy, admitted)
        self.seen, record.was_ours, self.wrote = copy, True, True
        if drifted:
            drift.repaired(self, verb, written)
        else:
            why = _WHY_CLAIMED.get(self.ownership, "host change")
            self.place.journal.wrote(verb, f"{verb}d", record.key, why, policy=desired.policy.name)
        return drift.in_sync(record)

    def _accept(self) -> Outcome:
        self.record.receipt, self.record.was_ours = self.receipt(self.copy), True
        return drift.in_sync(self.record)
