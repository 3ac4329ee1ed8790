"""Who set a field, as far as an object's managedFields tell."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from syncer.api.objects import Obj
from syncer.plan.paths import Segment, Where, lookup, where

OUR_MANAGER = "syncer"
CONTROL_PLANE = "kube-controller-manager"


def managers_of(obj: Obj, path: Sequence[Segment]) -> list[str]:
    entries = obj["metadata"].get("managedFields") or ()
    return [entry.get("manager", "") for entry in entries if _owns(entry.get("fieldsV1"), path)]


def chosen(obj: Obj, path: Sequence[Segment]) -> bool:
    """Whether a user set a field that is present, not the server or its controllers."""
    if not obj["metadata"].get("managedFields"):
        return True
    return any(name != CONTROL_PLANE for name in managers_of(obj, path))


def filled_in(live: Obj, sent: Obj, paths: Iterable[Sequence[str]]) -> bool:
    """Whether admission added all these paths: we did not send them, and no other client did."""
    return bool(live["metadata"].get("managedFields")) and all(
        lookup(sent, path) is None and set(managers_of(live, path)) <= {OUR_MANAGER}
        for path in paths
    )


def blame(obj: Obj, paths: Iterable[Sequence[str]]) -> str:
    """Who else changed these paths. Nobody owns a removed field, so this may be "unknown"."""
    names = {name for path in paths for name in managers_of(obj, path)} - {OUR_MANAGER}
    return ", ".join(sorted(names)) or "unknown"


def _owns(fields: Any, path: Sequence[Segment]) -> bool:
    if not isinstance(fields, dict):
        return False
    # An entry with no children is an atomic value, owned whole.
    if not path or not fields:
        return True
    segment, rest = path[0], path[1:]
    if f"f:{segment}" in fields:
        return _owns(fields[f"f:{segment}"], rest)
    condition = segment if isinstance(segment, Where) else where(name=segment)
    items = [(orjson.loads(name[2:]), fields[name]) for name in fields if name.startswith("k:")]
    if isinstance(segment, str):
        # Some lists of named items are keyed by something else, such as an owner's uid.
        unnamed = [below for key, below in items if "name" not in key]
        if any(_owns(below, rest) for below in unnamed):
            return True
    return any(condition.matches(key) and _owns(below, rest) for key, below in items)
