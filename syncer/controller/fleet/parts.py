"""Writes and removes what `join` makes. An object without its label is never touched."""

import asyncio
from contextlib import suppress

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt

from syncer.api import marks
from syncer.api.builtin import (
    ACCOUNTS,
    CLUSTER_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
)
from syncer.api.objects import Key, Obj, labels_of
from syncer.controller.fleet.account import Account, Part
from syncer.controller.fleet.contact import delete, labelled
from syncer.errors import InputError, SyncerError
from syncer.kube.client import Client
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError, CredentialsError
from syncer.plan.kinds import table
from syncer.sync.occupants import is_built_in
from syncer.sync.writer import Writer

GONE_SECONDS = 60
POLL_SECONDS = 0.2


async def find_ours(client: Client, part: Part) -> Obj | None:
    live = await client.find(part.resource.path(part.key))
    if live and marks.JOINED not in labels_of(live):
        # The account's namespace is named after the host, so no other name gets around it.
        fix = "Remove it, or join under another name."
        if part.resource is NAMESPACES:
            fix = (
                f"To let it be used, label it {marks.JOINED}={labels_of(part.body)[marks.JOINED]}."
            )
        raise InputError(
            f"{client.name}: {part.key} exists, and `syncer join` did not make it. {fix}"
        )
    return live


async def put(client: Client, part: Part, owner: Obj | None = None) -> Obj:
    """Labels, annotations and spec fields that others have added stay."""
    body, writer = part.body, Writer(client, part.resource, part.key)
    if owner:
        reference = {field: owner[field] for field in ("apiVersion", "kind")}
        reference |= {field: owner["metadata"][field] for field in ("name", "uid")}
        body = body | {"metadata": body["metadata"] | {"ownerReferences": [reference]}}

    async def write() -> Obj:
        if (live := await find_ours(client, part)) is None:
            return await writer.create(body)
        wanted = _merged(live, body)
        return live if wanted == live else await writer.replace(wanted)

    raced = retry_if_exception(lambda error: isinstance(error, ApiError) and error.code == 409)
    return await AsyncRetrying(retry=raced, stop=stop_after_attempt(5), reraise=True)(write)


def _merged(live: Obj, wanted: Obj) -> Obj:
    return live | {
        field: _merged(live.get(field) or {}, value) if isinstance(value, dict) else value
        for field, value in wanted.items()
    }


async def install(client: Client, account: Account, parts: list[Part]) -> None:
    """Leaves the account with exactly the rights in `parts`."""
    home, cluster_role, *rest = parts
    await _outlast_removal(client, home)
    owner = await put(client, cluster_role, await put(client, home))
    for part in rest:
        await put(client, part, owner)
    wanted = {part.key for part in parts}
    for resource in (ROLE_BINDINGS, ROLES):
        for key, live in await labelled(client, resource, "", _selector(account)):
            if key not in wanted and key.name == account.name:
                await delete(client, resource, live)


async def _outlast_removal(client: Client, home: Part) -> None:
    for _ in range(int(GONE_SECONDS / POLL_SECONDS)):
        live = await find_ours(client, home)
        if not live or not live["metadata"].get("deletionTimestamp"):
            return
        await asyncio.sleep(POLL_SECONDS)
    raise SyncerError(
        f"{client.name}: namespace {home.key.name} is still being deleted, after an earlier unjoin."
        " Join again once it has gone; its status says what it waits for."
    )


async def remove(cluster: Cluster, account: Account, *, as_itself: bool) -> list[str]:
    """Removes the account. Returns a note for whatever has to stay."""
    client = cluster.client
    home = await _find(client, account, account.home)
    other = await _stranger(cluster, account) if home else None
    if not as_itself:
        for resource in (CLUSTER_BINDINGS, ROLE_BINDINGS, ROLES, SECRETS, ACCOUNTS, CLUSTER_ROLES):
            for key, live in await labelled(client, resource, "", _selector(account)):
                if account.name in (key.name, key.namespace):
                    await delete(client, resource, live)
    role = account.part(CLUSTER_ROLES, "", account.name)
    if home and not other:
        # In the foreground, what it owns goes now, and not once the namespace has been emptied.
        await delete(client, NAMESPACES, home, "Foreground" if as_itself else "Background")
    elif as_itself and (owner := await _find(client, account, role)):
        await delete(client, CLUSTER_ROLES, owner)
    if as_itself:
        await _await_lockout(client, role.key)
    return [f"namespace {account.name} stays, since it holds {other}."] if other else []


async def _stranger(cluster: Cluster, account: Account) -> str | None:
    """Something in the account's namespace that neither `join` nor the cluster put there."""
    others = f"{marks.JOINED}!={account.host_id}"
    for resource in cluster.catalog.resources():
        row = table.row(resource.id)
        if not resource.namespaced or not resource.syncable or row.never:
            continue
        try:
            found = await labelled(cluster.client, resource, account.name, others)
        except ApiError as error:
            if error.code != 404:
                raise
            continue  # Its CRD has just been deleted.
        for key, obj in found:
            if not (obj["metadata"].get("ownerReferences") or await is_built_in(cluster, key, obj)):
                return str(key)
    broken = cluster.catalog.broken_groups
    return f"objects of {min(broken)}, for all that discovery can tell" if broken else None


async def _find(client: Client, account: Account, part: Part) -> Obj | None:
    live = await client.find(part.resource.path(part.key))
    return live if live and labels_of(live).get(marks.JOINED) == account.host_id else None


async def _await_lockout(client: Client, role: Key) -> None:
    with suppress(TimeoutError, CredentialsError):
        async with asyncio.timeout(GONE_SECONDS) as limit:
            try:
                while await client.find(CLUSTER_ROLES.path(role)):
                    await asyncio.sleep(POLL_SECONDS)
            except ApiError as error:
                if error.code != 403:
                    raise
    if limit.expired():
        raise SyncerError(
            f"{client.name}: its garbage collector has not removed the account's rights."
            " Run this again with an administrator's --member-kubeconfig."
        )


def _selector(account: Account) -> str:
    return f"{marks.JOINED}={account.host_id}"
