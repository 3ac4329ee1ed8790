"""Our cache of the host: which kinds and namespaces are watched, and how their lists are doing.

Policies say what to watch. A decision that needs more (an owner, another version, the source of a
stray copy) gets it watched on demand, for as long as something needs it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import structlog

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Informer, Query
from syncer.kube.tasks import Background
from syncer.kube.watchset import EVERYWHERE, WatchSet
from syncer.plan.deletion import Deletion
from syncer.plan.kinds import table
from syncer.plan.policy import Policy
from syncer.plan.selection import Undecided
from syncer.plan.source import Source
from syncer.plan.states import Problem
from syncer.sync.shelf import OnDeletion, OnSource, Shelf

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
        cluster: Cluster,
        tasks: Background,
        watch_seconds: float,
        *,
        on_source: OnSource,
        on_deletion: OnDeletion,
        on_watch: Callable[[str], None],
    ) -> None:
        """`on_watch` is told the kind whenever a watch has listed, failed or recovered."""
        self.cluster = cluster
        self._tasks = tasks
        self._watch_seconds = watch_seconds
        self._on_source = on_source
        self._on_deletion = on_deletion
        self._on_watch = on_watch
        self._watched: dict[tuple[str, str], _Watched] = {}
        # What the policies ask for: the namespaces of each kind, and the kinds that they name.
        self._scopes: dict[str, set[str]] = {}
        self._named: set[str] = set()
        self._warned: set[str] = set()

    def watch_for(self, policies: Iterable[Policy], needs: Callable[[Resource], set[str]]) -> None:
        """Watch what these policies select. Of the rest, keep only the namespaces in `needs`."""
        self._scopes, self._named = {}, set()
        for policy in policies:
            self._named |= policy.named_kinds
            for kind, scopes in _watches_of(policy).items():
                self._scopes.setdefault(kind, set()).update(scopes)
        for kind in self._scopes:
            if resource := self.cluster.catalog.preferred(kind):
                self._open(resource)
        for name, watched in list(self._watched.items()):
            self._cover_only(watched, self._scopes_of(watched.watches, needs))
            if not watched.watches.wanted:
                del self._watched[name]

    def listed(self, resource: Resource, namespace: str) -> Shelf:
        """Raises Undecided, and starts a watch if need be, until the namespace has been listed."""
        watched = self._open(resource)
        if not watched.watches.listed(namespace):
            watched.watches.cover(namespace)
            error = watched.watches.error(namespace)
            raise Undecided(str(error or f"the host has not listed {resource.id} yet"))
        return watched.shelf

    def all_keys(self, namespace: str = EVERYWHERE) -> Iterator[Key]:
        for watched in list(self._watched.values()):
            yield from watched.shelf.stored(namespace)

    def cached(self, key: Key) -> Source | None:
        """Without starting a watch, so None proves nothing."""
        watched = self._preferred(key.kind)
        return watched.shelf.get(key) if watched else None

    def informer(self, kind: str, namespace: str) -> Informer | None:
        watched = self._preferred(kind)
        return watched.watches.informer(namespace) if watched else None

    def selects(self, kind: str) -> bool:
        return kind in self._scopes

    def is_left_out(self, kind: str, namespace: str) -> bool:
        """Whether we cannot list a kind, and no policy depends on that."""
        informer = self.informer(kind, namespace)
        if not informer or not informer.error or kind in self._named:
            return False
        return informer.forbidden or not self.selects(kind)

    def listing(self, kind: str) -> bool:
        """Whether a first list of the kind, in any version, has neither ended nor failed."""
        versions = (each.version for each in self.cluster.catalog.kinds.get(kind, ()))
        found = (self._watched.get((kind, version)) for version in versions)
        return any(watched and watched.watches.listing for watched in found)

    def unlisted(self, policy: Policy) -> list[str]:
        """The kinds whose first list has not ended, well or not."""
        return sorted({k for k, each in self._informers(policy) if not (each.listed or each.error)})

    def problems(self, policy: Policy) -> list[Problem]:
        """Under "*", a kind that we may not list is left out; any other failure counts."""
        informers = list(self._informers(policy))
        failed = [(kind, each) for kind, each in informers if each.error]
        counted = [(kind, each) for kind, each in failed if not _is_optional(policy, kind, each)]
        if not counted and len(failed) == len(informers):
            counted = failed[:1]  # With every kind left out, the policy does nothing at all.
        errors = {kind: each.error for kind, each in counted}
        return [Problem("CannotList", f"{kind}: {error}") for kind, error in errors.items()]

    def warn_of_left_out(self, policy: Policy) -> None:
        left_out = {k for k, each in self._informers(policy) if _is_optional(policy, k, each)}
        if fresh := sorted(left_out - self._warned):
            self._warned.update(fresh)
            log.warning(
                "host: leaving out kinds that we may not list. To copy them, grant list and watch.",
                policy=policy.name,
                kinds=fresh,
            )

    def _informers(self, policy: Policy) -> Iterator[tuple[str, Informer]]:
        for kind, scopes in _watches_of(policy).items():
            if watched := self._preferred(kind):
                informers = dict.fromkeys(map(watched.watches.informer, sorted(scopes)))
                yield from ((kind, each) for each in informers if each)

    def _preferred(self, kind: str) -> _Watched | None:
        resource = self.cluster.catalog.preferred(kind)
        return self._watched.get((kind, resource.version)) if resource else None

    def _open(self, resource: Resource) -> _Watched:
        if watched := self._watched.get((resource.id, resource.version)):
            return watched
        selector = table.row(resource.id).field_selector
        query = Query(
            resource, {"fieldSelector": selector} if selector else {}, self._watch_seconds
        )

        def deleted(key: Key, deletion: Deletion) -> None:
            # Each version of a kind reports the same delete.
            if self._preferred(key.kind) is watched:
                self._on_deletion(key, deletion)

        shelf = Shelf(resource.version, self._on_source, deleted)
        watches = WatchSet(
            self.cluster,
            query,
            shelf,
            self._tasks,
            narrow_limit=NARROW_LIMIT,
            on_change=lambda: self._on_watch(resource.id),
        )
        watched = self._watched[resource.id, resource.version] = _Watched(shelf, watches)
        return watched

    def _scopes_of(self, watches: WatchSet, needs: Callable[[Resource], set[str]]) -> set[str]:
        kind, catalog = watches.resource.id, self.cluster.catalog
        resource = catalog.find(kind, watches.resource.version)
        if resource is None:
            return set()
        selected = self._scopes.get(kind, set()) if resource is catalog.preferred(kind) else set()
        if watches.wanted <= selected:
            return selected
        needed = needs(resource)
        return selected | (needed & watches.wanted if EVERYWHERE in selected else needed)

    def _cover_only(self, watched: _Watched, scopes: set[str]) -> None:
        if scopes == watched.watches.wanted:
            return
        watched.watches.cover_only(scopes)
        for namespace in watched.shelf.namespaces():
            if watched.watches.informer(namespace) is None:
                for key in watched.shelf.stored(namespace):
                    watched.shelf.forget(key, None)
        self._on_watch(watched.watches.resource.id)


def _watches_of(policy: Policy) -> dict[str, frozenset[str]]:
    labels = {table.NAMESPACE: frozenset([EVERYWHERE])} if policy.reads_namespace_labels else {}
    return {**policy.watches, **labels}


def _is_optional(policy: Policy, kind: str, informer: Informer) -> bool:
    return informer.forbidden and kind not in policy.named_kinds and kind != table.NAMESPACE
