"""One pass over a wanted copy: ask `decide`, do what it says, and keep the receipt."""

import time
from dataclasses import replace

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.api.pointers import format_pointer
from syncer.kube.errors import ApiError
from syncer.plan.authorship import blame, filled_in
from syncer.plan.content import changed_paths
from syncer.plan.copy import Copy, read_copy
from syncer.plan.decision import Claim, Receipt, Step, claim, decide
from syncer.plan.fight import after_repair
from syncer.plan.kinds import table
from syncer.plan.render import Desired
from syncer.plan.states import State, Status, pending
from syncer.sync import recreate
from syncer.sync.journal import describe_drift
from syncer.sync.ledger import Record
from syncer.sync.namespaces import Namespaces, is_about_namespace
from syncer.sync.outcome import IN_SYNC, NOTHING, Outcome, Retry
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

# A pass starts again after each lost race, but not for ever.
MOST_ROUNDS = 12
MOST_PATHS = 8
WOULD_CREATE = Status(State.PENDING, "WouldCreate", "the member has no copy yet")
WOULD_UPDATE = Status(State.PENDING, "WouldUpdate", "the copy is behind its source")
_LEFT_ALONE = Status(
    State.SUSPENDED, "SourceSuspended", f"its source is annotated {marks.SUSPEND}."
)


