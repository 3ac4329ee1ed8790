"""Keeps a hold on the copy itself, where a restart, a failover and another shard find it."""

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
    return holds.read_hold(record.copy.hold) if record.copy and record.copy.hold else None


def deletion_of(place: Workplace, record: Record) -> Deletion | None:
    """The host's delete, as we saw it or as the process that held the copy did."""
    hold = hold_of(record)
    return place.history.deletions.get(record.key) or (hold.deletion if hold else None)


def begin(
    place: Workplace, record: Record, removal: Removal, reason: str, cause: str, *, counts: bool
) -> None:
    deletions = place.history.deletions
    if deletion := deletions.get(record.key):
        # What the host lost in an accident is no licence to delete a member's claims later.
        deletions[record.key] = replace(deletion, version="")
    removal.hold = holds.new_hold(reason, deletion, datetime.now(UTC), counts=counts)
    removal.cause = cause


async def keep(place: Workplace, record: Record, removal: Removal, writer: Writer) -> Outcome:
    """One pass over a held copy. The mark is put back if a member's user has taken it off."""
    hold, copy = removal.hold, record.copy
    assert hold and copy
    command = f"{place.settings.prune_command} --policy {copy.policy}"
    message = (
        f"not removed: {removal.cause or holds.CAUSES[hold.reason]}"
        f" Bring the source back, or go ahead with `{command}`."
    )
    held = Status(State.HELD, hold.reason, message)
    if copy.hold or place.settings.preview:
        return Outcome(held)
    events = record.events
    try:
        live = await writer.get()
        ours = live is not None and marks.is_copy_of(place.settings.owner, record.key, live)
        if live and ours and record.removal is removal and marks.HELD not in annotations_of(live):
            marked = await set_mark(writer, live, hold.mark)
            place.copies.remember(
                record, events, marked, place.copies.read(record, marked, writer.resource)
            )
            place.journal.wrote("update", "held", record.key, hold.reason, policy=copy.policy)
    except ApiError as error:
        if error.code not in (404, 409):
            place.journal.errors.inc()
            unstored = f"The hold could not be stored, so a restart would judge it anew. {error}"
            held = replace(held, message=f"{message} {unstored}")
        return Outcome(held, Retry.BACKOFF)
    return Outcome(held)


async def set_mark(writer: Writer, live: Obj, mark: str | None) -> Obj:
    """Changes nothing else, so drift that is only reported stays as it is."""
    annotations = {k: v for k, v in annotations_of(live).items() if k != marks.HELD}
    if mark:
        annotations[marks.HELD] = mark
    return await writer.replace(
        live | {"metadata": live["metadata"] | {"annotations": annotations}}
    )
