"""Taking fields out of an object and putting them back, by path.

A segment is a glob on a field's name, or on a list item's name or position; or one of the
classes below. Nothing here changes its arguments, and results share what they can with them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from syncer.api.names import matches_pattern
from syncer.api.objects import dig


@dataclass(frozen=True)
class Where:
    """The list items that have these values."""

    fields: tuple[tuple[str, Any], ...]

    def matches(self, item: Any) -> bool:
        return isinstance(item, dict) and all(_frozen(item.get(k)) == v for k, v in self.fields)

    def __str__(self) -> str:
        return "[" + ",".join(f"{name}={value}" for name, value in self.fields) + "]"


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def where(**fields: Any) -> Where:
    return Where(tuple(fields.items()))


@dataclass(frozen=True)
class Generated:
    """The list items named by a glob and five random characters after it, except these."""

    pattern: str
    names: frozenset[str]

    def matches(self, item: Any) -> bool:
        name = _name(item) or ""
        random = len(name.rpartition("-")[2]) == 5
        return random and name not in self.names and matches_pattern(self.pattern, name[:-5])

    def __str__(self) -> str:
        return f"{self.pattern}*"


@dataclass(frozen=True)
class Field:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Unless(Field):
    """A field, except while it has this value."""

    value: str | int
    # Whether an update can take it from that value to another.
    changeable: bool = False


@dataclass(frozen=True)
class Significant(Field):
    """A map that stays when it is left empty, because that differs from having none."""


@dataclass(frozen=True)
class Pointing(Field):
    """A reference that should point at this object. Once it has a uid, it cannot be moved."""

    at: Where


Segment = str | Where | Generated | Field
Path = tuple[Segment, ...]
Paths = Sequence[Path]


def without(value: Any, paths: Paths) -> Any:
    """Empty containers along a path go too: one side may have them only to hold the field."""
    if isinstance(value, list):
        items = ((item, _below_item(paths, index, item)) for index, item in enumerate(value))
        return [without(item, rest) if rest else item for item, rest in items if () not in rest]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, child in value.items():
        if not (rest := _below_field(paths, name, child)):
            kept[name] = child
        elif () not in rest:
            left = without(child, rest)
            if left not in ({}, [], None) or any(p[0] == Significant(name) for p in paths):
                kept[name] = left
    return kept


def only(value: Any, paths: Paths) -> Any:
    """What the paths cover, with just enough around it for `graft` to match list items."""
    if () in paths:
        return value
    if isinstance(value, dict):
        # An excepted value is kept too, or `graft` would take the field for absent.
        fields = ((name, _below_field(paths, name)) for name in value)
        return {name: only(value[name], rest) for name, rest in fields if rest}
    if isinstance(value, list):
        return [_only_item(item, index, paths) for index, item in enumerate(value)]
    return None


def graft(desired: Any, live: Any, paths: Paths) -> Any:
    """`desired`, except that at the paths it is like `live`, also in what `live` lacks."""
    shape = live if desired is None else desired
    if isinstance(shape, dict):
        return _graft_fields(desired or {}, live if isinstance(live, dict) else {}, paths)
    if isinstance(shape, list):
        return _graft_items(desired or [], live if isinstance(live, list) else [], paths)
    return desired


def present(value: Any, path: Path) -> bool:
    absent = (*path[:-1], "\0")  # So that both lose the same empty containers.
    return bool(without(value, [path]) != without(value, [absent]))


def excepted(value: Any, paths: Paths) -> str:
    """A field, as `spec.name`, with a wrong value that no update may put right; or ""."""
    for path in paths:
        for end, segment in enumerate(path, 1):
            if isinstance(segment, Field):
                fields = tuple(map(str, path[:end]))
                # Another path may cover the field whatever its value.
                if _is_stuck(segment, dig(value, *fields)) and dig(without(value, paths), *fields):
                    return ".".join(fields)
    return ""


def _is_stuck(segment: Field, value: Any) -> bool:
    if isinstance(segment, Pointing):
        return bool(dig(value, "uid")) and not segment.at.matches(value)
    return isinstance(segment, Unless) and not segment.changeable and value == segment.value


def lookup(value: Any, path: Sequence[str]) -> Any:
    """The value at a path that `differences` gave, or None."""
    for name in path:
        value = (_children(value, None) or {}).get(name)
    return value


def differences(one: Any, other: Any, at: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The paths at which two values differ, spelled as `keepOnMember` would take them."""
    if one == other:
        return
    sides = [_children(one, other), _children(other, one)]
    if sides[0] is None or sides[1] is None or sides[0] == sides[1]:
        yield at
        return
    for name in {**sides[0], **sides[1]}:
        first, second = sides[0].get(name), sides[1].get(name)
        if isinstance(one or other, list) and None in (first, second):
            yield (*at, name)
        else:
            yield from differences(first, second, (*at, name))