class Convergence:
    """Each step returns the outcome, or None to decide again with what it has learnt."""

    def __init__(
        self, place: Workplace, namespaces: Namespaces, record: Record, desired: Desired
    ) -> None:
        self.wrote = False
        self._place = place
        self._namespaces = namespaces
        self._record = record
        self._desired = desired
        self._spec = desired.policy.spec
        self._writer = Writer(place.link.client, desired.recipe.resource, record.key)
        self._seen = record.copy
        # Set once we have read the object in this pass.
        self._is_live = False
        self._live: Obj | None = None
        self._claim = Claim.OURS

    async def run(self) -> Outcome:
        record = self._record
        if (
            self._place.settings.preview
            and record.receipt
            and record.receipt.hash != self._desired.hash
        ):
            record.receipt = None  # Whoever writes the host's change, it will not be us.
        if record.failures and (outcome := await self._look_before_retrying()):
            return outcome
        for _ in range(MOST_ROUNDS):
            step = decide(self._desired, self._seen, record.receipt, live=self._is_live)
            if outcome := await self._take(step):
                return outcome
        busy = pending("Busy", "the object changes faster than we can write it")
        return Outcome(busy, Retry.BACKOFF)

    async def _take(self, step: Step) -> Outcome | None:
        match step:
            case Step.ECHO:
                self._place.journal.echoes.inc()
                return self._in_sync()
            case Step.UNCHANGED:
                self._place.journal.unchanged.inc()
                return self._accept()
            case Step.LEAVE:
                return Outcome(_LEFT_ALONE)
            case Step.OMIT:
                return NOTHING
            case Step.AWAIT_DELETION:
                return Outcome(
                    terminating(self._copy), Retry.BACKOFF if self._is_live else Retry.NEVER
                )
            case Step.LOOK:
                return await self._look()
            case Step.PROBE:
                return await self._probe()
            case Step.CREATE:
                return await self._create(drift=False)
            case Step.UPDATE:
                return await self._replace(drift=False)
            case Step.RESTORE:
                return await self._hold_back() or await self._create(drift=True)
            case Step.REPAIR:
                return await self._hold_back() or await self._replace(drift=True)

    @property
    def _copy(self) -> Copy:
        assert self._seen is not None
        return self._seen

    async def _look_before_retrying(self) -> Outcome | None:
        """The watch cannot see an object without our label, and a GET costs the member least."""
        return await self._look() if self._seen is None else None

    async def _look(self) -> Outcome | None:
        record, events = self._record, self._record.events
        self._live, self._is_live = await self._writer.get(), True
        self._seen, self._claim = None, Claim.OURS
        if self._live is not None:
            owners = marks.owners(record.key, self._live)
            self._claim = claim(owners, self._place.settings.owner, was_ours=record.was_ours)
            adopts = self._claim is Claim.UNMARKED and self._spec.on_conflict == "Adopt"
            if self._claim in (Claim.UNMARKED, Claim.FOREIGN) and not adopts:
                record.was_ours, record.receipt = False, None
                self._place.copies.remember(record, events, None, None)
                return Outcome(_conflict(owners), Retry.BACKOFF)
            self._seen = self._read(self._live)
        self._place.copies.remember(record, events, self._live, self._seen)
        if self._claim is not Claim.OURS and self._copy.held_by is None:
            return await self._replace(drift=False)
        return None

    async def _probe(self) -> Outcome | None:
        """With no receipt, ask the member what it would make of the desired copy."""
        assert self._live is not None
        first = await self._dry_run()
        if first is not None:
            changed = self._differences(self._live, first)
            if changed and (second := await self._dry_run()):
                # What two dry runs disagree on is a webhook's doing.
                changed = sorted(set(changed) - set(self._differences(first, second)))
            if not changed:
                return self._accept()
        elif self._copy.hash == self._desired.hash:
            # What admission adds on creation alone, such as a Pod's sidecar, fails a dry run.
            sent = self._desired.to_create()
            if filled_in(self._live, sent, self._differences(self._live, sent)):
                return self._accept()
        if self._copy.hash != self._desired.hash and self._copy.hash:
            return await self._replace(drift=False)
        expected = self._read(first) if first else replace(self._copy, view=self._desired.hash)
        self._record.receipt = Receipt(self._desired.hash, replace(expected, version=""))
        return None

    async def _put(self, *, dry_run: bool = False) -> Obj:
        if self._copy.stuck_at:
            raise recreate.immutable(self._place.link.client.name, self._copy.stuck_at)
        return await self._writer.replace(self._desired.to_replace(self._copy), dry_run=dry_run)

    async def _dry_run(self) -> Obj | None:
        """None when the member refuses it: the real write will say why."""
        try:
            return await self._put(dry_run=True)
        except ApiError as error:
            if error.code == 409 or error.code == 429 or error.code >= 500:
                raise
            return None

    async def _hold_back(self) -> Outcome | None:
        """Drift is not repaired under Report, nor too often."""
        record = self._record
        if self._spec.on_drift == "Report" or self._place.settings.preview:
            return await self._report_drift()
        if record.fight and (wait := record.fight.until_next_repair(time.monotonic())):
            waiting = pending("BackingOff", "it drifted again; the next repair comes in a moment")
            return Outcome(self._contested() or waiting, wait)
        return None

    async def _report_drift(self) -> Outcome:
        record, view = self._record, self._seen.view if self._seen else ""
        # The watch does not show an object that has lost our label.
        retry = Retry.BACKOFF if self._seen and not record.copy else Retry.NEVER
        if record.drifted == view and record.status.state is State.DRIFTED:
            return Outcome(record.status, retry)
        expected = (await self._dry_run() or self._desired.to_create()) if self._live else None
        rival, paths = self._blame(expected)
        record.drifted = view
        self._place.journal.drifted(record.key, self._desired.policy.name, rival, paths)
        fix = "A change to the source, or onDrift: Repair, puts it right."
        if self._spec.on_drift == "Repair":
            fix = "A running syncer puts it right."
        message = f"it {describe_drift(rival, paths)}. {fix}"
        return Outcome(Status(State.DRIFTED, "Changed" if paths else "Deleted", message), retry)

    async def _create(self, *, drift: bool) -> Outcome | None:
        key, events = self._record.key, self._record.events
        if self._place.settings.preview:
            return Outcome(WOULD_CREATE) if self._is_live else await self._look()
        if obstacle := await self._namespaces.obstacle(key):
            return Outcome(obstacle)
        try:
            written = await self._writer.create(self._desired.to_create())
        except ApiError as error:
            if is_about_namespace(error):
                self._namespaces.doubt(key.namespace)
                if obstacle := await self._namespaces.obstacle(key):
                    return Outcome(obstacle)
                return Outcome(pending("NamespaceMissing", str(error)), Retry.BACKOFF)
            # A taken port or a full quota can hide that the name is taken.
            if self._is_live and error.reason != "AlreadyExists":
                raise
            outcome = await self._look()
            if outcome or self._seen or error.reason == "AlreadyExists":
                return outcome
            raise
        self._live = None
        return self._written("create", written, events, drift)

    async def _replace(self, *, drift: bool) -> Outcome | None:
        if self._place.settings.preview:
            return Outcome(WOULD_UPDATE)
        events = self._record.events
        try:
            written = await self._put()
        except ApiError as error:
            if error.code == 409 or (error.code == 404 and error.is_status):
                return await self._look()
            if recreate.names_fields(error):
                return await self._recreate(error, drift)
            raise
        return self._written("update", written, events, drift)

    async def _recreate(self, error: ApiError, drift: bool) -> Outcome | None:
        if self._live is None:
            return await self._look()
        body = self._desired.to_create()
        if not await recreate.could_create(self._writer, body, self._live):
            raise error
        if obstacle := self._why_not_recreate(drift):
            fields = recreate.refused_fields(error)
            differing = ", ".join(self._blame(body)[1])
            message = f"{fields} cannot be changed in place (it differs at {differing}). {obstacle}"
            return Outcome(Status(State.FAILED, "Immutable", message), Retry.BACKOFF)
        if self._record.want != self._desired:
            return Outcome(pending("Busy", "its source has changed again"), 0.0)
        await self._writer.delete(self._copy.uid, self._copy.version)
        why = "drift" if drift else "host change"
        self._place.journal.wrote(
            "delete", "deleted to recreate", self._record.key, why, policy=self._desired.policy.name
        )
        return await self._look()

    def _why_not_recreate(self, drift: bool) -> str | None:
        if table.row(self._record.key.kind).precious:
            return "This kind is never recreated: undo the change, or add it to keepOnMember."
        if self._claim is Claim.UNMARKED:
            return "It is not ours yet, so we do not delete it: remove it on the member."
        if not self._desired.recipe.creates:
            return "It has finished on the host, so we do not run it again: delete the copy."
        if not drift and self._spec.on_immutable != "Recreate":
            return "Undo the change, or set onImmutable: Recreate."
        return None

    def _written(self, verb: str, written: Obj, events: int, drift: bool) -> Outcome:
        record, journal, policy = self._record, self._place.journal, self._desired.policy.name
        cached = record.copy
        echoed = cached and cached.version == written["metadata"]["resourceVersion"]
        fits = cached and echoed and cached.local is self._desired.local and record.events != events
        self._seen = copy = cached if cached and fits else self._read(written)
        self._place.copies.remember(record, events, written, copy)
        record.receipt, record.was_ours = Receipt(self._desired.hash, copy), True
        self.wrote = True
        if drift:
            # Against the response, the member's defaults and webhooks do not count as changes.
            rival, paths = self._blame(written)
            record.fight = after_repair(record.fight, time.monotonic(), rival, paths)
            journal.drifted(record.key, policy, rival, paths)
            details = {"paths": list(paths), "by": rival} if paths else {}
            what = "repaired" if verb == "update" else "restored"
            journal.wrote(verb, what, record.key, "drift", policy=policy, **details)
        else:
            why = _WHY_CLAIMED.get(self._claim, "host change")
            journal.wrote(verb, f"{verb}d", record.key, why, policy=policy)
        return self._in_sync()

    def _accept(self) -> Outcome:
        self._record.receipt = Receipt(self._desired.hash, self._copy)
        self._record.was_ours = True
        return self._in_sync()

    def _in_sync(self) -> Outcome:
        record = self._record
        record.drifted = None
        if record.fight and (quiet := record.fight.until_over(time.monotonic())):
            return Outcome(self._contested() or IN_SYNC.status, quiet)
        record.fight = None
        return IN_SYNC

    def _contested(self) -> Status | None:
        fight = self._record.fight
        if fight and fight.contested:
            return Status(State.CONTESTED, "Contested", fight.describe())
        return None

    def _read(self, obj: Obj) -> Copy:
        return read_copy(obj, self._writer.resource, self._desired.local)

    def _differences(self, one: Obj, other: Obj) -> list[tuple[str, ...]]:
        return changed_paths(one, other, self._desired.local)

    def _blame(self, expected: Obj | None) -> tuple[str, tuple[str, ...]]:
        if self._live is None or expected is None:
            return "unknown", ()
        paths = self._differences(self._live, expected)
        return blame(self._live, paths), tuple(map(format_pointer, paths[:MOST_PATHS])) or ("/",)


_WHY_CLAIMED = {Claim.UNMARKED: "adopted", Claim.INHERITED: "taken over"}


def terminating(copy: Copy) -> Status:
    finalizers = ", ".join(copy.held_by or ()) or "its own clean-up"
    return pending(
        "Terminating",
        f"the copy is being deleted and waits for {finalizers}. We never remove a finalizer:"
        " if it stays, look at the controller that owns it.",
    )


def _conflict(owners: set[str]) -> Status:
    if owners:
        return Status(
            State.CONFLICT,
            "OtherOwner",
            f"it is a copy that belongs to owner {', '.join(sorted(owners))}. Have that owner"
            " release it, or exclude it here.",
        )
    return Status(
        State.CONFLICT,
        "NotOurs",
        "the member has its own object of this name. Remove it there, exclude it, or set"
        " onConflict: Adopt.",
    )
