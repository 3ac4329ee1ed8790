"""The pacer, on a virtual clock."""

import asyncio

import pytest

from syncer.kube.pacing import Pacer

pytestmark = pytest.mark.looptime


async def seconds_for(pacer, requests):
    clock = asyncio.get_running_loop().time
    start = clock()
    await asyncio.gather(*(pacer.wait() for _ in range(requests)))
    return pytest.approx(clock() - start, abs=0.01)


async def test_a_chosen_rate_allows_a_burst_of_one_second():
    pacer = Pacer(10)
    assert await seconds_for(pacer, 10) == 0
    assert await seconds_for(pacer, 30) == 3


async def test_refusals_halve_the_rate_once_a_second_and_then_wear_off():
    pacer = Pacer(None)
    for _ in range(16):
        pacer.slow_down()
    assert await seconds_for(pacer, 100) == 2
    pacer.slow_down()
    assert await seconds_for(pacer, 100) == 4
    await asyncio.sleep(7)
    assert await seconds_for(pacer, 100) == 0
    assert not pacer.limited


async def test_a_refusal_never_raises_a_low_chosen_rate():
    pacer = Pacer(0.5)
    await pacer.wait()
    pacer.slow_down()
    assert await seconds_for(pacer, 3) == 6
