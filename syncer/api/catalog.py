"""The kinds that one cluster serves, their URLs, and kubectl's ways of spelling them."""

import difflib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote

from syncer.api.objects import Key, Obj, kind_id


@dataclass(frozen=True)
class Resource:
    """One kind in one version."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: frozenset[str] = frozenset()
    subresources: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()

    @cached_property
    def id(self) -> str:
        return kind_id(self.group, self.kind)

    @cached_property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def syncable(self) -> bool:
        return self.verbs >= {"list", "watch", "create", "update", "delete"}

    def collection(self, namespace: str = "") -> str:
        root = "/apis" if self.group else "/api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}"

    def path(self, key: Key) -> str:
        # RBAC names may hold almost any character.
        return f"{self.collection(key.namespace)}/{quote(key.name, safe='')}"

    def key(self, name: str, namespace: str = "") -> Key:
        return Key(self.id, namespace, name)

    def key_of(self, obj: Obj) -> Key:
        metadata = obj["metadata"]
        return Key(self.id, sys.intern(metadata.get("namespace", "")), metadata["name"])

    def path_to(self, name: str, namespace: str = "") -> str:
        return self.path(self.key(name, namespace))

    def body(self, metadata: Obj, **fields: object) -> Obj:
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, **fields}

    def spellings(self) -> Iterator[str]:
        for name in {self.kind.lower(), self.plural, *self.aliases}:
            yield name
            yield f"{name}.{self.version}"
            if self.group:
                yield f"{name}.{self.group}"
                yield f"{name}.{self.version}.{self.group}"


@dataclass(frozen=True)
class Catalog:
    """Kinds in the server's order of priority, each with its versions, the preferred one first."""

    kinds: Mapping[str, tuple[Resource, ...]] = field(default_factory=dict)
    # Groups whose discovery failed: a kind missing from one of them may well exist.
    broken_groups: frozenset[str] = frozenset()

    def preferred(self, kind: str) -> Resource | None:
        versions = self.kinds.get(kind)
        return versions[0] if versions else None

    def find(self, kind: str, version: str) -> Resource | None:
        for resource in self.kinds.get(kind, ()):
            if resource.version == version:
                return resource
        return None

    def resources(self) -> Iterator[Resource]:
        return (versions[0] for versions in self.kinds.values())

    def changed_since(self, earlier: "Catalog") -> set[str]:
        """The kinds that are new, gone or different."""
        before, now = earlier.kinds, self.kinds
        return {kind for kind in {*before, *now} if before.get(kind) != now.get(kind)}

    def resolve(self, spelling: str) -> tuple[str, ...]:
        """The kind that kubectl would take a spelling for, or the kinds of a category."""
        spelling = spelling.lower().removesuffix(".")
        if kind := self._by_spelling.get(spelling):
            return (kind,)
        return tuple(each.id for each in self.resources() if spelling in each.categories)

    def nearest(self, spelling: str) -> str | None:
        close = difflib.get_close_matches(spelling.lower(), self._by_spelling, n=1, cutoff=0.8)
        return self._by_spelling[close[0]] if close else None

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for kind, versions in self.kinds.items():
            for resource in versions:
                for spelling in resource.spellings():
                    spellings.setdefault(spelling, kind)
        return spellings
