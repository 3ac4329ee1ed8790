"""Waiting for a condition. Timeouts are generous, because only a failing test reaches them."""

import asyncio
import inspect
import time

from syncer.sandbox.user import RequestError

TIMEOUT = 60
_NOT_YET = (AssertionError, RequestError, LookupError)
_TRUTHY = object()


def eventually(probe, equals=_TRUTHY, *, timeout=TIMEOUT, what=""):
    """Call `probe` until its result is truthy, or is `equals`, and return that result.

    A failed assert, an API error or a missing key means "not yet". A function that only asserts
    must end with `return True`.
    """
    __tracebackhide__ = True
    for pause in _pauses(timeout):
        done, seen = _attempt(probe, equals)
        if done:
            return seen
        time.sleep(pause)
    raise _gave_up(probe, equals, seen, timeout, what)


async def eventually_async(probe, equals=_TRUTHY, *, timeout=TIMEOUT, what=""):
    """`eventually` for async tests: the event loop runs between calls of the plain `probe`."""
    __tracebackhide__ = True
    for pause in _pauses(timeout):
        done, seen = _attempt(probe, equals)
        if done:
            return seen
        await asyncio.sleep(pause)
    raise _gave_up(probe, equals, seen, timeout, what)


def _pauses(timeout):
    deadline, pause = time.monotonic() + timeout, 0.02
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.4, 0.3)
    yield 0


def _attempt(probe, equals):
    try:
        seen = probe()
    except _NOT_YET as error:
        return False, error
    if inspect.isawaitable(seen):
        raise TypeError("The probe must be a plain function: an awaitable is always truthy.")
    return (bool(seen) if equals is _TRUTHY else seen == equals), seen


def _gave_up(probe, equals, seen, timeout, what):
    try:
        what = what or inspect.getsource(probe).strip()
    except (OSError, TypeError):
        what = repr(probe)
    wanted = "anything truthy" if equals is _TRUTHY else repr(equals)
    return AssertionError(
        f"Waited {timeout} s for: {what}\n   wanted: {wanted:.2000}\nlast seen: {seen!r:.2000}"
    )
