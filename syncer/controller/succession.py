"""Makes the guard of a run from flags or files let go of the copies that we took over from it.

That guard refuses scaling and namespace deletion by name, and its run may never start again. It
keeps the names of the copies that are still its own, and is lifted when it has none. Guards are
read before copies, so a name that a live run adds meanwhile is never taken for stale.
"""

import asyncio
from collections.abc import Iterator

from syncer.api import marks
from syncer.api.builtin import ADMISSION_POLICIES
from syncer.api.objects import Obj, annotations_of
from syncer.controller.fleet.contact import labelled
from syncer.guard.blueprint import installed_names, without_names
from syncer.guard.census import Names, Present, names_of
from syncer.guard.keeper import Keeper
from syncer.guard.lifting import find_guards, lift, list_guards
from syncer.guard.objects import GuardObject, lift_command
from syncer.kube.errors import ApiError, Fenced, KubeError
from syncer.kube.tasks import backoff
from syncer.plan.kinds import table
from syncer.plan.managed_fields import OUR_MANAGER
from syncer.sync.member import Member

# Takeovers come in bursts, and each look lists every kind.
QUIET_SECONDS = 1
LONGEST_RETRY = 300
_WHY = "its copies were taken over"


async def succeed(member: Member, owner: str, keeper: Keeper, *, look_first: bool) -> None:
    """Until cancelled. `look_first` finishes what an earlier process may have left undone."""
    takeovers, local = member.journal.takeovers, owner + marks.LOCAL_SUFFIX
    handled, failures = -1 if look_first else 0, 0
    while True:
        count = await takeovers.after(handled)
        while count:
            await asyncio.sleep(QUIET_SECONDS)
            if count == (count := takeovers.count):
                break
        await member.cluster.wait_up()
        if member.resource.spec.suspend:
            await asyncio.sleep(QUIET_SECONDS)
            continue
        try:
            async with member.cluster.in_use():
                if keeper.served and await keeper.may_list():
                    await _retire(member, local)
        except KubeError as error:
            if count and not failures and not isinstance(error, Fenced):
                _warn(member, local, str(error))
            await asyncio.sleep(backoff(failures := failures + 1, 1, LONGEST_RETRY))
        else:
            handled, failures = count, 0


async def _retire(member: Member, local: str) -> None:
    stored = await list_guards(member.client, ADMISSION_POLICIES, [local])
    lists = [(obj, installed_names([obj])) for obj in stored]
    if not (lists := [(obj, n) for obj, n in lists if n.unscalable or n.containers]):
        return
    theirs, unseen = await _copies_of(member, local)
    for obj, listed in lists:
        part = GuardObject.of(ADMISSION_POLICIES, obj)
        if unseen:
            # A copy that is ours proves its own name stale, but nothing about its namespace.
            ours = names_of(_our_copies(member))
            await _shorten(member, obj, listed.unscalable & ours.unscalable)
            if listed.containers & ours.containers:
                _warn(member, local, f"we cannot list {unseen} to see whether it has copies left.")
        elif part.policy in theirs:
            await _shorten(member, obj, _all(listed) - _all(names_of(theirs[part.policy])))
        else:
            parts = await find_guards(member.client, [local], [part.policy])
            await lift(member.client, parts)
            for each in parts:
                member.journal.wrote("delete", "deleted", each.key, _WHY, policy=each.policy)


async def _copies_of(member: Member, owner: str) -> tuple[dict[str, list[Present]], str | None]:
    """By policy, and the first kind or group, if any, that we could not look into."""
    catalog, found = member.cluster.catalog, dict[str, list[Present]]()
    for resource in catalog.resources():
        if not resource.syncable or table.row(resource.id).never:
            continue
        try:
            items = await labelled(member.client, resource, "", f"{marks.OWNER}={owner}")
        except ApiError as error:
            if error.code != 403:
                raise
            return {}, resource.plural
        for key, obj in items:
            if marks.is_copy(key, obj):
                policy = annotations_of(obj).get(marks.POLICY, "")
                found.setdefault(policy, []).append(Present(key, resource, False, ()))
    return found, min(catalog.broken_groups, default=None)


def _our_copies(member: Member) -> Iterator[Present]:
    for record in member.ledger:
        if record.copy and (resource := member.cluster.catalog.preferred(record.key.kind)):
            yield Present(record.key, resource, False, ())


def _all(names: Names) -> frozenset[str]:
    return names.unscalable | names.containers


async def _shorten(member: Member, obj: Obj, stale: frozenset[str]) -> None:
    if stale:
        part, params = GuardObject.of(ADMISSION_POLICIES, obj), {"fieldManager": OUR_MANAGER}
        await member.client.request("PUT", part.path, params=params, body=without_names(obj, stale))
        member.journal.wrote("update", "updated", part.key, _WHY, policy=part.policy)


def _warn(member: Member, local: str, why: str) -> None:
    member.journal.log.warning(
        f"a guard of owner {local} may still name copies that we took over: {why}"
        f" To lift it by hand: {lift_command(local)}"
    )
