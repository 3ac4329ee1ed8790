"""Runs a command's coroutine, and turns SIGTERM and Ctrl-C into its cancellation."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from syncer.cli import memory

_Result = TypeVar("_Result")


def run_async(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Raises KeyboardInterrupt after a signal, once `work` has cleaned up. A second one hurries."""
    if sys.platform == "win32":
        return asyncio.run(work)
    import uvloop

    def stop(task: asyncio.Future[_Result], number: signal.Signals) -> None:
        structlog.get_logger().info("stopping", signal=number.name)
        task.cancel()

    async def until_signalled() -> _Result:
        asyncio.get_running_loop().set_exception_handler(_report)
        memory.keep_flat()
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop, task, number)
        return await task

    try:
        return uvloop.run(until_signalled())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop reports how a TLS handshake ended even when we had cancelled it."""
    error = context.get("exception")
    abandoned = isinstance(error, OSError) and not isinstance(context.get("future"), asyncio.Task)
    closed = isinstance(error, RuntimeError) and str(error).endswith("the handler is closed")
    if not (abandoned or closed):
        loop.default_exception_handler(context)
