import asyncio

from syncer.kube.tasks import Turnstile


async def most_inside(turnstile, visitors):
    inside = most = 0

    async def visit():
        nonlocal inside, most
        async with turnstile.turn():
            inside += 1
            most = max(most, inside)
            await asyncio.sleep(0)
            inside -= 1

    await asyncio.gather(*(visit() for _ in range(visitors)))
    return most


async def test_only_so_many_pass_at_a_time():
    assert await most_inside(Turnstile(width=3, longest_turn=600), visitors=10) == 3


async def test_one_that_lingers_gives_up_its_place_and_only_once():
    turnstile = Turnstile(width=1, longest_turn=0.01)
    async with turnstile.turn():
        assert await most_inside(turnstile, visitors=1) == 1
    turnstile._longest_turn = 600
    assert await most_inside(turnstile, visitors=5) == 1
