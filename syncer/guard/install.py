"""Puts one owner's guard objects on a member as `build.py` made them, and lifts them again.

While no guard is wanted nothing is watched: we look once for leftovers, if we may. The store only
raises suspicion; each write follows a GET.
"""

import asyncio
from collections.abc import Callable, Collection

from syncer.api import marks
from syncer.api.builtin import ADMISSION_BINDINGS, ADMISSION_POLICIES, WEBHOOKS
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.guard.build import (
    BY_NAME,
    GUARD_KINDS,
    GuardObject,
    GuardObjects,
    object_name,
    revision_in,
)
from syncer.kube.client import Client
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError, KubeError, ignoring
from syncer.kube.informer import Informer, Query
from syncer.kube.listing import WHOLE, objects
from syncer.kube.reviews import review
from syncer.kube.store import Store
from syncer.kube.tasks import Background, Signal
from syncer.sync.writer import WRITE_OPTIONS, Verb

# The verb, the object, and whether the write undid someone else's.
OnWrite = Callable[[Verb, GuardObject, bool], None]
PATIENCE_SECONDS = 30
# For a user who may not ask: twice the time that a server takes.
_BLIND_SECONDS = 2


class GuardInstaller:
    def __init__(
        self, cluster: Cluster, owner: str, watch_seconds: float, changed: Signal, on_write: OnWrite
    ) -> None:
        self._cluster = cluster
        self._owner = owner
        self._watch_seconds = watch_seconds
        self._changed = changed
        self._on_write = on_write
        self._stores = {kind: Store(kind, lambda *_: changed.notify()) for kind in GUARD_KINDS}
        self._informers: dict[Informer, asyncio.Task[None]] = {}
        self._scanned = False
        # What we last asked for and what the member made of it, which its webhooks may alter.
        self._receipts: dict[Key, tuple[Obj, Obj]] = {}
        self._enforced: dict[str, str] = {}

    @property
    def served(self) -> bool:
        return all(self._cluster.catalog.find(kind.id, kind.version) for kind in GUARD_KINDS)

    def found(self) -> list[tuple[GuardObject, Obj]]:
        return [
            (GuardObject.of(kind, obj), obj)
            for kind, store in self._stores.items()
            for obj in store.objects.values()
        ]

    async def scan(self) -> None:
        """Stop watching, and look once for leftovers."""
        while self._informers:
            self._informers.popitem()[1].cancel()
        if self._scanned or not self.served:
            return
        if await self.may_list():
            for obj in await list_guards(self._cluster.client, ADMISSION_POLICIES, [self._owner]):
                self._stores[ADMISSION_POLICIES].objects[obj["metadata"]["name"]] = obj
        self._scanned = True

    async def may_list(self) -> bool:
        """Asking first keeps 403s out of a member that never granted the rights."""
        access = {
            "verb": "list",
            "group": ADMISSION_POLICIES.group,
            "resource": ADMISSION_POLICIES.plural,
        }
        answer = await review(
            self._cluster.client, "SelfSubjectAccessReview", {"resourceAttributes": access}
        )
        return bool(answer.get("allowed"))

    async def watch(self, tasks: Background) -> None:
        """Returns once every kind is listed, and raises whatever keeps one from it."""
        if not self._informers:
            for kind, store in self._stores.items():
                selector = {"labelSelector": f"{marks.GUARD}={self._owner}"}
                query = Query(kind, selector, self._watch_seconds)
                informer = Informer(self._cluster, query, "", store, self._changed.notify)
                self._informers[informer] = tasks.create_task(informer.run())
        await self._changed.until(lambda: all(each.answered for each in self._informers))
        for informer in self._informers:
            if informer.error:
                raise informer.error

    async def install(self, policy: str, wanted: GuardObjects) -> bool:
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
                del self._stores[guard.resource].objects[guard.name]

    async def _lift(self, guards: list[GuardObject]) -> None:
        await lift(self._cluster.client, guards)
        for guard in guards:
            self._stores[guard.resource].objects.pop(guard.name, None)
            self._receipts.pop(guard.key, None)
            self._on_write(Verb.DELETE, guard, False)

    async def _put(self, part: GuardObject, wanted: Obj) -> None:
        client, store = self._cluster.client, self._stores[part.resource].objects
        asked, stored = self._receipts.get(part.key, (None, wanted))
        good = [_content(wanted), *([_content(stored)] if asked == wanted else [])]
        if _content(store.get(part.name)) not in good:
            live = await client.find(part.path)
            if _content(live) not in good:
                method, path = ("PUT", part.path) if live else ("POST", part.resource.collection())
                stored = await client.request(
                    method, path, params=WRITE_OPTIONS, body=_over(live, wanted)
                )
                self._on_write(Verb.UPDATE if live else Verb.CREATE, part, asked == wanted)
                # So that a lift finds it, even one that comes before the watch has spoken.
                store.setdefault(part.name, stored)
                self._receipts[part.key] = wanted, stored
                return
        if asked != wanted:
            self._receipts[part.key] = wanted, wanted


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


async def find_guards(
    client: Client, owners: Collection[str], policies: Collection[str] | None
) -> list[GuardObject]:
    """The guard objects of these owners, for these policies or all. A 403 is raised."""
    found = [
        GuardObject.of(kind, obj)
        for kind in GUARD_KINDS
        for obj in await list_guards(client, kind, owners)
    ]
    return [each for each in found if policies is None or each.policy in policies]


async def list_guards(client: Client, kind: Resource, owners: Collection[str]) -> list[Obj]:
    selector = f"{marks.GUARD} in ({','.join(sorted(owners))})"
    with ignoring(404):
        return [obj async for _, obj in objects(client, kind, "", selector, accept=WHOLE)]
    return []


async def lift(client: Client, guards: Collection[GuardObject]) -> None:
    """Deletes them, and returns once the API server lets edits through again."""
    in_order = sorted(guards, key=lambda each: each.answers_probes)
    # Policies go last, so that whoever finishes an interrupted lift need only look for them.
    for kind in (WEBHOOKS, ADMISSION_BINDINGS, ADMISSION_POLICIES):
        for guard in in_order:
            if guard.resource == kind:
                with ignoring(404):
                    await client.request("DELETE", guard.path)
    for name in {guard.name for guard in guards if guard.answers_probes}:
        await await_revision(client, name, None)


async def await_revision(client: Client, name: str, revision: str | None) -> None:
    """Returns once the server enforces that revision, or for None, no guard of that name.

    A server loads admission policies about once a second, and reports that nowhere. So each guard
    refuses one made-up request, a dry run that bears its own name, and quotes its revision. The
    part that does so is written last and removed last, and so speaks for the whole guard.
    """
    clock = asyncio.get_running_loop().time
    deadline = clock() + PATIENCE_SECONDS
    try:
        while await _enforced(client, name) != revision:
            if clock() > deadline:
                raise KubeError(
                    client.name,
                    f"the API server has not acted on the change to {name} in {PATIENCE_SECONDS} s."
                    " Check that its ValidatingAdmissionPolicy plugin is on, and that nothing"
                    " holds or restores that object.",
                )
            await asyncio.sleep(0.1)
    except ApiError:
        await asyncio.sleep(_BLIND_SECONDS)


async def _enforced(client: Client, name: str) -> str | None:
    body = WEBHOOKS.body({"name": name})
    try:
        await client.request("POST", WEBHOOKS.collection(), params={"dryRun": "All"}, body=body)
    except ApiError as error:
        if revision := revision_in(error):
            return revision
        raise
    return None
