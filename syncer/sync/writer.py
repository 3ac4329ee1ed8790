"""The requests that we make about one object on a member."""

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.kube.client import Client
from syncer.plan import paths
from syncer.plan.deletion import Cascade
from syncer.plan.kinds import table
from syncer.plan.managed_fields import OUR_MANAGER

# Without Strict, a member with an older schema drops unknown fields in silence.
_WRITE = {"fieldManager": OUR_MANAGER, "fieldValidation": "Strict"}
_DRY_RUN = {**_WRITE, "dryRun": "All"}
# A little over the longest that admission webhooks may take.
WRITE_SECONDS = 35


def subresources_for(resource: Resource, live: Obj, body: Obj) -> list[str]:
    """Those that an update must go through first, for fields that change in no other way."""
    return [
        name
        for name, fields in table.row(resource.id).changed_through
        if name in resource.subresources and paths.only(live, fields) != paths.only(body, fields)
    ]


class Writer:
    def __init__(self, client: Client, resource: Resource, key: Key) -> None:
        self.resource = resource
        self.key = key
        self._client = client

    async def get(self) -> Obj | None:
        return await self._client.find(self.resource.path(self.key))

    async def create(self, body: Obj, *, dry_run: bool = False) -> Obj:
        return await self._send("POST", self.resource.collection(self.key.namespace), body, dry_run)

    async def replace(self, body: Obj, subresource: str = "", *, dry_run: bool = False) -> Obj:
        path = self.resource.path(self.key) + (f"/{subresource}" if subresource else "")
        return await self._send("PUT", path, body, dry_run)

    async def delete(self, uid: str, version: str, cascade: Cascade) -> None:
        options = {
            "preconditions": {"uid": uid, "resourceVersion": version},
            "propagationPolicy": cascade.value,
        }
        path = self.resource.path(self.key)
        await self._client.request("DELETE", path, body=options, timeout=WRITE_SECONDS)

    async def _send(self, method: str, path: str, body: Obj, dry_run: bool) -> Obj:
        params = _DRY_RUN if dry_run else _WRITE
        return await self._client.request(
            method, path, params=params, body=body, timeout=WRITE_SECONDS
        )
