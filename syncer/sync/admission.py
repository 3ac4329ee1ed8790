"""What a member's admission set as a copy was created is the member's, and each update keeps it.

A webhook that runs on CREATE alone does not put its changes back, so a plain update would undo
them, or be refused for trying. Nothing of this is stored: the member itself gives the evidence.
"""

import re
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.objects import Obj, dig
from syncer.kube.errors import ApiError
from syncer.plan import paths
from syncer.plan.content import changed_paths, comparable, shared
from syncer.plan.copy import Copy
from syncer.plan.managed_fields import OUR_MANAGER, filled_in, managers_of
from syncer.plan.render import Desired
from syncer.sync.writer import Writer

Field = tuple[str, ...]
Fields = tuple[Field, ...]
_TAKEN_PORT = re.compile(r"Invalid value: (\d+): provided port is already allocated")


@dataclass(frozen=True)
class Update:
    # The fields that are admission's, and an object that has their values.
    admitted: Fields
    values: Obj
    # What the member would store. None when it refuses: the real write will say why.
    result: Obj | None


def update_body(desired: Desired, copy: Copy, admitted: Fields, values: Obj | None) -> Obj:
    body = desired.to_replace(copy)
    return paths.graft(body, values, admitted) if admitted else body


def added_on_create(desired: Desired, created: Obj) -> Fields | None:
    """From the answer to our create. None if admission did more than add."""
    sent = desired.to_create()
    fields = tuple(changed_paths(created, sent, desired.local))
    return shared(fields) if all(_is_added(created, sent, each) for each in fields) else None


def only_adds(desired: Desired, fields: Fields | None) -> Fields | None:
    """These fields, unless the host has a value for one: it may change, and must then travel."""
    if not fields:
        return fields
    sent = desired.to_create()
    return None if any(paths.lookup(sent, each) is not None for each in fields) else shared(fields)


def are_stamps(added: Fields, changed: list[Field]) -> bool:
    """Whether additions are safe to carry through a host change without asking the member.

    A label or annotation is, while the change leaves alone those that could have asked for it.
    """
    asked_anew = any("metadata" in field for field in changed)
    return not asked_anew and all(field[0] == "metadata" for field in added)


async def plan_update(writer: Writer, desired: Desired, live: Obj, copy: Copy) -> Update:
    if copy.stuck_at:
        return Update((), live, None)  # A dry run would pass, and leave the wrong value in place.
    sent = desired.to_replace(copy)
    plain = await _dry_run(writer, sent)
    kept, redone = await _Inquiry(writer, desired, live, sent, desired.was_written_as(copy)).run(
        plain
    )
    if not kept and not redone:
        return Update((), live, plain)
    values = live
    for field, created in redone.items():
        values = paths.graft(values, created, [field])
    admitted = (*kept, *redone)
    result = await _dry_run(writer, paths.graft(sent, values, admitted))
    # The host's change may leave no room for what admission once added.
    return Update((), live, plain) if plain and not result else Update(admitted, values, result)


async def changes_nothing(
    writer: Writer, desired: Desired, live: Obj, body: Obj, result: Obj | None
) -> bool:
    """Whether this update would leave the live object as it is. `result` is from its dry run."""
    changed = set(changed_paths(live, result or body, desired.local))
    if changed and result:
        # What two dry runs disagree on is a webhook's doing.
        changed -= set(changed_paths(result, await writer.try_update(body), desired.local))
    return not changed