def _children(value: Any, counterpart: Any) -> dict[str, Any] | None:
    if value is None and isinstance(counterpart, dict | list):
        return {}
    if isinstance(value, list):
        named = {name: item for item in value if (name := _name(item))}
        return named if len(named) == len(value) else None
    return value if isinstance(value, dict) else None


def _name(item: Any) -> str | None:
    name = item.get("name") if isinstance(item, dict) else None
    return name if isinstance(name, str) else None


def _below_field(paths: Paths, name: str, *values: Any) -> list[Path]:
    def selects(segment: Segment) -> bool:
        if isinstance(segment, Unless):
            return segment.name == name and segment.value not in values
        if isinstance(segment, Field):
            return segment.name == name
        return isinstance(segment, str) and matches_pattern(segment, name)

    return [path[1:] for path in paths if selects(path[0])]


def _below_item(paths: Paths, index: int, item: Any) -> list[Path]:
    def selects(segment: Segment) -> bool:
        if not isinstance(segment, str):
            return isinstance(segment, Where | Generated) and segment.matches(item)
        return segment == str(index) or matches_pattern(segment, _name(item) or "")

    return [path[1:] for path in paths if selects(path[0])]


def _conditions(paths: Paths, item: Any) -> list[Where]:
    return [p[0] for p in paths if isinstance(p[0], Where) and p[0].matches(item)]


def _only_item(item: Any, index: int, paths: Paths) -> Any:
    part = only(item, _below_item(paths, index, item))
    if not isinstance(part, dict):
        return part
    identity = {k: v for condition in _conditions(paths, item) for k, v in condition.fields}
    if name := _name(item):
        identity["name"] = name
    return identity | part


def _graft_fields(desired: dict[str, Any], live: dict[str, Any], paths: Paths) -> dict[str, Any]:
    result = dict(desired)
    for name in {**desired, **live}:
        rest = _below_field(paths, name, desired.get(name), live.get(name))
        if () in rest:
            result.pop(name, None)
            if name in live:
                result[name] = live[name]
        elif rest and (
            (child := graft(desired.get(name), live.get(name), rest)) or name in desired
        ):
            result[name] = child
    return result


def _graft_items(desired: list[Any], live: list[Any], paths: Paths) -> list[Any]:
    result = []
    for index, item in enumerate(desired):
        rest = _below_item(paths, index, item)
        if () not in rest:
            # An item that the member does not have yet keeps the host's values, as a new copy does.
            twin = _twin(item, index, live, paths) if rest else None
            result.append(item if twin is None else graft(item, twin, rest))
    for index, item in enumerate(live):
        if () in _below_item(paths, index, item):
            result.insert(index, item)
    return result


def _twin(item: Any, index: int, live: list[Any], paths: Paths) -> Any:
    if conditions := _conditions(paths, item):
        return next(filter(conditions[0].matches, live), None)
    if name := _name(item):
        return next((other for other in live if _name(other) == name), None)
    return live[index] if index < len(live) else None
