"""A work queue of keys, with client-go's guarantees and two additions.

One worker holds a key at a time, and any adds meanwhile cause exactly one more pass. Live changes
go ahead of the backlog, and the backlog ahead of retries. Each kind has a lane that may not take
every worker, so a kind whose writes hang holds up no other.
"""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from enum import IntEnum

from syncer.api.objects import Key
from syncer.telemetry.metrics import Metrics


class Priority(IntEnum):
    LIVE = 0
    BACKLOG = 1
    RETRY = 2


class WorkQueue:
    def __init__(
        self,
        name: str,
        metrics: Metrics,
        *,
        workers: int,
        rank: Callable[[str], int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._rank = rank
        self._clock = clock
        # A live change finds a worker even when its own kind's backlog has all that it may.
        self._lane_limit = {
            Priority.LIVE: max(1, workers * 9 // 10),
            Priority.BACKLOG: max(1, workers * 8 // 10),
            Priority.RETRY: max(1, workers // 2),
        }
        self._waiting: dict[Key, tuple[Priority, float]] = {}
        self._lanes: dict[tuple[Priority, int, str], deque[Key]] = defaultdict(deque)
        self._in_hand: dict[Key, float] = {}
        self._busy: Counter[str] = Counter()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._idle_workers: list[asyncio.Future[None]] = []
        self._closed = False

        self._adds = metrics.queue_adds.labels(name)
        self._retries = metrics.queue_retries.labels(name)
        self._queue_duration = metrics.queue_duration.labels(name)
        self._work_duration = metrics.work_duration.labels(name)
        metrics.queue_depth.labels(name).set_function(lambda: len(self._waiting))
        metrics.unfinished_work.labels(name).set_function(lambda: sum(self._ages()))
        metrics.longest_running.labels(name).set_function(lambda: max(self._ages(), default=0))

    def add(self, key: Key, priority: Priority) -> None:
        waiting = self._waiting.get(key)
        if waiting and waiting[0] <= priority:
            return
        if not waiting:
            self._adds.inc()
        self._waiting[key] = priority, waiting[1] if waiting else self._clock()
        if key not in self._in_hand:
            self._line_up(key, priority)

    def add_later(self, key: Key, seconds: float) -> None:
        """Holds until the key's next pass, which decides anew."""
        self._cancel_timer(key)
        self._retries.inc()
        loop = asyncio.get_running_loop()
        self._timers[key] = loop.call_later(seconds, self.add, key, Priority.RETRY)

    async def take(self) -> tuple[Key, float] | None:
        """The next key and when it was added; None once closed. Call `done` after."""
        while not self._closed:
            if key := self._next():
                added = self._waiting.pop(key)[1]
                self._in_hand[key] = now = self._clock()
                self._busy[key.kind] += 1
                self._cancel_timer(key)
                self._queue_duration.observe(now - added)
                return key, added
            self._idle_workers.append(waiter := asyncio.get_running_loop().create_future())
            await waiter
        return None

    def done(self, key: Key) -> None:
        self._work_duration.observe(self._clock() - self._in_hand.pop(key))
        self._busy[key.kind] -= 1
        if again := self._waiting.get(key):
            self._line_up(key, again[0])

    def close(self) -> None:
        self._closed = True
        for key in list(self._timers):
            self._cancel_timer(key)
        while self._idle_workers:
            self._wake_one()

    def _line_up(self, key: Key, priority: Priority) -> None:
        self._lanes[priority, self._rank(key.kind), key.kind].append(key)
        if self._busy[key.kind] < self._lane_limit[priority]:
            self._wake_one()

    def _next(self) -> Key | None:
        for lane in sorted(self._lanes):
            priority, _, kind = lane
            if self._busy[kind] >= self._lane_limit[priority]:
                continue
            keys = self._lanes[lane]
            while keys:
                key = keys.popleft()
                # A key that became more urgent left a stale entry behind.
                waiting = self._waiting.get(key)
                if waiting and waiting[0] == priority and key not in self._in_hand:
                    return key
            del self._lanes[lane]
        return None

    def _wake_one(self) -> None:
        if self._idle_workers and not (waiter := self._idle_workers.pop()).done():
            waiter.set_result(None)

    def _cancel_timer(self, key: Key) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()

    def _ages(self) -> list[float]:
        return [self._clock() - taken for taken in self._in_hand.values()]
