"""What a guard must know by name, because the request does not carry a copy's marks.

A Scale has no labels, a namespace or a CRD does not show what it holds, and a copy does not show
that an autoscaler or a selector on the host frees some of its fields.

After a restart we learn of the copies bit by bit. Until all are known, the names that the guard
already lists stay, so it neither opens up nor is written again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from syncer.api import marks
from syncer.api.catalog import NAMESPACES, Resource
from syncer.api.objects import Key
from syncer.guard.permitted import Field, Permit, confined, covers, fields_of
from syncer.plan.kinds import table
from syncer.plan.paths import Path

DEFINITIONS = Resource(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False
)


@dataclass(frozen=True, slots=True)
class Present:
    """A copy that is on the member and carries the policy's mark."""

    key: Key
    resource: Resource
    suspended: bool
    # The fields that are the member's by policy; None while we cannot say, as for a held copy.
    kept: tuple[Path, ...] | None


@dataclass(frozen=True)
class Names:
    # Both as `plural.group/namespace/name`.
    unscalable: frozenset[str] = frozenset()
    containers: frozenset[str] = frozenset()
    # By `source` mark: the test for the edits that this copy permits beyond the policy's others.
    lenient: Mapping[str, str] = field(default_factory=dict)


class Census:
    def __init__(self, installed: Names) -> None:
        self._inherited = self._last = installed

    def take(
        self, copies: Iterable[Present], permits: tuple[Permit, ...], *, complete: bool
    ) -> Names:
        unscalable, containers, seen = set[str](), set[str](), set[str]()
        lenient = {}
        for copy in copies:
            key, resource = copy.key, copy.resource
            target, source = _target(resource, key.namespace, key.name), marks.source_mark(key)
            seen.update((target, source))
            if copy.suspended:
                continue
            containers.update(_holders(copy))
            free = [each for p in permits if p.applies_to(key) for each in p.fields]
            if copy.kept is None:
                if source in self._last.lenient:
                    lenient[source] = self._last.lenient[source]
                    free += [] if target in self._last.unscalable else fields_of([table.REPLICAS])
            elif more := tuple(each for each in fields_of(copy.kept) if each not in free):
                lenient[source] = _confined(permits, more)
                free += more
            if "scale" in resource.subresources and not covers(free, table.REPLICAS):
                unscalable.add(target)
        old = Names() if complete else self._inherited
        self._inherited = old = Names(
            old.unscalable - seen,
            old.containers - containers,
            {source: test for source, test in old.lenient.items() if source not in seen},
        )
        self._last = Names(
            old.unscalable | unscalable, old.containers | containers, {**old.lenient, **lenient}
        )
        return self._last


@lru_cache(maxsize=64)
def _confined(permits: tuple[Permit, ...], more: tuple[Field, ...]) -> str:
    return confined([*permits, Permit(more)])


def _holders(copy: Present) -> Sequence[str]:
    """What would take the copy with it. A group with no CRD only yields a name that nothing has."""
    resource, namespace = copy.resource, copy.key.namespace
    holders = [_target(NAMESPACES, "", namespace)] if namespace else []
    if "." in resource.group:
        holders.append(_target(DEFINITIONS, "", f"{resource.plural}.{resource.group}"))
    return holders


def _target(resource: Resource, namespace: str, name: str) -> str:
    return f"{resource.plural}.{resource.group}/{namespace}/{name}"
