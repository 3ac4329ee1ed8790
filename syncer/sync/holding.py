"""Keeps a hold on the copy itself, where a restart, a failover and another shard find it.

A Job that is left to finish has the mark too. There it holds nothing, and only records the delete.
"""

from dataclasses import replace
from datetime import UTC, datetime

from syncer.api import marks
from syncer.api.objects import Obj, annotations_of
from syncer.kube.errors import ApiError
from syncer.plan import holds
from syncer.plan.deletion import Deletion
from syncer.plan.holds import Hold
from syncer.plan.states import State, Status
from syncer.sync.ledger import Record, Removal
from syncer.sync.outcome import Outcome, Retry
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer


def hold_of(record: Record) -> Hold | None:
    if record.removal and record.removal.hold:
        return record.removal.hold
    stored = _stored(record)
    return stored if stored and stored.lasts else None


def deletion_of(place: Workplace, record: Record) -> Deletion | None:
    """The host's delete, as we saw it or as an earlier process did."""
    stored = _stored(record)
    return place.history.deletions.get(record.key) or (stored.deletion if stored else None)


def begin(
    place: Workplace, record: Record, removal: Removal, reason: str, cause: str, *, counts: bool
) -> None:
    if deletion := place.history.deletions.get(record.key):
        place.history.deletions[record.key] = deletion.as_accident()
    now = datetime.now(UTC)
    removal.hold = holds.new_hold(reason, deletion_of(place, record), now, counts=counts)
    removal.cause = cause


async def keep(place: Workplace, record: Record, removal: Removal, writer: Writer) -> Outcome:
    """One pass over a held copy. The mark is put back if a member's user has taken it off."""
    hold, copy, stored = removal.hold, record.copy, _stored(record)
    assert hold and copy
    command = f"{place.settings.prune_command} --policy {copy.policy}"
    message = (
        f"not removed: {removal.cause or holds.CAUSES[hold.reason]}"
        f" Bring the source back, or go ahead with `{command}`."
    )
    held = Status(State.HELD, hold.reason, message)
    return (
        Outcome(held)
        if stored and stored.lasts
        else await _store(place, record, writer, hold, held)
    )


async def wait_for_end(place: Workplace, record: Record, writer: Writer, status: Status) -> Outcome:
    """One pass over a Job that is left to finish."""
    deletion = deletion_of(place, record)
    if record.copy is None:
        return Outcome(status, Retry.BACKOFF)  # It has lost our label, so the watch will not tell.
    if deletion is None or record.copy.hold:
        return Outcome(status)
    note = holds.new_hold(holds.STILL_RUNNING, deletion, datetime.now(UTC), counts=False)
    return await _store(place, record, writer, note, status)


async def set_mark(writer: Writer, live: Obj, mark: str | None) -> Obj:
    """Changes nothing else, so drift that is only reported stays as it is."""
    annotations = {k: v for k, v in annotations_of(live).items() if k != marks.HELD}
    if mark:
        annotations[marks.HELD] = mark
    metadata = live["metadata"] | {"annotations": annotations}
    return await writer.replace(live | {"metadata": metadata})


async def _store(
    place: Workplace, record: Record, writer: Writer, hold: Hold, status: Status
) -> Outcome:
    if place.settings.preview:
        return Outcome(status)
    key, want, events = record.key, record.want, record.events
    try:
        live = await writer.get()
        ours = live is not None and marks.is_copy_of(place.settings.owner, key, live)
        if (
            live
            and ours
            and record.want is want
            and annotations_of(live).get(marks.HELD) != hold.mark
        ):
            marked = await set_mark(writer, live, hold.mark)
            copy = place.copies.read(record, marked, writer.resource)
            place.copies.remember(record, events, marked, copy)
            place.journal.wrote("update", "held", key, hold.reason, policy=copy.policy)
    except ApiError as error:
        if error.code not in (404, 409):
            place.journal.errors.inc()
            unstored = f"This could not be stored, so a restart would judge it anew. {error}"
            status = replace(status, message=f"{status.message.removesuffix('.')}. {unstored}")
        return Outcome(status, Retry.BACKOFF)
    return Outcome(status)


def _stored(record: Record) -> Hold | None:
    return holds.read_hold(record.copy.hold) if record.copy and record.copy.hold else None
