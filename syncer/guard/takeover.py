"""Makes the guard of a run from flags or files let go of the copies that we took over from it.

That guard refuses scaling and namespace deletion by name, and its run may never start again. It
keeps the names of the copies that are still its own, and is lifted when it has none. Guards are
read before copies, so a name that a live run adds meanwhile is never taken for stale.
"""

import asyncio
from collections.abc import Iterator

from tenacity import RetryCallState

from syncer.api import marks
from syncer.api.builtin import ADMISSION_POLICIES
from syncer.api.objects import Obj, annotations_of
from syncer.guard.build import GuardObject, installed_names, lift_command, without_names
from syncer.guard.install import GuardInstaller, find_guards, lift, list_guards
from syncer.guard.names import Names, Present, names_of
from syncer.kube.errors import ApiError, Fenced
from syncer.kube.tasks import retrying
from syncer.plan.kinds import table
from syncer.plan.managed_fields import OUR_MANAGER
from syncer.sync.prune.scan import copies_in
from syncer.sync.views import MemberView
from syncer.sync.writer import Verb

# Takeovers come in bursts, and each scan lists every kind.
QUIET_SECONDS = 1
LONGEST_RETRY = 300
_WHY = "its copies were taken over"


async def follow_takeovers(
    member: MemberView, owner: str, installer: GuardInstaller, *, at_start: bool
) -> None:
    """Until cancelled. `at_start` finishes what an earlier process may have left undone."""
    takeovers, local = member.recorder.takeovers, owner + marks.LOCAL_SUFFIX

    async def retire() -> int:
        """Returns how many takeovers it has dealt with."""
        count = 0
        while count != takeovers.count or member.spec.suspend:
            count = takeovers.count
            await asyncio.sleep(QUIET_SECONDS)
        await member.cluster.wait_up()
        async with member.cluster.in_use():
            if installer.served and not member.spec.suspend and await installer.may_list():
                await _retire(member, local)
        return -1 if member.spec.suspend else count

    def warn_once(state: RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        if takeovers.count and state.attempt_number == 1 and not isinstance(error, Fenced):
            _warn(member, local, str(error))

    handled = -1 if at_start else 0
    while True:
        await takeovers.after(handled)
        handled = await retrying(1, LONGEST_RETRY, before_sleep=warn_once)(retire)


async def _retire(member: MemberView, local: str) -> None:
    stored = await list_guards(member.cluster.client, ADMISSION_POLICIES, [local])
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
            parts = await find_guards(member.cluster.client, [local], [part.policy])
            await lift(member.cluster.client, parts)
            for each in parts:
                member.recorder.wrote(Verb.DELETE, "deleted", each.key, _WHY, policy=each.policy)


async def _copies_of(member: MemberView, owner: str) -> tuple[dict[str, list[Present]], str | None]:
    """By policy, and the first kind or group, if any, that we could not look into."""
    cluster, found = member.cluster, dict[str, list[Present]]()
    for resource in table.copyable(cluster.catalog):
        try:
            async for key, obj in copies_in(cluster.client, resource, "", [owner]):
                policy = annotations_of(obj).get(marks.POLICY, "")
                found.setdefault(policy, []).append(Present(key, resource, False, ()))
        except ApiError as error:
            if error.code == 403:
                return {}, resource.plural
            # A removed kind has no copies. One that has only lost this version may have.
            answered = error.code == 404 and await cluster.recheck()
            if not answered or resource.id in cluster.catalog.kinds:
                raise
    return found, min(cluster.catalog.broken_groups, default=None)


def _our_copies(member: MemberView) -> Iterator[Present]:
    for state in member.copies():
        if state.copy and (resource := member.cluster.catalog.preferred(state.key.kind)):
            yield Present(state.key, resource, False, ())


def _all(names: Names) -> frozenset[str]:
    return names.unscalable | names.containers


async def _shorten(member: MemberView, obj: Obj, stale: frozenset[str]) -> None:
    if stale:
        part, params = GuardObject.of(ADMISSION_POLICIES, obj), {"fieldManager": OUR_MANAGER}
        await member.cluster.client.request(
            "PUT", part.path, params=params, body=without_names(obj, stale)
        )
        member.recorder.wrote(Verb.UPDATE, "updated", part.key, _WHY, policy=part.policy)


def _warn(member: MemberView, local: str, why: str) -> None:
    member.recorder.log.warning(
        f"a guard of owner {local} may still name copies that we took over: {why}"
        f" To lift it by hand: {lift_command(local)}"
    )
