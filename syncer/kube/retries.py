"""Which failed requests are sent again. Few and soon: callers have their own, longer back-off."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
)

from syncer.kube.errors import ApiError, Dropped, KubeError

T = TypeVar("T")

_ATTEMPTS = 3
_FIRST_PAUSE = 0.1
_LONGEST_WAIT = 10.0


def is_worth_retrying(method: str, error: BaseException) -> bool:
    if isinstance(error, ApiError):
        # These two are turned away at the door. After any other 5xx a write may have happened.
        if error.code == 429 or (error.code == 503 and error.retry_after is not None):
            return True
        return method == "GET" and error.code >= 500
    if method != "GET" or not isinstance(error, KubeError):
        return False
    return isinstance(error, Dropped) or error.retry_after is not None


async def retry(
    method: str, failure: KubeError, attempt: Callable[[], Awaitable[T]], timeout: float
) -> T:
    """Carry on after a first attempt, which was made directly so that success costs nothing."""
    unseen = [failure]

    async def next_outcome() -> T:
        if unseen:
            raise unseen.pop()
        return await attempt()

    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: is_worth_retrying(method, error)),
        wait=_pause,
        stop=stop_after_attempt(_ATTEMPTS) | stop_before_delay(min(timeout, _LONGEST_WAIT)),
        reraise=True,
    )
    return await retrying(next_outcome)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, KubeError) else None
    return (asked or 0.0) + _FIRST_PAUSE * state.attempt_number * random.uniform(0.5, 1.5)
