"""The requests that we make about one object on a member."""

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.kube.client import Client
from syncer.plan.authorship import OUR_MANAGER

# Without Strict, a member with an older schema drops unknown fields in silence.
_WRITE = {"fieldManager": OUR_MANAGER, "fieldValidation": "Strict"}
_DRY_RUN = {**_WRITE, "dryRun": "All"}
# A little over the longest that admission webhooks may take.
WRITE_SECONDS = 35


class Writer:
    def __init__(self, client: Client, resource: Resource, key: Key) -> None:
        self.resource = resource
        self.key = key
        self._client = client

    async def get(self) -> Obj | None:
        return await self._client.find(self.resource.path(self.key))

    async def create(self, body: Obj, *, dry_run: bool = False) -> Obj:
        return await self._send("POST", self.resource.collection(self.key.namespace), body, dry_run)

    async def replace(self, body: Obj, *, dry_run: bool = False) -> Obj:
        return await self._send("PUT", self.resource.path(self.key), body, dry_run)

    async def delete(self, uid: str, version: str) -> None:
        options = {
            "preconditions": {"uid": uid, "resourceVersion": version},
            # A Job's default would orphan its pods.
            "propagationPolicy": "Background",
        }
        path = self.resource.path(self.key)
        await self._client.request("DELETE", path, body=options, timeout=WRITE_SECONDS)

    async def _send(self, method: str, path: str, body: Obj, dry_run: bool) -> Obj:
        params = _DRY_RUN if dry_run else _WRITE
        return await self._client.request(
            method, path, params=params, body=body, timeout=WRITE_SECONDS
        )
