"""A host object, reduced to what selecting and copying it need."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from syncer.api import marks
from syncer.api.names import matches_pattern
from syncer.api.objects import Key, Obj, annotations_of, dig, kind_of, labels_of
from syncer.plan import paths
from syncer.plan.content import content_of, pack
from syncer.plan.kinds import skips, table
from syncer.plan.kinds.skips import Skip

_NO_ENTRIES: Mapping[str, str] = {}
_INSTRUCTIONS = (marks.REPLICAS, marks.SUSPEND, marks.ALLOW_DELETE)


@dataclass(frozen=True, slots=True)
class Source:
    """Two are equal when nothing that we act on differs, so status changes cost nothing."""

    key: Key
    version: str
    # The content as JSON, without local fields. Empty for an object that is never copied.
    body: bytes = field(repr=False)
    labels: Mapping[str, str]
    # Our annotations on the source.
    instructions: Mapping[str, str]
    skip: Skip | None
    # The kind and name of its controller.
    owner: tuple[str, str] | None
    references: tuple[Key, ...]
    makes: str | None


def read_source(key: Key, version: str, obj: Obj) -> Source:
    row = table.row(key.kind)
    owner = controller_of(obj)
    skip = skip_of(key, obj)
    copyable = skip is None or skip.unless_named
    referred = row.refers_to(obj) if row.refers_to and copyable else ()
    annotations = annotations_of(obj)
    return Source(
        key=key,
        version=version,
        body=pack(portable(key.kind, obj)) if copyable else b"",
        labels=_shared(tuple(labels_of(obj).items())),
        instructions={k: annotations[k] for k in _INSTRUCTIONS if k in annotations} or _NO_ENTRIES,
        skip=skip,
        owner=owner,
        references=tuple(sorted({Key(k, key.namespace, name) for k, name in referred if name})),
        makes=row.makes(key, obj) if row.makes else None,
    )


def controller_of(obj: Obj) -> tuple[str, str] | None:
    for reference in obj["metadata"].get("ownerReferences") or ():
        if reference.get("controller"):
            return sys.intern(kind_of(reference)), reference["name"]
    return None


def skip_of(key: Key, obj: Obj) -> Skip | None:
    """The rule that skips an object by what it says itself, whatever the policy."""
    owner = controller_of(obj)
    if owner and (table.row(owner[0]).workload or table.row(owner[0]).never):
        return skips.OWNED
    rule = table.row(key.kind).skip
    return skips.any_kind(key, obj) or (rule(key, obj) if rule else None)


def portable(kind: str, obj: Obj) -> Obj:
    """The content without what belongs to the host."""
    content = content_of(obj)
    metadata = content["metadata"]
    metadata.pop("ownerReferences", None)
    selector = dig(obj, "spec", "selector")
    needed = dig(selector, "matchLabels") or selector
    for part, patterns, kept in (
        ("annotations", table.STRIPPED_ANNOTATIONS, ()),
        ("labels", table.STRIPPED_LABELS, needed if isinstance(needed, dict) else ()),
    ):
        entries = metadata.pop(part, {}).items()
        if rest := {k: v for k, v in entries if k in kept or not _stripped(patterns, k)}:
            metadata[part] = rest
    if host_only := (*table.local_paths(kind, obj), *table.row(kind).stripped):
        content = paths.without(content, host_only)
    return content


@lru_cache(maxsize=4096)
def _stripped(patterns: tuple[str, ...], name: str) -> bool:
    return any(matches_pattern(pattern, name) for pattern in patterns)


@lru_cache(maxsize=4096)
def _shared(labels: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    """Most sources share their labels with many others."""
    return dict(labels)
