"""Fixtures that connect a `Client` to the shared member, directly or through a gateway."""

import asyncio
import ssl
from contextlib import AsyncExitStack

import pytest

from syncer.kube.auth.kubeconfig import from_files
from syncer.kube.client import Client
from tests.support.kubeconfigs import b64, issue, kubeconfig
from tests.support.proxy import Gateway


class Connections:
    """Writes `path`, a kubeconfig for the member, and opens clients on it."""

    def __init__(self, site, folder, stack):
        self.site, self.folder, self.enter = site, folder, stack.enter_async_context
        self.path = folder / "kubeconfig"
        self.configmaps = f"/api/v1/namespaces/{site.namespace}/configmaps"
        self.answers = []
        self.may_write = lambda: True
        self._stack = stack

    def write(self, user=None, **cluster):
        """Underscores in `cluster` stand for dashes, and None leaves a field out."""
        real = self.site.cluster
        cluster = {
            "server": real.url,
            "certificate_authority_data": b64(real.authority.cert.decode()),
        } | cluster
        fields = {key.replace("_", "-"): value for key, value in cluster.items() if value}
        self.path.write_text(kubeconfig(fields, user or {"token": real.admin_token}))
        return self.path

    def client(self, user=None, **cluster):
        return self.client_for(from_files("edge", self.write(user, **cluster), None))

    def client_for(self, credentials, **options):
        client = Client(
            "edge",
            credentials,
            may_write=lambda: self.may_write(),
            on_response=lambda *seen: self.answers.append(seen),
            **options,
        )
        self._stack.push_async_callback(client.close)
        return client

    async def gateway(self, host="127.0.0.1"):
        """A gateway certified for `host`, and the arguments for `client` that lead through it."""
        real, authority = self.site.cluster, issue("gateway-ca")
        serving = issue("gateway", authority, host=host).serving_context(self.folder)
        trust = ssl.create_default_context(cadata=real.authority.cert.decode())
        gateway = await self.enter(Gateway(real.url, real.admin_token, trust, serving))
        return gateway, {
            "user": {"token": gateway.token},
            "server": gateway.url,
            "certificate_authority_data": b64(authority.certificate),
        }

    def watch(self, client, deadline=60):
        params = {"watch": "true", "resourceVersion": "0"}
        return client.stream(self.configmaps, params=params, deadline=deadline)

    async def prove(self, client):
        """Discovery, a list, a write, and a watch that sees the write."""
        assert (await client.get("/api"))["versions"] == ["v1"]
        assert (await client.get(self.configmaps))["kind"] == "ConfigMapList"
        async with self.watch(client) as chunks:
            body = {"metadata": {"generateName": "proof-"}}
            made = await client.request("POST", self.configmaps, body=body)
            seen = b""
            while made["metadata"]["uid"].encode() not in seen:
                seen += await anext(chunks)


async def whoami(client):
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    return (await client.request("POST", path, body={}))["status"]["userInfo"]


async def becomes(client, username):
    async with asyncio.timeout(30):
        while (await whoami(client))["username"] != username:
            await asyncio.sleep(0.1)


async def drain(chunks):
    async for _ in chunks:
        pass


@pytest.fixture
async def connect(module_world, tmp_path):
    module_world.member.ensure_namespace()
    async with AsyncExitStack() as stack:
        yield Connections(module_world.member, tmp_path, stack)
