"""The members that run: starts, replaces and stops them, and keeps one cluster from being two."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

import structlog

from syncer.api.objects import Key
from syncer.inputs.snapshot import MemberSetup
from syncer.kube.cluster import Identity
from syncer.kube.tasks import Background
from syncer.plan.deletion import Deletion
from syncer.plan.selection import Selector, Target
from syncer.plan.states import Problem
from syncer.sync import identity
from syncer.sync.history import History
from syncer.sync.member import Fleet, Member

log = structlog.get_logger()


class Roster:
    def __init__(self, fleet: Fleet, tasks: Background) -> None:
        # A setup with no usable credentials has no Member.
        self.members: dict[str, Member] = {}
        self._fleet = fleet
        self._tasks = tasks
        self._running: dict[str, asyncio.Task[None]] = {}
        self._histories: dict[str, History] = {}

    def configure(
        self, before: Mapping[str, MemberSetup], now: Mapping[str, MemberSetup], selector: Selector
    ) -> set[str]:
        """Returns the policies whose copies this may change."""
        self._histories = {name: self._histories.get(name) or History() for name in now}
        for name in list(self.members):
            kept = now.get(name)
            if not kept or kept.credentials is not before[name].credentials:
                (member := self.members.pop(name)).stop()
                member.place.history.unattended.update(record.key for record in member.ledger)
        changed: set[str] = set()
        for name, setup in now.items():
            target = selector.target(name, setup.resource.metadata.labels)
            changed |= self._set_up(setup, before.get(name), target)
        return changed

    def note_for_unattended(self, key: Key, deletion: Deletion) -> None:
        for history in self._histories.values():
            if key in history.unattended:
                history.note(key, deletion)

    def refuse_duplicates(self, member: Member, found: Identity) -> None:
        # One that is finishing its last writes must not push out its successor.
        leaving = self.members.get(member.name) is not member
        for other in self.members.values():
            known = other.cluster.identity
            refused = isinstance(other.cluster.error, identity.Refused)
            if other.name != member.name and known and not refused and known.same_cluster(found):
                # To a member that no policy selects, every copy would look unwanted.
                if leaving or other.target.policies or not member.target.policies:
                    raise identity.duplicate(member.name, other.name)
                other.cluster.drop(identity.duplicate(other.name, member.name))

    async def drain(self) -> None:
        for member in self.members.values():
            member.stop()
        if self._running:
            await asyncio.wait(self._running.values())

    async def drained(self, name: str) -> None:
        if running := self._running.get(name):
            await asyncio.wait([running])

    def _set_up(self, setup: MemberSetup, before: MemberSetup | None, target: Target) -> set[str]:
        name, resource = setup.name, setup.resource
        if isinstance(setup.credentials, Problem):
            if not before or before.credentials != setup.credentials:
                log.error(setup.credentials.message, member=name, reason=setup.credentials.reason)
            return set()
        member = self.members.get(name)
        if member is None:
            member = Member(self._fleet, resource, setup.credentials, target, self._histories[name])
            member.place.history.unattended.clear()
            self.members[name] = member
            run = self._run(member, after=self._running.get(name))
            self._running[name] = self._tasks.create_task(run)
            return set(target.policies)
        former, was_suspended = member.target, member.resource.spec.suspend
        member.resource, member.target = resource, replace(target, catalog=former.catalog)
        if was_suspended != resource.spec.suspend:
            member.revisit()
        return set(former.policies | target.policies) if former.labels != target.labels else set()

    async def _run(self, member: Member, after: asyncio.Task[None] | None) -> None:
        if after:
            await asyncio.wait([after])  # Never two writers on one member.
        await member.run()
        if self._running[member.name] is asyncio.current_task():
            del self._running[member.name]
            self._fleet.metrics.forget_queue(member.name)
