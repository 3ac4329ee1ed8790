import asyncio

import pytest

from syncer.api.objects import Key
from syncer.kube.queue import Priority, WorkQueue
from syncer.telemetry.metrics import Metrics

RANKS = {"Namespace": 0, "ConfigMap": 1, "Deployment": 2}


@pytest.fixture
def queue():
    return WorkQueue("edge", Metrics(), workers=10, rank=RANKS.__getitem__)


def key(name, kind="ConfigMap"):
    return Key(kind, "shop", name)


async def take(queue):
    """The next key, or None where a worker would have to wait."""
    taking = asyncio.ensure_future(queue.take())
    await asyncio.sleep(0)
    if taking.done():
        return taking.result()[0]
    taking.cancel()
    return None


async def drain(queue):
    names = []
    while found := await take(queue):
        names.append(found.name)
        queue.done(found)
    return names


async def test_adds_during_a_pass_cause_exactly_one_more(queue):
    queue.add(key("a"), Priority.LIVE)
    held = await take(queue)
    for _ in range(3):
        queue.add(key("a"), Priority.LIVE)
    assert await take(queue) is None
    queue.done(held)
    assert await drain(queue) == ["a"]
    assert await take(queue) is None


async def test_live_changes_go_first_then_the_backlog_by_kind_then_retries(queue):
    queue.add(key("retry", "Namespace"), Priority.RETRY)
    queue.add(key("web", "Deployment"), Priority.BACKLOG)
    for name in ("a", "promoted", "b"):
        queue.add(key(name), Priority.BACKLOG)
    queue.add(key("promoted"), Priority.LIVE)
    queue.add(key("promoted"), Priority.BACKLOG)
    assert await drain(queue) == ["promoted", "a", "b", "web", "retry"]


async def test_one_kind_cannot_take_every_worker(queue):
    for number in range(20):
        queue.add(key(f"stuck-{number}"), Priority.BACKLOG)
    queue.add(key("web", "Deployment"), Priority.BACKLOG)
    taken = [await take(queue) for _ in range(10)]
    assert [each and each.kind for each in taken[7:]] == ["ConfigMap", "Deployment", None]

    queue.add(key("urgent"), Priority.LIVE)
    assert await take(queue) == key("urgent")


async def test_a_waiting_worker_is_woken_by_a_delayed_key_and_by_closing(queue):
    queue.add_later(key("a"), 0.001)
    assert (await queue.take())[0] == key("a")
    waiting = asyncio.ensure_future(queue.take())
    await asyncio.sleep(0)
    queue.close()
    assert await waiting is None


async def test_a_pass_cancels_the_keys_delayed_retry(queue):
    queue.add_later(key("a"), 0.001)
    queue.add_later(key("later"), 0.002)
    queue.add(key("a"), Priority.LIVE)
    queue.done((await queue.take())[0])
    assert (await queue.take())[0] == key("later")
    assert await drain(queue) == []
