"""Background tasks, and how they wait: for news, for a turn, and longer after each failure."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Generic, ParamSpec, Self

from tenacity import AsyncRetrying, retry_if_exception, retry_if_exception_type, stop_after_attempt

from syncer.kube.errors import ApiError, KubeError

_Arguments = ParamSpec("_Arguments")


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
        self._event = asyncio.Event()

    def notify(self) -> None:
        self.count += 1
        self._event.set()  # Those who wait now are woken, though it is cleared before they run.
        self._event.clear()

    async def wait(self, timeout: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._event.wait()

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


class Broadcast(Generic[_Arguments]):
    """Calls its subscribers at once, for news that cannot wait for the loop's next turn."""

    def __init__(self) -> None:
        self._subscribers: list[Callable[_Arguments, None]] = []

    def notify(self, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> None:
        for subscriber in self._subscribers:
            subscriber(*arguments, **named)

    @contextmanager
    def subscribe(self, subscriber: Callable[_Arguments, None]) -> Iterator[None]:
        self._subscribers.append(subscriber)
        try:
            yield
        finally:
            self._subscribers.remove(subscriber)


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


def retrying(first: float, longest: float, **options: Any) -> AsyncRetrying:
    """Tries again after any failed request, with `backoff`. `options` go to tenacity."""
    return AsyncRetrying(
        retry=retry_if_exception_type(KubeError),
        wait=lambda state: backoff(state.attempt_number, first, longest),
        reraise=True,
        **options,
    )


def retrying_on(*codes: int) -> AsyncRetrying:
    """Tries a few times at once, for a write that can lose a race."""
    lost = retry_if_exception(lambda error: isinstance(error, ApiError) and error.code in codes)
    return AsyncRetrying(retry=lost, stop=stop_after_attempt(5), reraise=True)
