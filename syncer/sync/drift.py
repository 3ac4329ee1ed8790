"""Telling drift from a member's own defaults, reporting it, and pacing its repair."""

import time
from dataclasses import replace
from enum import Enum, auto

from syncer.api.objects import Obj
from syncer.plan.contention import Fight, after_repair
from syncer.plan.states import SYNCED, State, Status, pending
from syncer.sync.attempt import Attempt
from syncer.sync.journal import describe_drift
from syncer.sync.ledger import Record
from syncer.sync.outcome import IN_SYNC, Outcome, Retry

_BACKING_OFF = pending("BackingOff", "it drifted again; the next repair comes in a moment")


class Finding(Enum):
    EQUAL = auto()
    BEHIND = auto()  # the source has changed since the copy was written
    DRIFTED = auto()


async def probe(attempt: Attempt) -> Finding:
    """With no receipt, ask the member what it would make of the desired copy.

    For drift, the answer is kept as a receipt, so that later events need no dry run.
    """
    copy, desired = attempt.copy, attempt.desired
    update = await attempt.plan_update()
    if await is_equal(attempt):
        return Finding.EQUAL
    if copy.hash and not desired.was_written_as(copy):
        return Finding.BEHIND
    expected = attempt.read(update.result) if update.result else replace(copy, view=desired.hash)
    attempt.record.receipt = attempt.receipt(replace(expected, version=""))
    return Finding.DRIFTED


async def is_equal(attempt: Attempt) -> bool:
    """Whether an update would leave the live object as it is."""
    assert attempt.live is not None
    first = attempt.update.result if attempt.update else None
    changed = set(attempt.differences(attempt.live, first or attempt.body()))
    if changed and first:
        # What two dry runs disagree on is a webhook's doing.
        second = await attempt.writer.replace(attempt.body(), dry_run=True)
        changed -= set(attempt.differences(first, second))
    return not changed


async def hold_back(attempt: Attempt) -> Outcome | None:
    """Drift is not repaired under Report, nor too often."""
    if attempt.desired.policy.spec.on_drift == "Report" or attempt.place.settings.preview:
        return await _report(attempt)
    fight = attempt.record.fight
    if fight and (wait := fight.until_next_repair(time.monotonic())):
        return Outcome(_contested(fight) or _BACKING_OFF, wait)
    return None


def repaired(attempt: Attempt, verb: str, written: Obj) -> None:
    record, journal, policy = attempt.record, attempt.place.journal, attempt.desired.policy.name
    # Against the response, the member's defaults and webhooks do not count as changes.
    rival, paths = attempt.blame(written if verb == "update" else None)
    record.fight = after_repair(record.fight, time.monotonic(), rival, paths)
    journal.drifted(record.key, policy, rival, paths)
    details = {"paths": list(paths), "by": rival} if paths else {}
    what = "repaired" if verb == "update" else "restored"
    journal.wrote(verb, what, record.key, "drift", policy=policy, **details)


def in_sync(record: Record) -> Outcome:
    """A contested copy stays so until it has been left in peace for a while."""
    record.drifted = None
    if record.fight and (quiet := record.fight.until_over(time.monotonic())):
        return Outcome(_contested(record.fight) or SYNCED, quiet)
    record.fight = None
    return IN_SYNC


def _contested(fight: Fight) -> Status | None:
    return Status(State.CONTESTED, "Contested", fight.describe()) if fight.contested else None


async def _report(attempt: Attempt) -> Outcome:
    record, seen, policy = attempt.record, attempt.seen, attempt.desired.policy
    view = seen.view if seen else ""
    # The watch does not show an object that has lost our label.
    retry = Retry.BACKOFF if seen and not record.copy else Retry.NEVER
    if record.drifted == view and record.status.state is State.DRIFTED:
        return Outcome(record.status, retry)
    expected = ((await attempt.plan_update()).result or attempt.body()) if seen else None
    rival, paths = attempt.blame(expected)
    record.drifted = view
    attempt.place.journal.drifted(record.key, policy.name, rival, paths)
    fix = "A change to the source, or onDrift: Repair, puts it right."
    if policy.spec.on_drift == "Repair":
        fix = "A running syncer puts it right."
    message = f"it {describe_drift(rival, paths)}. {fix}"
    return Outcome(Status(State.DRIFTED, "Changed" if paths else "Deleted", message), retry)
