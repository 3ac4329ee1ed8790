"""What a member's admission set as a copy was created is the member's, and each update keeps it.

A webhook that runs on CREATE alone does not put its changes back, so a plain update would undo
them, or be refused for trying. Nothing of this is stored: the member itself gives the evidence.
"""

from collections.abc import Awaitable
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.objects import Obj
from syncer.kube.errors import ApiError
from syncer.plan import paths
from syncer.plan.authorship import filled_in, managers_of
from syncer.plan.content import changed_paths, comparable
from syncer.plan.copy import Copy
from syncer.plan.render import Desired, shared
from syncer.sync.writer import Writer

Field = tuple[str, ...]
Fields = tuple[Field, ...]


@dataclass(frozen=True)
class Update:
    # The fields that keep the member's value.
    admitted: Fields
    # What the member would store. None when it refuses: the real write will say why.
    result: Obj | None


def update_body(desired: Desired, copy: Copy, live: Obj | None, admitted: Fields) -> Obj:
    body = desired.to_replace(copy)
    return paths.graft(body, live, admitted) if admitted else body


def added_on_create(desired: Desired, created: Obj) -> Fields | None:
    """For a receipt, from the answer to our create."""
    sent = desired.to_create()
    fields = tuple(changed_paths(created, sent, desired.local))
    return shared(fields) if all(_is_added(created, sent, each) for each in fields) else None


def only_adds(desired: Desired, fields: Fields | None) -> Fields | None:
    """These fields, unless the host has a value for one: it may change, and must then travel."""
    if not fields:
        return fields
    sent = desired.to_create()
    return None if any(paths.lookup(sent, each) is not None for each in fields) else shared(fields)


async def plan_update(writer: Writer, desired: Desired, live: Obj, copy: Copy) -> Update:
    if copy.stuck_at:
        return Update((), None)  # A dry run would pass, and leave the wrong value in place.
    body = desired.to_replace(copy)
    plain = await _unless_refused(writer.replace(body, dry_run=True))
    admitted = await _admitted(writer, desired, live, copy, plain)
    if not admitted:
        return Update((), plain)
    keeping = update_body(desired, copy, live, admitted)
    result = await _unless_refused(writer.replace(keeping, dry_run=True))
    # The host's change may leave no room for what admission once added.
    return Update((), plain) if plain and not result else Update(admitted, result)


async def _admitted(
    writer: Writer, desired: Desired, live: Obj, copy: Copy, plain: Obj | None
) -> Fields:
    """Of the fields that a plain update would change, those that admission set."""
    sent = desired.to_replace(copy)

    def value(obj: Obj, field: Field) -> object:
        return paths.lookup(comparable(obj, desired.local), field)

    # Admission that also runs on updates looks after its own fields.
    changing = [
        field
        for field in changed_paths(live, plain or sent, desired.local)
        if not field[-1].startswith(marks.PREFIX)
        and value(plain or sent, field) == value(sent, field)
    ]
    # An addition inside something that we sent whole, such as an empty map, counts as ours.
    ours_too = plain is None and desired.was_written_as(copy)
    admitted = [
        field
        for field in changing
        if _is_added(live, sent, field) or (ours_too and filled_in(live, sent, [field]))
    ]
    doubtful = [field for field in changing if field not in admitted]
    if doubtful and (created := await _trial_create(writer, desired)):
        admitted += [
            field
            for field in doubtful
            if value(created, field) == value(live, field)
            or (value(created, field) is not None and _is_added(created, sent, field))
        ]
    return tuple(admitted)


def _is_added(obj: Obj, sent: Obj, field: Field) -> bool:
    """A server notes who set each field before admission runs, so nobody owns what that adds."""
    return filled_in(obj, sent, [field]) and not managers_of(obj, field)


async def _trial_create(writer: Writer, desired: Desired) -> Obj | None:
    """What the member would make of a new copy. Under the copy's own name it would not say."""
    body = desired.to_create()
    body["metadata"]["name"] = f"{writer.key.name[:40].rstrip('.-')}-dry-run"
    try:
        return await writer.create(body, dry_run=True)
    except ApiError as error:
        # A webhook for creates that is down must not keep updates from going through.
        if error.code == 429:
            raise
        return None


async def _unless_refused(request: Awaitable[Obj]) -> Obj | None:
    try:
        return await request
    except ApiError as error:
        if error.code in (409, 429) or error.code >= 500:
            raise
        return None
