"""Keeps one owner's guard objects on one member as their blueprints say.

While no guard is wanted nothing is watched: we look once for leftovers, if we may. The cache only
raises suspicion; each write follows a GET.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.builtin import ADMISSION_POLICIES
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.guard.blueprint import Blueprint
from syncer.guard.lifting import find_guards, lift, list_guards
from syncer.guard.objects import BY_NAME, GUARD_KINDS, GuardObject, object_name
from syncer.guard.probe import await_revision
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Informer, Query
from syncer.kube.tasks import Background, Signal
from syncer.plan.managed_fields import OUR_MANAGER

# The verb, the object, and whether the write undid someone else's.
OnWrite = Callable[[str, GuardObject, bool], None]
_WRITE = {"fieldManager": OUR_MANAGER, "fieldValidation": "Strict"}


class Keeper:
    def __init__(
        self, cluster: Cluster, owner: str, watch_seconds: float, changed: Signal, on_write: OnWrite
    ) -> None:
        self._cluster = cluster
        self._owner = owner
        self._watch_seconds = watch_seconds
        self._changed = changed
        self._on_write = on_write
        self._caches = {kind: _Cache(kind, {}, changed) for kind in GUARD_KINDS}
        self._informers: dict[Informer, asyncio.Task[None]] = {}
        self._surveyed = False
        # What we last asked for and what the member made of it, which its webhooks may alter.
        self._receipts: dict[Key, tuple[Obj, Obj]] = {}
        self._enforced: dict[str, str] = {}

    @property
    def served(self) -> bool:
        return all(self._cluster.catalog.find(kind.id, kind.version) for kind in GUARD_KINDS)

    def found(self) -> list[tuple[GuardObject, Obj]]:
        return [
            (GuardObject.of(kind, obj), obj)
            for kind, cache in self._caches.items()
            for obj in cache.objects.values()
        ]

    async def survey(self) -> None:
        """Stop watching, and look once for leftovers."""
        while self._informers:
            self._informers.popitem()[1].cancel()
        if self._surveyed or not self.served:
            return
        if await self.may_list():
            for obj in await list_guards(self._cluster.client, ADMISSION_POLICIES, [self._owner]):
                self._caches[ADMISSION_POLICIES].objects[obj["metadata"]["name"]] = obj
        self._surveyed = True

    async def may_list(self) -> bool:
        """Asking first keeps 403s out of a member that never granted the rights."""
        access = {
            "verb": "list",
            "group": ADMISSION_POLICIES.group,
            "resource": ADMISSION_POLICIES.plural,
        }
        answer = await self._review("authorization", "SelfSubjectAccessReview", access)
        return bool(answer.get("allowed"))

    async def watch(self, tasks: Background) -> None:
        """Returns once every kind is listed, and raises whatever keeps one from it."""
        if not self._informers:
            for kind, cache in self._caches.items():
                selector = {"labelSelector": f"{marks.GUARD}={self._owner}"}
                query = Query(kind, selector, self._watch_seconds)
                informer = Informer(self._cluster, query, "", cache, self._changed.notify)
                self._informers[informer] = tasks.create_task(informer.run())
        await self._changed.until(lambda: all(i.listed or i.error for i in self._informers))
        for informer in self._informers:
            if informer.error:
                raise informer.error

    async def whoami(self) -> str:
        answer = await self._review("authentication", "SelfSubjectReview")
        return str(answer["userInfo"]["username"])

    async def install(self, policy: str, wanted: Blueprint) -> bool:
        """Returns once the server enforces it: true if it did not before, as far as we knew."""
        parts = [(GuardObject.of(kind, obj), obj) for kind, obj in wanted.objects]
        for part, obj in parts:
            await self._put(part, obj)
        is_new = policy not in self._enforced
        if self._enforced.get(policy) != wanted.revision:
            name = object_name(self._owner, policy, BY_NAME)
            await await_revision(self._cluster.client, name, wanted.revision)
            self._enforced[policy] = wanted.revision
        keys = {part.key for part, _ in parts}
        await self._lift([g for g, _ in self.found() if g.policy == policy and g.key not in keys])
        return is_new

    async def remove(self, policies: Collection[str]) -> None:
        for policy in policies:
            self._enforced.pop(policy, None)
        await self._lift(await find_guards(self._cluster.client, [self._owner], policies))
        for guard, _ in self.found():
            if guard.policy in policies:
                del self._caches[guard.resource].objects[guard.name]

    async def _lift(self, guards: list[GuardObject]) -> None:
        await lift(self._cluster.client, guards)
        for guard in guards:
            self._caches[guard.resource].objects.pop(guard.name, None)
            self._receipts.pop(guard.key, None)
            self._on_write("delete", guard, False)

    async def _put(self, part: GuardObject, wanted: Obj) -> None:
        client, cache = self._cluster.client, self._caches[part.resource].objects
        asked, stored = self._receipts.get(part.key, (None, wanted))
        good = [_content(wanted), *([_content(stored)] if asked == wanted else [])]
        if _content(cache.get(part.name)) not in good:
            live = await client.find(part.path)
            if _content(live) not in good:
                method, path = ("PUT", part.path) if live else ("POST", part.resource.collection())
                stored = await client.request(method, path, params=_WRITE, body=_over(live, wanted))
                self._on_write("update" if live else "create", part, asked == wanted)
                # So that a lift finds it, even one that comes before the watch has spoken.
                cache.setdefault(part.name, stored)
                self._receipts[part.key] = wanted, stored
                return
        if asked != wanted:
            self._receipts[part.key] = wanted, wanted

    async def _review(self, group: str, kind: str, access: Obj | None = None) -> Obj:
        version = f"{group}.k8s.io/v1"
        body: Obj = {"apiVersion": version, "kind": kind}
        if access:
            body["spec"] = {"resourceAttributes": access}
        path = f"/apis/{version}/{kind.lower()}s"
        return dict((await self._cluster.client.request("POST", path, body=body))["status"])


def _content(obj: Obj | None) -> list[object] | None:
    if obj is None:
        return None
    entries = (*labels_of(obj).items(), *annotations_of(obj).items())
    ours = sorted(entry for entry in entries if entry[0].startswith(marks.PREFIX))
    return [ours, obj.get("spec"), obj.get("webhooks")]


def _over(live: Obj | None, wanted: Obj) -> Obj:
    """Ours, with the live object's version and whatever else others keep in its metadata."""
    if live is None:
        return wanted
    metadata = live["metadata"] | {
        "labels": marks.without_marks(labels_of(live)) | labels_of(wanted),
        "annotations": marks.without_marks(annotations_of(live)) | annotations_of(wanted),
    }
    return wanted | {"metadata": metadata}


@dataclass(frozen=True)
class _Cache:
    kind: Resource
    objects: dict[str, Obj]
    changed: Signal

    def store(self, key: Key, obj: Obj, *, live: bool) -> None:
        self.objects[key.name] = obj
        self.changed.notify()

    def forget(self, key: Key, last: Obj | None) -> None:
        self.objects.pop(key.name, None)
        self.changed.notify()

    def stored(self, namespace: str) -> Iterable[Key]:
        return [Key(self.kind.id, "", name) for name in self.objects]
