"""Short-lived connections to members, and the plain requests that these commands share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.controller.session import Session
from syncer.kube.auth.credentials import Credentials
from syncer.kube.client import Client
from syncer.kube.cluster import PROBE_SECONDS, Cluster
from syncer.kube.errors import ApiError, CredentialsError, Unreachable
from syncer.kube.listing import objects
from syncer.plan.states import Problem
from syncer.sync.identity import check_member


@asynccontextmanager
async def connected(
    session: Session, name: str, credentials: Credentials | Problem, seconds: float = PROBE_SECONDS
) -> AsyncIterator[Cluster]:
    """Raises `Refused` for the host itself, before anything can be written to it."""
    if isinstance(credentials, Problem):
        raise CredentialsError(name, credentials.message.removeprefix(f"{name}: "))
    host = session.host.identity
    assert host is not None
    client = Client(name, credentials, qps=session.settings.qps)
    cluster = Cluster(
        client, poll_seconds=seconds, admit=lambda it: check_member(name, None, it, host)
    )
    try:
        await credentials.access()  # A login through a browser takes as long as it takes.
        try:
            async with asyncio.timeout(seconds):
                await cluster.connect()
        except TimeoutError:
            silence = f"{client.server} did not answer in {seconds:g} s. Check that it is up."
            raise Unreachable(name, silence) from None
        yield cluster
    finally:
        await asyncio.shield(client.close())


async def labelled(
    client: Client, resource: Resource, namespace: str, selector: str
) -> list[tuple[Key, Obj]]:
    return [each async for each in objects(client, resource, namespace, selector)]


async def delete(client: Client, resource: Resource, live: Obj, policy: str = "Background") -> Key:
    """Deletes this very object and no later one of its name. It may have gone already."""
    metadata = live["metadata"]
    key = Key(resource.id, metadata.get("namespace", ""), metadata["name"])
    options = {"preconditions": {"uid": metadata["uid"]}, "propagationPolicy": policy}
    try:
        await client.request("DELETE", resource.path(key), body=options)
    except ApiError as error:
        if error.code != 404:
            raise
    return key
