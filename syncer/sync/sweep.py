"""Finds copies of kinds that we do not watch on a member, because their last source has gone."""

import asyncio
from collections.abc import Callable

from syncer.api import marks
from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.listing import METADATA_ONLY, pages
from syncer.kube.tasks import Signal, backoff
from syncer.kube.watchset import EVERYWHERE
from syncer.plan.kinds import table
from syncer.sync.workplace import Workplace

# It is background work.
AT_ONCE = 3
LONGEST_RETRY = 30


class Sweep:
    def __init__(self, place: Workplace, namespaces: Callable[[], set[str]], host: Signal) -> None:
        """`namespaces` are those to try where a cluster-wide list is forbidden."""
        self._place = place
        self._namespaces = namespaces
        self._host_changed = host
        self._wake = Signal()
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._tried: set[str] = set()
        self._swept: set[str] = set()
        self._narrowed: set[str] = set()
        self._running: set[str] = set()

    @property
    def done(self) -> bool:
        """Whether every kind has been tried, and what was found has been listed."""
        watches = self._place.copies.watches.values()
        untried = any(resource.id not in self._tried for resource in self._resources())
        return self._place.cluster.up and not untried and not any(each.listing for each in watches)

    def again(self, *, everything: bool) -> None:
        """New kinds are always swept. A new policy only matters to the narrowed ones."""
        for kinds in (self._tried, self._swept):
            kinds.difference_update(set(kinds) if everything else self._narrowed)
        self._wake.notify()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                for resource in self._resources():
                    if resource.id not in self._swept | self._running:
                        self._running.add(resource.id)
                        tasks.create_task(self._keep_trying(resource.id))
                await self._wake.wait()

    def _resources(self) -> list[Resource]:
        resources = self._place.cluster.catalog.resources()
        return [each for each in resources if each.syncable and not table.row(each.id).never]

    async def _keep_trying(self, kind: str) -> None:
        cluster, failures = self._place.cluster, 0
        while kind not in self._swept and (resource := cluster.catalog.preferred(kind)):
            await cluster.wait_up()
            # Copies that turn up before their sources have to be kept whole until those do.
            await self._host_changed.until(lambda: not self._place.host.listing(kind))
            self._swept.add(kind)
            try:
                async with self._turns, cluster.in_use():
                    await self._sweep(resource)
            except KubeError:
                self._swept.discard(kind)
                self._tried.add(kind)
                await asyncio.sleep(backoff(failures := failures + 1, 1, LONGEST_RETRY))
            if kind in self._swept:
                self._tried.add(kind)
        self._running.discard(kind)

    async def _sweep(self, resource: Resource) -> None:
        if not await self._look_in(resource, EVERYWHERE):
            self._narrowed.add(resource.id)
            for namespace in self._namespaces() if resource.namespaced else ():
                await self._look_in(resource, namespace)

    async def _look_in(self, resource: Resource, namespace: str) -> bool:
        """False if it is forbidden."""
        copies, client = self._place.copies, self._place.cluster.client
        watches = copies.watches.get(resource.id)
        if watches and watches.listed(namespace):
            return True
        path = resource.collection(namespace)
        try:
            async for items, _ in pages(client, path, copies.selector, accept=METADATA_ONLY):
                for metadata, item in ((item["metadata"], item) for item in items):
                    key = Key(resource.id, metadata.get("namespace", ""), metadata["name"])
                    if marks.is_copy(key, item):
                        copies.watch(self._place.resource(resource.id) or resource, namespace)
                        return True
        except ApiError as error:
            if error.code != 403:
                raise
            return False
        return True
