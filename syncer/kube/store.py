"""An informer's sink for a few whole objects of one kind in one namespace, by name."""

from collections.abc import Callable, Iterable

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj


class Store:
    def __init__(
        self, resource: Resource, on_change: Callable[[Obj | None, Obj | None], None]
    ) -> None:
        """`on_change` is told what an object was and what it is."""
        self.resource = resource
        self.objects: dict[str, Obj] = {}
        self.events = 0
        self._on_change = on_change

    def store(self, key: Key, obj: Obj, *, live: bool) -> None:
        self.events += 1
        obj["metadata"].pop("managedFields", None)
        before, self.objects[key.name] = self.objects.get(key.name), obj
        self._on_change(before, obj)

    def forget(self, key: Key, last: Obj | None) -> None:
        self.events += 1
        if before := self.objects.pop(key.name, None):
            self._on_change(before, None)

    def stored(self, namespace: str) -> Iterable[Key]:
        return [Key(self.resource.id, namespace, name) for name in self.objects]
