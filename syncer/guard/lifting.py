"""Finds the guards on a member and takes them off."""

from collections.abc import Collection

from syncer.api import marks
from syncer.api.builtin import ADMISSION, ADMISSION_BINDINGS, ADMISSION_POLICIES, WEBHOOKS
from syncer.api.catalog import Resource
from syncer.api.objects import Obj
from syncer.guard.objects import GUARD_KINDS, GuardObject
from syncer.guard.probe import await_revision
from syncer.kube.client import Client
from syncer.kube.errors import ApiError

# What keeping a guard takes on a member, as the rules of a ClusterRole.
GUARD_RULES: tuple[Obj, ...] = (
    {
        "apiGroups": [ADMISSION],
        "resources": [kind.plural for kind in GUARD_KINDS],
        "verbs": ["get", "list", "watch", "create", "update", "delete"],
    },
)


async def find_guards(
    client: Client, owners: Collection[str], policies: Collection[str] | None
) -> list[GuardObject]:
    """The guard objects of these owners, for these policies or all. A 403 is raised."""
    found = [
        GuardObject.of(kind, obj)
        for kind in GUARD_KINDS
        for obj in await list_guards(client, kind, owners)
    ]
    return [each for each in found if policies is None or each.policy in policies]


async def list_guards(client: Client, kind: Resource, owners: Collection[str]) -> list[Obj]:
    if not owners:
        return []
    selector = f"{marks.GUARD} in ({','.join(sorted(owners))})"
    try:
        listed = await client.get(kind.collection(), params={"labelSelector": selector})
    except ApiError as error:
        if error.code != 404:
            raise
        return []
    return listed.get("items") or []


async def lift(client: Client, guards: Collection[GuardObject]) -> None:
    """Deletes them, and returns once the API server lets edits through again."""
    in_order = sorted(guards, key=lambda each: each.answers_probes)
    # Policies go last, so that whoever finishes an interrupted lift need only look for them.
    for kind in (WEBHOOKS, ADMISSION_BINDINGS, ADMISSION_POLICIES):
        for guard in in_order:
            if guard.resource == kind:
                await _delete(client, guard)
    for name in {guard.name for guard in guards if guard.answers_probes}:
        await await_revision(client, name, None)


async def _delete(client: Client, guard: GuardObject) -> None:
    try:
        await client.request("DELETE", guard.path)
    except ApiError as error:
        if error.code != 404:
            raise
