"""The limiter, on a virtual clock."""

import asyncio

import pytest

from syncer.kube.rate_limit import RateLimiter

pytestmark = pytest.mark.looptime


async def seconds_for(limiter, requests):
    clock = asyncio.get_running_loop().time
    start = clock()
    await asyncio.gather(*(limiter.wait() for _ in range(requests)))
    return pytest.approx(clock() - start, abs=0.01)


async def test_a_chosen_rate_allows_a_burst_of_one_second():
    limiter = RateLimiter(10)
    assert await seconds_for(limiter, 10) == 0
    assert await seconds_for(limiter, 30) == 3


async def test_refusals_halve_the_rate_once_a_second_and_then_wear_off():
    limiter = RateLimiter(None)
    for _ in range(16):
        limiter.slow_down()
    assert await seconds_for(limiter, 100) == 2
    limiter.slow_down()
    assert await seconds_for(limiter, 100) == 4
    await asyncio.sleep(7)
    assert await seconds_for(limiter, 100) == 0
    assert not limiter.limited


async def test_a_refusal_never_raises_a_low_chosen_rate():
    limiter = RateLimiter(0.5)
    await limiter.wait()
    limiter.slow_down()
    assert await seconds_for(limiter, 3) == 6
