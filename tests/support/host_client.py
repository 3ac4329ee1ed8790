"""Our own client, for tests of the layers below the command line."""

from contextlib import asynccontextmanager

import pytest

from syncer.kube.auth import kubeconfig
from syncer.kube.client import Client


@asynccontextmanager
async def connected(path, **options):
    client = Client("host", kubeconfig.from_files("host", path, None), **options)
    try:
        yield client
    finally:
        await client.close()


@pytest.fixture
async def host_client(sandbox):
    """An admin on the shared host."""
    async with connected(sandbox.clusters[0].kubeconfig) as client:
        yield client
