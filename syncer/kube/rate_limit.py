"""Spaces one client's requests: to a rate that the user chose, and to a lower one after a 429."""

import asyncio
import math

_FIRST_SLOW_RATE = 50.0
_SLOWEST_RATE = 5.0
_SLOW_FOR = 10.0


class RateLimiter:
    """A token bucket that holds one second of requests. Waiters go in order."""

    def __init__(self, qps: float | None) -> None:
        self.limited = bool(qps)  # While false, callers skip `wait`.
        self._chosen = self._rate = qps or math.inf
        self._tokens = max(1.0, qps or 0.0)
        self._filled_at = self._slowed_at = self._slow_until = -math.inf
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        clock = asyncio.get_running_loop().time
        async with self._turn:
            now = clock()
            if now >= self._slow_until:
                self._rate = self._chosen
            if self._rate == math.inf:
                self.limited = False
                return
            earned = (now - self._filled_at) * self._rate
            tokens = min(max(1.0, self._rate), self._tokens + earned) - 1
            self._tokens, self._filled_at = tokens, now
            if tokens < 0:
                try:
                    await asyncio.sleep(-tokens / self._rate)
                except asyncio.CancelledError:
                    self._tokens += 1
                    raise

    def slow_down(self) -> None:
        """Halve the rate, at most once a second, since requests in flight are refused together."""
        now = asyncio.get_running_loop().time()
        if now >= self._slow_until:
            self._rate = self._chosen
        if now - self._slowed_at >= 1:
            debt = min(0.0, self._tokens + (now - self._filled_at) * self._rate)
            halved = min(_FIRST_SLOW_RATE, self._rate / 2)
            self._rate = max(halved, min(_SLOWEST_RATE, self._chosen))
            self._tokens, self._filled_at, self._slowed_at = debt, now, now
        self._slow_until = now + _SLOW_FOR
        self.limited = True
