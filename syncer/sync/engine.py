"""Ties the host to the members: each change is decided once, then offered to every member."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import structlog

from syncer.api.objects import Key
from syncer.api.policy import ClusterSyncPolicy
from syncer.kube.link import Identity, Link
from syncer.kube.waiting import Background, Signal
from syncer.plan.planner import WAITING_FOR_HOST, Blocked, Planner, Want
from syncer.plan.policy import Policy, compile_policy
from syncer.plan.selection import Selector
from syncer.plan.states import Problem
from syncer.sync import identity
from syncer.sync.dispatch import Dispatcher
from syncer.sync.host import Host
from syncer.sync.member import Member
from syncer.sync.settings import EngineSettings, MemberSetup
from syncer.telemetry.metrics import Metrics

log = structlog.get_logger()


@asynccontextmanager
async def running_engine(
    host: Link, settings: EngineSettings, metrics: Metrics
) -> AsyncIterator["Engine"]:
    """`host` is connected, and the caller runs it. Leaving finishes the writes in flight."""
    try:
        async with Background() as tasks:
            engine = Engine(host, settings, metrics, tasks)
            try:
                yield engine
            finally:
                await engine.drain()
    finally:
        host.on_change = lambda: None


class Engine:
    def __init__(
        self, link: Link, settings: EngineSettings, metrics: Metrics, tasks: Background
    ) -> None:
        self.settings = settings
        self.metrics = metrics
        # Notified when a link or a watch on the host changes state, and when dispatch catches up.
        self.changed = Signal()
        # As last given. A setup with no usable credentials has no Member.
        self.resources: dict[str, ClusterSyncPolicy] = {}
        self.setups: dict[str, MemberSetup] = {}
        self.members: dict[str, Member] = {}
        # Raises Refused for a cluster that only the caller knows to be another member's.
        self.vet: Callable[[str, Identity], None] = lambda member, found: None
        self._tasks = tasks
        self._dispatcher = Dispatcher(self._decide, self._drained)
        self.host = Host(
            link, tasks, settings.watch_seconds, on_key=self._dispatcher.add, on_listed=self._listed
        )
        self.planner = self._planner([])
        self._catalog = link.catalog
        self._running: dict[str, asyncio.Task[None]] = {}
        self._undecided: dict[Key, None] = {}
        self._planned: set[str] = set()
        self._host_was_up = True
        link.on_change = self._host_changed
        tasks.create_task(self._dispatcher.run())

    @property
    def policies(self) -> dict[str, Policy]:
        return self.planner.selector.policies

    @property
    def revision(self) -> tuple[int, ...]:
        """Changes whenever a report may have."""
        return self.changed.count, *(member.ledger.revision for member in self.members.values())

    @property
    def idle(self) -> bool:
        """Whether every change seen on the host has been offered to the members."""
        return self._dispatcher.idle

    def configure(
        self, policies: Sequence[ClusterSyncPolicy], members: Sequence[MemberSetup]
    ) -> None:
        """Run these from now on. What is unchanged is not disturbed."""
        self.resources = {policy.metadata.name: policy for policy in policies}
        changed = self._compile()
        before, self.setups = self.setups, {setup.name: setup for setup in members}
        for name in list(self.members):
            if (
                name not in self.setups
                or self.setups[name].credentials is not before[name].credentials
            ):
                self.members.pop(name).stop()
        for name, setup in self.setups.items():
            changed |= self._set_up(setup, before.get(name))
        self._replan(changed)
        self.changed.notify()

    def is_planned(self, policy: str) -> bool:
        """Whether each member has been told of every copy that the policy wants."""
        return policy in self._planned

    def want(self, key: Key, member: Member) -> Want:
        self.host.asking = key
        try:
            want = self.planner.want(key, member.target, member.catalog)
        finally:
            self.host.asking = None
        if isinstance(want, Blocked) and want.status.reason == WAITING_FOR_HOST:
            self._undecided[key] = None
        return want

    def admit(self, member: Member, found: Identity) -> None:
        assert self.host.link.identity is not None
        identity.check_member(member.name, member.link.identity, found, self.host.link.identity)
        self.vet(member.name, found)
        for other in self.members.values():
            known = other.link.identity
            refused = isinstance(other.link.error, identity.Refused)
            if other is not member and known and not refused and known.same_cluster(found):
                # To a member that no policy selects, every copy would look unwanted.
                if other.target.policies or not member.target.policies:
                    raise identity.duplicate(member.name, other.name)
                other.link.drop(identity.duplicate(other.name, member.name))
        if found.uid is None and member.link.identity is None:
            member.journal.log.warning(
                "cannot read namespace kube-system, so only its address tells this member from"
                " the host and the others. Grant get on that namespace for a sure check."
            )

    async def drain(self) -> None:
        for member in self.members.values():
            member.stop()
        if self._running:
            await asyncio.wait(self._running.values())

    async def drained(self, member: str) -> None:
        """Once a member that is no longer configured has finished its writes in flight."""
        if running := self._running.get(member):
            await asyncio.wait([running])

    def _planner(self, policies: Sequence[Policy]) -> Planner:
        selector = Selector(policies, self.host, self.settings.system_namespace)
        return Planner(selector, self.host.link.catalog, self.settings.owner)

    def _compile(self) -> set[str]:
        """The names of the policies that are new, gone or different."""
        before, self._catalog = self.policies, self.host.link.catalog
        compiled = [compile_policy(each, self._catalog) for each in self.resources.values()]
        # Keeping an unchanged policy's object makes comparing its copies' wants cheap.
        self.planner = self._planner(
            [before[p.name] if before.get(p.name) == p else p for p in compiled]
        )
        now = self.policies
        return {name for name in {*before, *now} if before.get(name) is not now.get(name)}

    def _set_up(self, setup: MemberSetup, before: MemberSetup | None) -> set[str]:
        """The policies whose copies this may change."""
        name, resource = setup.name, setup.resource
        if isinstance(setup.credentials, Problem):
            if not before or before.credentials != setup.credentials:
                log.error(setup.credentials.message, member=name, reason=setup.credentials.reason)
            return set()
        target = self.planner.selector.target(name, resource.metadata.labels)
        member = self.members.get(name)
        if member is None:
            member = self.members[name] = Member(self, resource, setup.credentials, target)
            run = self._run_member(member, after=self._running.get(name))
            self._running[name] = self._tasks.create_task(run)
            return set(target.policies)
        former, was_suspended = member.target, member.resource.spec.suspend
        member.resource, member.target = resource, target
        if was_suspended != resource.spec.suspend:
            member.revisit()
        return set(former.policies | target.policies) if former.labels != target.labels else set()

    async def _run_member(self, member: Member, after: asyncio.Task[None] | None) -> None:
        if after:
            await asyncio.wait([after])  # Never two writers on one member.
        await member.run()
        if self._running[member.name] is asyncio.current_task():
            del self._running[member.name]
            self.metrics.forget_queue(member.name)

    def _replan(self, policies: set[str]) -> None:
        if not policies:
            return
        self._planned -= policies
        self.host.watch_for(self.policies.values())
        candidates = self.planner.selector.candidates
        self._dispatcher.add_all(
            key for key in self.host.all_keys() if any(p.name in policies for p in candidates(key))
        )
        for member in self.members.values():
            member.replan(policies, self._dispatcher.add)
        self._listed()

    def _decide(self, key: Key, live: bool) -> int:
        self._undecided.pop(key, None)
        self.host.forget_inputs(key)
        selectable = bool(self.planner.selector.candidates(key))
        decisions = 0
        for member in self.members.values():
            if selectable or member.ledger.get(key):
                member.offer(key, self.want(key, member), live=live)
                decisions += 1
        return decisions

    def _listed(self) -> None:
        self._dispatcher.add_all(list(self._undecided))
        self._dispatcher.wake()

    def _drained(self) -> None:
        for name in self.policies.keys() - self._planned:
            if self.host.has_listed(self.policies[name]):
                self._planned.add(name)
                self.host.warn_of_left_out(self.policies[name])
        self.changed.notify()

    def _host_changed(self) -> None:
        link = self.host.link
        if link.up != self._host_was_up:
            self._host_was_up = link.up
            if link.up:
                log.info("host: connected again")
            else:
                log.error(f"{link.error} Until then we repair from the cache and remove nothing.")
        if link.catalog != self._catalog:
            former = self._catalog
            kinds = {*former.kinds, *link.catalog.kinds}
            kinds = {k for k in kinds if former.kinds.get(k) != link.catalog.kinds.get(k)}
            changed = self._compile()
            self._replan(
                changed | {n for n, p in self.policies.items() if kinds & p.watches.keys()}
            )
            for member in self.members.values():
                self._dispatcher.add_all(r.key for k in kinds for r in member.ledger.of_kind(k))
            self._listed()
        self.changed.notify()
