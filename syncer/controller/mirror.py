"""A watched copy of a few whole objects on the host: our resources, and members' Secrets."""

from collections.abc import Callable, Iterable

from syncer.api.objects import Key, Obj
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Informer, Query


class Mirror:
    def __init__(
        self, cluster: Cluster, query: Query, namespace: str, on_change: Callable[[], None]
    ) -> None:
        self.resource = query.resource
        self.objects: dict[str, Obj] = {}
        self.events = 0
        self.informer = Informer(cluster, query, namespace, self, on_change)
        self._namespace = namespace
        self._on_change = on_change

    @property
    def answered(self) -> bool:
        return self.informer.listed or self.informer.error is not None

    def store(self, key: Key, obj: Obj, *, live: bool) -> None:
        self.events += 1
        obj["metadata"].pop("managedFields", None)
        before, self.objects[key.name] = self.objects.get(key.name), obj
        if before is None or _inputs(before) != _inputs(obj):
            self._on_change()

    def forget(self, key: Key, last: Obj | None) -> None:
        self.events += 1
        if self.objects.pop(key.name, None):
            self._on_change()

    def stored(self, namespace: str) -> Iterable[Key]:
        return [Key(self.resource.id, self._namespace, name) for name in self.objects]


def _inputs(obj: Obj) -> list[object]:
    """All but what our own status writes change."""
    metadata = obj["metadata"]
    described = [metadata.get(field) for field in ("uid", "generation", "labels", "annotations")]
    return [*described, obj.get("data")]
