"""One pass over a wanted copy: ask `decide`, do what it says, and keep the receipt."""

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.kube.errors import ApiError
from syncer.plan.decision import Claim, Receipt, Step, decide
from syncer.plan.states import State, Status, pending
from syncer.sync import drift, recreate
from syncer.sync.attempt import Attempt
from syncer.sync.drift import Finding
from syncer.sync.journal import TAKEN_OVER
from syncer.sync.namespaces import Namespaces, is_about_namespace
from syncer.sync.outcome import NOTHING, Outcome, Retry, conflict, terminating

# A pass starts again after each lost race, but not for ever.
MOST_ROUNDS = 12
WOULD_CREATE = Status(State.PENDING, "WouldCreate", "the member has no copy yet")
WOULD_UPDATE = Status(State.PENDING, "WouldUpdate", "the copy is behind its source")
_BUSY = pending("Busy", "the object changes faster than we can write it")
_LEFT_ALONE = Status(
    State.SUSPENDED, "SourceSuspended", f"its source is annotated {marks.SUSPEND}."
)
_WHY_CLAIMED = {Claim.UNMARKED: "adopted", Claim.INHERITED: TAKEN_OVER}


class Convergence(Attempt):
    """Each step returns the outcome, or None to decide again with what it has learnt."""

    wrote = False

    async def run(self, namespaces: Namespaces) -> Outcome:
        record, desired = self.record, self.desired
        if self.place.settings.preview and record.receipt and record.receipt.hash != desired.hash:
            record.receipt = None  # Whoever writes the host's change, it will not be us.
        # The watch cannot see what was in the way last time, and a GET costs the member least.
        if record.failures and self.seen is None and (outcome := await self._look()):
            return outcome
        for _ in range(MOST_ROUNDS):
            step = decide(desired, self.seen, record.receipt, live=self.has_looked)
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
                return NOTHING
            case Step.AWAIT_DELETION:
                retry = Retry.BACKOFF if self.has_looked else Retry.NEVER
                return Outcome(terminating(self.copy), retry)
            case Step.LOOK:
                return await self._look()
            case Step.PROBE:
                return await self._probe()
            case Step.CREATE:
                return await self._create(namespaces, drifted=False)
            case Step.UPDATE:
                return await self._replace(drifted=False)
            case Step.RESTORE:
                return await drift.hold_back(self) or await self._create(namespaces, drifted=True)
            case Step.REPAIR:
                return await drift.hold_back(self) or await self._replace(drifted=True)

    async def _look(self) -> Outcome | None:
        await self.look()
        if self.live is None or self.claim is Claim.OURS:
            return None
        adopts = self.claim is Claim.UNMARKED and self.desired.policy.spec.on_conflict == "Adopt"
        if adopts or self.claim is Claim.INHERITED:
            return await self._replace(drifted=False) if self.copy.held_by is None else None
        self.record.was_ours, self.record.receipt = False, None
        return Outcome(conflict(marks.owners(self.record.key, self.live)), Retry.BACKOFF)

    async def _probe(self) -> Outcome | None:
        finding = await drift.probe(self)
        if finding is Finding.BEHIND:
            return await self._replace(drifted=False)
        return self._accept() if finding is Finding.EQUAL else None

    async def _create(self, namespaces: Namespaces, *, drifted: bool) -> Outcome | None:
        key, events = self.record.key, self.record.events
        if self.place.settings.preview:
            return Outcome(WOULD_CREATE) if self.has_looked else await self._look()
        if obstacle := await namespaces.obstacle(key):
            return Outcome(obstacle)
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
        events = self.record.events
        try:
            written = await self.put()
        except ApiError as error:
            if error.code == 409 or (error.code == 404 and error.is_status):
                return await self._look()
            if not recreate.names_fields(error):
                raise
            if self.live and (outcome := await recreate.make_way(self, error, drifted=drifted)):
                return outcome
            return await self._look()
        return self._written("update", written, events, drifted)

    def _written(self, verb: str, written: Obj, events: int, drifted: bool) -> Outcome:
        record, desired = self.record, self.desired
        # The echo has usually been read already.
        copy = record.copy if record.events != events else None
        version = written["metadata"]["resourceVersion"]
        if not (copy and copy.version == version and copy.local is desired.local):
            copy = self.read(written)
        self.place.copies.remember(record, events, written, copy)
        record.receipt, record.was_ours, self.wrote = Receipt(desired.hash, copy), True, True
        if drifted:
            drift.repaired(self, verb, written)
        else:
            why = _WHY_CLAIMED.get(self.claim, "host change")
            self.place.journal.wrote(verb, f"{verb}d", record.key, why, policy=desired.policy.name)
        return drift.in_sync(record)

    def _accept(self) -> Outcome:
        self.record.receipt, self.record.was_ours = Receipt(self.desired.hash, self.copy), True
        return drift.in_sync(self.record)