@dataclass(frozen=True)
class _Inquiry:
    """Which of the fields that a plain update would change are admission's."""

    writer: Writer
    desired: Desired
    live: Obj
    sent: Obj
    # Whether the source is as it was when we last wrote the copy.
    same_source: bool

    async def run(self, plain: Obj | None) -> tuple[list[Field], dict[Field, Obj]]:
        """The fields that keep their value, and those that get the one of a new copy."""
        # Admission that also runs on updates looks after its own fields.
        changing = [
            field
            for field in changed_paths(self.live, plain or self.sent, self.desired.local)
            if not field[-1].startswith(marks.PREFIX)
            and self._same(plain or self.sent, self.sent, field)
        ]
        added = [field for field in changing if self._was_added(field, refused=plain is None)]
        kept, redone = await self._added_only_once(added), {}
        doubtful = [field for field in changing if field not in added]
        created = await self._trial_create() if doubtful else None
        for field in doubtful:
            if self._stands(field, created):
                kept.append(field)
            elif created and self._is_redone(field, created):
                redone[field] = created
        return kept, redone

    def _was_added(self, field: Field, *, refused: bool) -> bool:
        # An addition inside something that we sent whole, such as an empty map, counts as ours.
        ours_too = refused and self.same_source and filled_in(self.live, self.sent, [field])
        return ours_too or _is_added(self.live, self.sent, field)

    async def _added_only_once(self, added: list[Field]) -> list[Field]:
        """Without those that updates get too, which the changed source no longer asks for."""
        if self.same_source or not added:
            return added
        again = await _dry_run(self.writer, paths.graft(self.live, self.sent, added))
        return [field for field in added if not again or self._value(again, field) is None]

    def _stands(self, field: Field, created: Obj | None) -> bool:
        managers = set(managers_of(self.live, field))
        # Whoever else changes a value becomes its manager, unless that has parts to take out.
        untouched = managers == {OUR_MANAGER} and _is_atomic(self.live, field)
        if created is None:
            return untouched and self.same_source
        if self._same(created, self.live, field):
            return True
        if self._same(created, self.sent, field):
            return False
        edited_since = OUR_MANAGER not in managers and _is_added(created, self.sent, field)
        return edited_since or (untouched and self.same_source)

    def _is_redone(self, field: Field, created: Obj) -> bool:
        """Admission would make something else of the host's new value."""
        named_for_the_trial = self._trial_name in str(self._value(created, field))
        return not self._same(created, self.sent, field) and not named_for_the_trial

    async def _trial_create(self) -> Obj | None:
        """What the member would make of a new copy. Under the copy's own name it would not say."""
        body = self.desired.to_create()
        body["metadata"]["name"] = self._trial_name
        try:
            return await self.writer.try_create(body)
        except ApiError as error:
            # A full quota, or a webhook for creates that is down, must not stop updates.
            if error.code == 429:
                raise
            return None

    @property
    def _trial_name(self) -> str:
        return f"{self.writer.key.name[:40].rstrip('.-')}-dry-run"

    def _same(self, one: Obj, other: Obj, field: Field) -> bool:
        return self._value(one, field) == self._value(other, field)

    def _value(self, obj: Obj, field: Field) -> object:
        return paths.lookup(comparable(obj, self.desired.local), field)


def _is_added(obj: Obj, sent: Obj, field: Field) -> bool:
    """A server notes who set each field before admission runs, so nobody owns what that adds."""
    return filled_in(obj, sent, [field]) and not managers_of(obj, field)


def _is_atomic(obj: Obj, field: Field) -> bool:
    """Whether the server gives it one manager as a whole, who then owns any part that we name."""
    any_part: paths.Path = (*field, paths.where(part="any"))
    return paths.lookup(obj, field) is not None and bool(managers_of(obj, any_part))


async def _dry_run(writer: Writer, body: Obj) -> Obj | None:
    try:
        return await writer.try_update(body)
    except ApiError as error:
        if error.code in (409, 429) or error.code >= 500:
            raise
        return None


async def refusal_to_create(writer: Writer, desired: Desired, live: Obj) -> ApiError | None:
    """What is wrong with the new object itself.

    An immutable field and plain invalid input are both 422, with no common wording. A dry-run POST
    tells them apart: if all that is wrong is that the old object exists, the new one is valid.
    """
    try:
        await writer.try_create(desired.to_create())
    except ApiError as error:
        in_its_way = error.reason == "AlreadyExists" or _only_its_own_ports(error, live)
        return None if in_its_way else error
    # The old one has gone meanwhile; the delete's precondition will say so.
    return None


def _only_its_own_ports(error: ApiError, live: Obj) -> bool:
    """Ports are allocated before the name is looked at."""
    ports = dig(live, "spec", "ports")
    held = {str(dig(port, "nodePort")) for port in ports} if isinstance(ports, list) else set()
    taken = [_TAKEN_PORT.search(cause.get("message", "")) for cause in error.causes]
    return bool(taken) and all(match and match[1] in held for match in taken)
