"""Makes sure that a namespace can take a copy, asking once however many copies wait for it.

A namespace that we make here is not a copy: it has no marks, and is never changed or deleted.
It becomes one if a policy later selects its Namespace.
"""

import asyncio
from collections import defaultdict

from syncer.api import marks
from syncer.api.builtin import NAMESPACES
from syncer.api.objects import Key, Obj
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.queue import Priority
from syncer.kube.tasks import Background
from syncer.plan.managed_fields import OUR_MANAGER, managers_of
from syncer.plan.planner import Blocked
from syncer.plan.render import Desired
from syncer.plan.source import portable
from syncer.plan.states import Status, pending
from syncer.sync.workplace import Workplace
from syncer.sync.writer import Writer

RECHECK_SECONDS = 1


def is_about_namespace(error: ApiError) -> bool:
    terminating = any(cause.get("reason") == "NamespaceTerminating" for cause in error.causes)
    return terminating or (error.code == 404 and error.details.get("kind") == "namespaces")


def was_created_by_us(key: Key, live: Obj) -> bool:
    """Whether it is a namespace that we made. Whoever creates one owns this label."""
    name_label = ("metadata", "labels", "kubernetes.io/metadata.name")
    return key.kind == NAMESPACES.id and OUR_MANAGER in managers_of(live, name_label)


class Namespaces:
    def __init__(self, place: Workplace, tasks: Background) -> None:
        self._place = place
        self._tasks = tasks
        self._usable: set[str] = set()
        self._blocked: dict[str, tuple[Status, set[Key]]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._host_labels: dict[str, dict[str, str]] = {}

    async def obstacle(self, key: Key) -> Status | None:
        """Why `key` cannot be created yet. It is queued again as soon as that changes."""
        name = key.namespace
        if not name or name in self._usable:
            return None
        async with self._locks[name]:
            if name not in self._usable and name not in self._blocked:
                if status := await self._prepare(name):
                    self._block(name, status)
                else:
                    self._usable.add(name)
        if blocked := self._blocked.get(name):
            blocked[1].add(key)
            return blocked[0]
        return None

    def doubt(self, name: str) -> None:
        self._usable.discard(name)

    def arrived(self, name: str) -> None:
        for key in self._blocked.pop(name, (None, ()))[1]:
            self._place.queue.add(key, Priority.BACKLOG)

    def _block(self, name: str, status: Status) -> None:
        blocked = self._blocked[name] = status, set[Key]()

        async def recheck() -> None:
            while self._blocked.get(name) is blocked:
                await asyncio.sleep(RECHECK_SECONDS)
                await self._place.cluster.wait_up()
                wanted = any(self._place.ledger.get(key) for key in blocked[1])
                try:
                    if not wanted or await self._state(name) != status:
                        self.arrived(name)
                except KubeError:
                    self.arrived(name)

        self._tasks.create_task(recheck())

    async def _prepare(self, name: str) -> Status | None:
        status = await self._state(name)
        if status is not _MISSING:
            return status
        writer = self._writer(name)
        metadata = {"name": name, "labels": await self._labels_on_host(name)}
        try:
            await writer.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        except ApiError as error:
            if error.code != 409:
                raise
        else:
            self._place.journal.wrote("create", "created", writer.key, "missing namespace")
        return None

    async def _state(self, name: str) -> Status | None:
        writer = self._writer(name)
        try:
            live = await writer.get()
        except ApiError as error:
            # With rights only inside the namespace, the create itself will tell.
            if error.code == 403:
                return None
            raise
        if live is None:
            return _awaited(name) if self._will_be_copied(writer.key) else _MISSING
        if live["metadata"].get("deletionTimestamp"):
            return pending(
                "NamespaceTerminating",
                f"namespace {name} is being deleted on the member; the copy returns once it is"
                " gone. If it stays, look for finalizers on the objects in it.",
            )
        return None

    def _will_be_copied(self, key: Key) -> bool:
        want = self._place.copies.want(key) if self._place.host.selects(key.kind) else None
        return isinstance(want, Blocked) or (isinstance(want, Desired) and want.recipe.creates)

    async def _labels_on_host(self, name: str) -> dict[str, str]:
        """They may carry the namespace's pod security level, so an outage must not drop them."""
        host = self._place.host.cluster
        live: Obj | None = None
        if host.up or name not in self._host_labels:
            try:
                live = await host.client.find(NAMESPACES.path(Key(NAMESPACES.id, "", name)))
            except ApiError as error:
                if error.code != 403:
                    raise
        if live:
            metadata = portable(NAMESPACES.id, live).get("metadata", {})
            self._host_labels[name] = marks.without_marks(metadata.get("labels", {}))
        return self._host_labels.get(name, {})

    def _writer(self, name: str) -> Writer:
        return Writer(self._place.cluster.client, NAMESPACES, Key(NAMESPACES.id, "", name))


_MISSING = pending("NamespaceMissing", "the namespace is not on the member")


def _awaited(name: str) -> Status:
    return pending("NamespaceMissing", f"waiting for the copy of namespace {name}")
