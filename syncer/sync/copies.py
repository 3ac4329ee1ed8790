"""Watches a member for our copies and keeps each record's `copy` current.

Handlers only store and enqueue. Whether an event is our own echo is for a worker to decide, since
the echo usually arrives before the response that would identify it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import orjson

from syncer.api import marks
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.kube.cluster import Cluster
from syncer.kube.informer import Query
from syncer.kube.queue import Priority, WorkQueue
from syncer.kube.tasks import Background
from syncer.kube.watchset import WatchSet
from syncer.plan.content import pack
from syncer.plan.copy import Copy, read_copy
from syncer.plan.planner import WAITING_FOR_HOST, Blocked, Intent
from syncer.plan.render import Desired
from syncer.plan.states import QUEUED
from syncer.sync.ledger import Ledger, Record
from syncer.sync.settings import EngineSettings


class Copies:
    def __init__(
        self,
        cluster: Cluster,
        ledger: Ledger,
        queue: WorkQueue,
        tasks: Background,
        settings: EngineSettings,
        want: Callable[[Key], Intent],
    ) -> None:
        self.watches: dict[str, WatchSet] = {}
        self.selector = {"labelSelector": f"{marks.OWNER}={settings.owner}"}
        self._cluster = cluster
        self._ledger = ledger
        self._queue = queue
        self._tasks = tasks
        self._settings = settings
        self.want = want

    def watch(self, resource: Resource, namespace: str) -> WatchSet:
        watches = self.watches.get(resource.id)
        if watches is None or (watches.resource is not resource and watches.resource != resource):
            if watches:
                watches.cover_only(())
            # The label keeps a cluster-wide watch small, so it is always our first choice.
            watches = self.watches[resource.id] = WatchSet(
                self._cluster,
                Query(resource, self.selector, self._settings.watch_seconds),
                _Sink(self, resource),
                self._tasks,
                narrow_limit=0,
                on_change=lambda: self._requeue(resource.id),
            )
        watches.cover(namespace)
        return watches

    def stop_unneeded(self) -> None:
        """Stop watching kinds that have no record, and versions that the member has dropped."""
        for kind, watches in list(self.watches.items()):
            served = self._cluster.catalog.find(kind, watches.resource.version)
            if not served or not (watches.listing or self._ledger.has_kind(kind)):
                self._stop(kind)

    def stop_all(self) -> None:
        for kind in list(self.watches):
            self._stop(kind)

    def read(self, record: Record, obj: Obj, resource: Resource) -> Copy:
        local = record.want.local if isinstance(record.want, Desired) else ()
        return read_copy(obj, resource, local)

    def store(self, key: Key, obj: Obj, resource: Resource, *, live: bool) -> None:
        record = self._ledger.get(key)
        if record is None:
            # Endpoints and ReplicaSets inherit our label from their parents.
            if not marks.is_copy(key, obj):
                return None
            record = self._ledger.add(key, self.want(key))
            # At once, or the member would look settled until a worker gets to it.
            self._ledger.note(record, annotations_of(obj).get(marks.POLICY), QUEUED)
        elif not record.was_ours and self._settings.owner not in marks.owners(key, obj):
            return self.forget(key, live=live)
        record.events += 1
        record.was_ours = True
        if record.removal and record.copy and record.copy.uid != obj["metadata"]["uid"]:
            record.removal = None
        if not live and record.receipt:
            # A restored member gives out old resourceVersions again, for other content.
            record.receipt = replace(record.receipt, copy=replace(record.receipt.copy, version=""))
        if not (live and record.copy and record.copy.version == obj["metadata"]["resourceVersion"]):
            record.copy = self.read(record, obj, resource)
            record.unread = pack(obj) if _is_undecided(record.want) else None
        self._queue.add(record.key, Priority.LIVE if live else Priority.BACKLOG)
        return None

    def forget(self, key: Key, *, live: bool) -> None:
        if record := self._ledger.get(key):
            record.events += 1
            record.copy = record.unread = None
            self._queue.add(record.key, Priority.LIVE if live else Priority.BACKLOG)

    def remember(self, record: Record, events: int, obj: Obj | None, copy: Copy | None) -> None:
        """Cache a response, unless the watch has spoken since or will never speak of it."""
        if record.events == events:
            watched = obj is not None and labels_of(obj).get(marks.OWNER) == self._settings.owner
            record.copy, record.unread = copy if watched else None, None

    async def find_unlabelled(self, record: Record, resource: Resource) -> None:
        """Losing our label takes a copy off the watch, which must not save it from removal."""
        if record.copy or not record.was_ours or (record.removal and record.removal.done):
            return
        key, events = record.key, record.events
        live = await self._cluster.client.find(resource.path(key))
        if live and record.events == events and not live["metadata"].get("deletionTimestamp"):
            ours = marks.is_copy_of(self._settings.owner, key, live)
            record.copy = self.read(record, live, resource) if ours else None

    def catch_up(self, record: Record, resource: Resource) -> None:
        if record.unread and not _is_undecided(record.want):
            record.copy = self.read(record, orjson.loads(record.unread), resource)
            record.unread = None

    def stored(self, kind: str, namespace: str) -> Iterable[Key]:
        records = self._ledger.of_kind(kind)
        return [r.key for r in records if r.copy and namespace in ("", r.key.namespace)]

    def _stop(self, kind: str) -> None:
        self.watches.pop(kind).cover_only(())
        for record in self._ledger.of_kind(kind):
            self.forget(record.key, live=False)

    def _requeue(self, kind: str) -> None:
        for record in self._ledger.of_kind(kind):
            # A response that was on its way during the list may be older than the list.
            record.events += 1
            self._queue.add(record.key, Priority.BACKLOG)


def _is_undecided(want: Intent) -> bool:
    return isinstance(want, Blocked) and want.status.reason == WAITING_FOR_HOST


@dataclass(frozen=True)
class _Sink:
    copies: Copies
    resource: Resource

    def store(self, key: Key, obj: Obj, *, live: bool) -> None:
        self.copies.store(key, obj, self.resource, live=live)

    def forget(self, key: Key, last: Obj | None) -> None:
        self.copies.forget(key, live=last is not None)

    def stored(self, namespace: str) -> Iterable[Key]:
        return self.copies.stored(self.resource.id, namespace)
