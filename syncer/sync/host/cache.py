"""Our cache of the host: which kinds and namespaces are watched, and how their lists are doing.

Policies say what to watch. A decision that needs more (an owner, another version, the source of a
stray copy) gets it watched on demand, for as long as something needs it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import structlog

from syncer.api.catalog import Resource
from syncer.api.objects import EVERYWHERE, Key, Obj
from syncer.api.states import Problem, Reason
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Informer, Query
from syncer.kube.tasks import Background
from syncer.kube.watchset import WatchSet
from syncer.plan.host_deletion import Deletion, read_deletion
from syncer.plan.kinds import table
from syncer.plan.policy import Policy
from syncer.plan.selection import Undecided
from syncer.plan.source import Source, read_source

log = structlog.get_logger()

# The key, what it was, what it is, and whether we saw it happen.
OnSource = Callable[[Key, Source | None, Source | None, bool], None]
OnDeletion = Callable[[Key, Deletion], None]


# Up to here a watch per namespace is cheap, and spares us the rest of the cluster's objects.
NARROW_LIMIT = 8


class SourceStore:
    """The host's objects of one kind in one version, as its informers deliver them."""

    def __init__(self, version: str, on_source: OnSource, on_deletion: OnDeletion) -> None:
        self._version = version
        self._on_source = on_source
        self._on_deletion = on_deletion
        self._terminating: dict[Key, Deletion] = {}
        self._namespaces: dict[str, dict[Key, Source]] = {}

    def get(self, key: Key) -> Source | None:
        sources = self._namespaces.get(key.namespace)
        return sources.get(key) if sources else None

    def store(self, key: Key, obj: Obj, *, live: bool) -> None:
        earlier = self._terminating.pop(key, None)
        if obj["metadata"].get("deletionTimestamp"):
            self._terminating[key] = read_deletion(key.kind, obj, earlier)
        before = self.get(key)
        source = self._read(before.key if before else key, obj)
        if source != before:
            self._namespaces.setdefault(key.namespace, {})[source.key] = source
            self._on_source(source.key, before, source, live)

    def forget(self, key: Key, last: Obj | None) -> None:
        earlier = self._terminating.pop(key, None)
        if before := self.get(key):
            del self._namespaces[key.namespace][key]
            if not self._namespaces[key.namespace]:
                del self._namespaces[key.namespace]
            if last:
                self._on_deletion(key, read_deletion(key.kind, last, earlier))
            self._on_source(key, before, None, last is not None)

    def stored(self, namespace: str) -> Iterable[Key]:
        if namespace:
            return list(self._namespaces.get(namespace, ()))
        return [key for sources in self._namespaces.values() for key in sources]

    def namespaces(self) -> list[str]:
        return list(self._namespaces)

    def _read(self, key: Key, obj: Obj) -> Source:
        try:
            return read_source(key, self._version, obj)
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            # It still exists, so its copy stays; with no body, it fails alone when rendered.
            return replace(read_source(key, self._version, {"metadata": obj["metadata"]}), body=b"")


@dataclass(frozen=True)
class _Watched:
    store: SourceStore
    watches: WatchSet


@dataclass
class HostCache:
    cluster: Cluster
    tasks: Background
    watch_seconds: float
    on_source: OnSource
    on_deletion: OnDeletion
    # Told the kind whenever a watch has listed, failed or recovered.
    on_watch: Callable[[str], None]
    _watched: dict[tuple[str, str], _Watched] = field(default_factory=dict)
    # What the policies ask for: the namespaces of each kind, and the kinds that they name.
    _scopes: dict[str, set[str]] = field(default_factory=dict)
    _named: set[str] = field(default_factory=set)
    _warned: set[str] = field(default_factory=set)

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

    def listed(self, resource: Resource, namespace: str) -> SourceStore:
        """Raises Undecided, and starts a watch if need be, until the namespace has been listed."""
        watched = self._open(resource)
        if not watched.watches.listed(namespace):
            watched.watches.cover(namespace)
            error = watched.watches.error(namespace)
            raise Undecided(str(error or f"the host has not listed {resource.id} yet"))
        return watched.store

    def all_keys(self, namespace: str = EVERYWHERE) -> Iterator[Key]:
        for watched in list(self._watched.values()):
            yield from watched.store.stored(namespace)

    def cached(self, key: Key) -> Source | None:
        """Without starting a watch, so None proves nothing."""
        watched = self._preferred(key.kind)
        return watched.store.get(key) if watched else None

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
        return sorted({k for k, each in self._informers(policy) if not each.answered})

    def problems(self, policy: Policy) -> list[Problem]:
        """Under "*", a kind that we may not list is left out; any other failure counts."""
        informers = list(self._informers(policy))
        failed = [(kind, each) for kind, each in informers if each.error]
        counted = [(kind, each) for kind, each in failed if not _is_optional(policy, kind, each)]
        if not counted and len(failed) == len(informers):
            counted = failed[:1]  # With every kind left out, the policy does nothing at all.
        errors = {kind: each.error for kind, each in counted}
        return [Problem(Reason.CANNOT_LIST, f"{kind}: {error}") for kind, error in errors.items()]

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
        query = Query(resource, {"fieldSelector": selector} if selector else {}, self.watch_seconds)

        def deleted(key: Key, deletion: Deletion) -> None:
            # Each version of a kind reports the same delete.
            if self._preferred(key.kind) is watched:
                self.on_deletion(key, deletion)

        store = SourceStore(resource.version, self.on_source, deleted)
        watches = WatchSet(
            self.cluster,
            query,
            store,
            self.tasks,
            narrow_limit=NARROW_LIMIT,
            on_change=lambda: self.on_watch(resource.id),
        )
        watched = self._watched[resource.id, resource.version] = _Watched(store, watches)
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
        for namespace in watched.store.namespaces():
            if watched.watches.informer(namespace) is None:
                for key in watched.store.stored(namespace):
                    watched.store.forget(key, None)
        self.on_watch(watched.watches.resource.id)


def _watches_of(policy: Policy) -> dict[str, frozenset[str]]:
    labels = {table.NAMESPACE: frozenset([EVERYWHERE])} if policy.reads_namespace_labels else {}
    return {**policy.watches, **labels}


def _is_optional(policy: Policy, kind: str, informer: Informer) -> bool:
    return informer.forbidden and kind not in policy.named_kinds and kind != table.NAMESPACE
