"""What is sent again and what is not, when a gateway in front of a real server misbehaves."""

import asyncio

import pytest
from aiohttp import web

from syncer.kube.errors import ApiError, Dropped, Fenced, Unreachable
from tests.support.waiting import eventually_async

NEW = {"metadata": {"generateName": "retry-"}}


def page(code, **headers):
    return web.Response(status=code, text="<p>hunter2", content_type="text/html", headers=headers)


def refusal(code, wait=None, message="no"):
    headers = {} if wait is None else {"Retry-After": str(wait)}
    return web.json_response({"kind": "Status", "message": message}, status=code, headers=headers)


@pytest.fixture
async def behind(connect):
    gateway, route = await connect.gateway()
    return gateway, connect.client(**route)


async def test_a_read_is_tried_three_times(behind):
    gateway, client = behind
    gateway.faults += [page(502), refusal(500)]
    assert (await client.get("/api"))["versions"] == ["v1"]
    gateway.faults += [gateway.LOSE_ANSWER] * 2  # aiohttp alone would survive one.
    assert (await client.get("/api"))["versions"] == ["v1"]
    gateway.faults += [page(502) for _ in range(4)]
    with pytest.raises(Unreachable, match="answered 502 with something other"):
        await client.get("/api")
    assert len(gateway.faults) == 1


async def test_a_write_with_an_unknown_outcome_is_not_sent_again(connect, behind):
    gateway, client = behind
    await client.get("/api")
    gateway.faults += [gateway.LOSE_ANSWER, page(502), refusal(504, wait=0)]
    for expected in (Dropped, Dropped, ApiError):
        with pytest.raises(expected):
            await client.request("POST", connect.configmaps, body={"metadata": {"name": "once"}})
    assert [seen.method for seen in gateway.seen] == ["GET", "POST", "POST", "POST"]
    assert await client.find(f"{connect.configmaps}/once")


async def test_a_page_is_never_an_answer_or_proof_of_absence(connect, behind):
    gateway, client = behind
    elsewhere = page(302, Location=f"{gateway.url}api")
    for fault in (page(200), page(403), page(404), web.Response(text="hunter2"), elsewhere):
        gateway.faults.append(fault)
        with pytest.raises(Unreachable, match=f"answered {fault.status}") as raised:
            await client.find("/api")
        assert "hunter2" not in str(raised.value)
    gateway.faults += [page(200), page(200)]
    with pytest.raises(Unreachable):
        await client.fetch("/api")
    with pytest.raises(Unreachable):
        async with connect.watch(client):
            pass


async def test_retry_after_is_honoured_and_only_overload_slows_the_client(connect, behind):
    gateway, client = behind
    clock = asyncio.get_running_loop().time
    gateway.faults += [refusal(503, wait=1), refusal(429, 0, "storage is (re)initializing")]
    start = clock()
    await client.request("POST", connect.configmaps, body=NEW)
    assert clock() - start >= 1
    assert not client._limiter.limited
    gateway.faults.append(web.Response(status=429, text="Busy", headers={"Retry-After": "3600"}))
    with pytest.raises(ApiError) as raised:
        await client.get("/api")
    assert (raised.value.code, raised.value.retry_after) == (429, 3600)
    assert client._limiter.limited


async def test_a_waiting_retry_can_be_fenced_or_cancelled(connect, behind):
    gateway, client = behind
    gateway.faults += [refusal(429, wait=0), refusal(429, wait=9)]
    connect.may_write = lambda: not gateway.seen
    with pytest.raises(Fenced):
        await client.request("POST", connect.configmaps, body=NEW)
    read = asyncio.create_task(client.get("/api"))
    await eventually_async(lambda: ("GET", "429") in connect.answers)
    read.cancel()
    with pytest.raises(asyncio.CancelledError):
        await read
    assert len(gateway.seen) == 2
