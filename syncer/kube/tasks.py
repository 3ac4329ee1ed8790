"""Waiting for a condition, waiting longer after each failure, and tasks that wait with us."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Self


class Background:
    """A task group that is cancelled when its block ends.

    A task that fails ends the block with that task's exception, so nothing can die unnoticed.
    """

    def __init__(self) -> None:
        self._group = asyncio.TaskGroup()
        self._tasks: set[asyncio.Task[None]] = set()
        self._ending = False

    def create_task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        if self._ending:
            # A last callback may still ask for a task; it gets one that is already over.
            (task := asyncio.ensure_future(work)).cancel()
            return task
        self._tasks.add(task := self._group.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def __aenter__(self) -> Self:
        await self._group.__aenter__()
        return self

    async def __aexit__(self, *raised: Any) -> None:
        self._ending = True
        for task in self._tasks:
            task.cancel()
        try:
            await self._group.__aexit__(*raised)
        except BaseExceptionGroup as failures:
            if len(failures.exceptions) > 1:
                raise
            raise failures.exceptions[0] from failures.exceptions[0].__cause__


class Signal:
    """Wakes everyone who waits on it, so that each can look at its own condition again."""

    def __init__(self) -> None:
        self.count = 0
        self._waiters: set[asyncio.Future[None]] = set()

    def notify(self) -> None:
        self.count += 1
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def wait(self, timeout: float | None = None) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await waiter
        finally:
            self._waiters.discard(waiter)

    async def after(self, count: int) -> int:
        """The new count, once it has passed `count`: no notification can be missed."""
        await self.until(lambda: self.count > count)
        return self.count

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Whether the condition came true in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    await self.wait()
        return bool(condition())


class Turnstile:
    """Lets `width` through at a time. One that lingers loses its place, so it blocks no other."""

    def __init__(self, width: int, longest_turn: float) -> None:
        self._places = asyncio.Semaphore(width)
        self._longest_turn = longest_turn

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        await self._places.acquire()
        held = [self._places]

        def leave() -> None:
            if held:
                held.pop().release()

        timer = asyncio.get_running_loop().call_later(self._longest_turn, leave)
        try:
            yield
        finally:
            timer.cancel()
            leave()


def backoff(failures: int, first: float, longest: float) -> float:
    """Doubles with each failure. The jitter keeps a fleet from retrying in step."""
    return min(first * 2.0 ** min(failures - 1, 30), longest) * random.uniform(0.7, 1)
