"""Our cache of the host, and which decisions each change to it can affect.

Policies say what to watch. A decision that needs more (an owner, another version, the source of a
stray copy) gets it watched on demand, and is Undecided until that has listed.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import structlog

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.errors import KubeError
from syncer.kube.informer import Informer, Query
from syncer.kube.link import Link
from syncer.kube.waiting import Background
from syncer.kube.watchset import EVERYWHERE, WatchSet
from syncer.plan.kinds import table
from syncer.plan.policy import Policy
from syncer.plan.selection import Undecided
from syncer.plan.source import Source
from syncer.plan.states import Problem
from syncer.sync.shelf import Shelf

log = structlog.get_logger()

# Up to here a watch per namespace is cheap, and spares us the rest of the cluster's objects.
NARROW_LIMIT = 8


@dataclass(frozen=True)
class _Watched:
    shelf: Shelf
    watches: WatchSet


class Host:
    def __init__(
        self,
        link: Link,
        tasks: Background,
        watch_seconds: float,
        *,
        on_key: Callable[[Key, bool], None],
        on_listed: Callable[[], None],
    ) -> None:
        self.link = link
        # The key being decided; whatever it looks up is noted as one of its inputs.
        self.asking: Key | None = None
        self._tasks = tasks
        self._watch_seconds = watch_seconds
        self._on_key = on_key
        self._on_listed = on_listed
        self._watched: dict[tuple[str, str], _Watched] = {}
        self._selected_kinds: set[str] = set()
        self._referrers: dict[Key, set[Key]] = {}
        self._dependents: dict[Key, set[Key]] = {}
        self._inputs: dict[Key, set[Key]] = {}
        self._warned: set[str] = set()

    def watch_for(self, policies: Iterable[Policy]) -> None:
        """Watch what these policies select, and stop watching the rest."""
        wanted: dict[str, set[str]] = {}
        for policy in policies:
            for kind, scopes in policy.watches.items():
                wanted.setdefault(kind, set()).update(scopes)
            if policy.reads_namespace_labels:
                wanted[table.NAMESPACE] = {EVERYWHERE}
        self._selected_kinds = set(wanted)
        for kind in wanted:
            if resource := self.link.catalog.preferred(kind):
                self._open(resource)
        needed = {key.kind for key in self._dependents}
        for (kind, version), watched in list(self._watched.items()):
            served = self.link.catalog.find(kind, version) is not None
            scopes = frozenset(wanted.get(kind, ()) if served else ())
            if served and kind in needed:
                scopes |= watched.watches.wanted
            self._cover_only(watched, scopes)
            if not scopes:
                del self._watched[kind, version]

    def all_keys(self) -> Iterator[Key]:
        for watched in list(self._watched.values()):
            yield from watched.shelf.stored(EVERYWHERE)

    def source(self, key: Key, version: str | None = None) -> Source | None:
        catalog = self.link.catalog
        resource = catalog.find(key.kind, version) if version else catalog.preferred(key.kind)
        if resource is None:
            if key.kind.partition(".")[2] in catalog.broken_groups:
                raise Undecided(f"discovery of {key.kind} is failing on the host")
            return None
        return self._listed(resource, key.namespace).shelf.get(key)

    def relative(self, kind: str, namespace: str, name: str) -> Source | Literal[False] | None:
        resource = self.link.catalog.preferred(kind)
        if resource is None or not resource.syncable:
            return False
        key = Key(kind, namespace if resource.namespaced else "", name)
        if self.asking:
            self._dependents.setdefault(key, set()).add(self.asking)
            self._inputs.setdefault(self.asking, set()).add(key)
        try:
            return self.source(key)
        except Undecided:
            informer = self.informer(kind, key.namespace)
            optional = informer and informer.error and kind not in self._selected_kinds
            if optional or (informer and informer.forbidden):
                return False
            raise

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        if namespace := self.source(Key(table.NAMESPACE, "", name)):
            return namespace.labels
        raise Undecided(f"namespace {name} has not been seen on the host")

    def referrers(self, key: Key) -> Iterable[Source]:
        return [found for other in self._referrers.get(key, ()) if (found := self.cached(other))]

    def require(self, kind: str, namespace: str, *, unless_forbidden: bool = False) -> None:
        informer = self.informer(kind, namespace)
        resource = self.link.catalog.preferred(kind)
        if resource and not (unless_forbidden and informer and informer.forbidden):
            self._listed(resource, namespace)

    def cached(self, key: Key) -> Source | None:
        """Without starting a watch, so None proves nothing."""
        watched = self._preferred(key.kind)
        return watched.shelf.get(key) if watched else None

    def informer(self, kind: str, namespace: str) -> Informer | None:
        watched = self._preferred(kind)
        return watched.watches.informer(namespace) if watched else None

    def selects(self, kind: str) -> bool:
        return kind in self._selected_kinds

    def listing(self, kind: str) -> bool:
        watched = self._preferred(kind)
        return watched is not None and watched.watches.listing

    def has_listed(self, policy: Policy) -> bool:
        """Whether each first list that the policy needs has ended, well or not."""
        return all(each.listed or each.error for _, each in self._informers(policy))

    def problems(self, policy: Policy) -> list[Problem]:
        """Under "*", a kind that we may not list is left out; any other failure counts."""
        failures = {
            kind: informer.error
            for kind, informer in self._informers(policy)
            if informer.error and not self._left_out(policy, kind, informer)
        }
        if not failures and all(each.forbidden for _, each in self._informers(policy)):
            failures = {kind: each.error for kind, each in self._informers(policy) if each.error}
            failures = dict(list(failures.items())[:1])
        return [Problem("CannotList", f"{kind}: {error}") for kind, error in failures.items()]

    def unlisted(self, policy: Policy) -> list[str]:
        return sorted({k for k, each in self._informers(policy) if not (each.listed or each.error)})

    def warn_of_left_out(self, policy: Policy) -> None:
        left_out = {k for k, each in self._informers(policy) if self._left_out(policy, k, each)}
        if fresh := sorted(left_out - self._warned):
            self._warned.update(fresh)
            log.warning(
                "host: leaving out kinds that we may not list. To copy them, grant list and watch.",
                policy=policy.name,
                kinds=fresh,
            )

    def forget_inputs(self, key: Key) -> None:
        for other in self._inputs.pop(key, ()):
            _discard(self._dependents, other, key)

    def _left_out(self, policy: Policy, kind: str, informer: Informer) -> bool:
        optional = kind not in policy.named_kinds and kind != table.NAMESPACE
        return optional and informer.forbidden

    def _informers(self, policy: Policy) -> Iterator[tuple[str, Informer]]:
        watches = dict(policy.watches)
        if policy.reads_namespace_labels:
            watches[table.NAMESPACE] = frozenset([EVERYWHERE])
        for kind, scopes in watches.items():
            if watched := self._preferred(kind):
                informers = {watched.watches.informer(scope) for scope in scopes}
                yield from ((kind, each) for each in informers if each)

    def _preferred(self, kind: str) -> _Watched | None:
        resource = self.link.catalog.preferred(kind)
        return self._watched.get((kind, resource.version)) if resource else None

    def _listed(self, resource: Resource, namespace: str) -> _Watched:
        watched = self._open(resource)
        if not watched.watches.listed(namespace):
            watched.watches.cover(namespace)
            error: KubeError | None = watched.watches.error(namespace)
            raise Undecided(str(error or f"the host has not listed {resource.id} yet"))
        return watched

    def _open(self, resource: Resource) -> _Watched:
        if watched := self._watched.get((resource.id, resource.version)):
            return watched
        selector = table.row(resource.id).field_selector
        query = Query(
            resource, {"fieldSelector": selector} if selector else {}, self._watch_seconds
        )
        shelf = Shelf(resource.version, self._source_changed)
        watches = WatchSet(
            self.link,
            query,
            shelf,
            self._tasks,
            narrow_limit=NARROW_LIMIT,
            on_change=self._on_listed,
        )
        watched = self._watched[resource.id, resource.version] = _Watched(shelf, watches)
        return watched

    def _cover_only(self, watched: _Watched, scopes: frozenset[str]) -> None:
        watched.watches.cover_only(scopes)
        for namespace in watched.shelf.namespaces():
            if watched.watches.informer(namespace) is None:
                for key in watched.shelf.stored(namespace):
                    watched.shelf.forget(key, live=False)

    def _source_changed(
        self, key: Key, before: Source | None, after: Source | None, live: bool
    ) -> None:
        # Each version of a kind reports the same change, so the index follows the preferred one.
        current = self.cached(key)
        former = before.references if before else ()
        for referred in former:
            _discard(self._referrers, referred, key)
        for referred in current.references if current else ():
            self._referrers.setdefault(referred, set()).add(key)
        for affected in self._affected_by(key, former):
            self._on_key(affected, live)
        if key.kind == table.NAMESPACE and (before and before.labels) != (after and after.labels):
            for watched in self._watched.values():
                for inside in watched.shelf.stored(key.name):
                    self._on_key(inside, live)
        if live and table.row(key.kind).defines_kinds:
            self.link.expect_new_kinds()

    def _affected_by(self, key: Key, former: tuple[Key, ...]) -> Iterable[Key]:
        affected: dict[Key, None] = {}
        to_visit = [*former, key]
        while to_visit:
            if (current := to_visit.pop()) not in affected:
                affected[current] = None
                to_visit.extend(self._dependents.get(current, ()))
                if source := self.cached(current):
                    to_visit.extend(source.references)
        return affected


def _discard(index: dict[Key, set[Key]], key: Key, member: Key) -> None:
    if (members := index.get(key)) is not None:
        members.discard(member)
        if not members:
            del index[key]
