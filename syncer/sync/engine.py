"""Ties the host to the members: each change is decided once, then offered to every member."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import structlog

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.inputs.snapshot import MemberSetup, Snapshot
from syncer.kube.cluster import Cluster, Identity
from syncer.kube.tasks import Background, Signal
from syncer.kube.watchset import EVERYWHERE
from syncer.plan.deletion import Deletion
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import Blocked, Intent, Planner, shared_version
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.selection import Selector
from syncer.plan.source import Source
from syncer.plan.states import State, Status
from syncer.sync import identity
from syncer.sync.dispatch import Dispatcher
from syncer.sync.host import Host
from syncer.sync.ledger import Record
from syncer.sync.lookups import Lookups
from syncer.sync.member import Member
from syncer.sync.outcome import Outcome
from syncer.sync.refusals import log_problems
from syncer.sync.roster import Roster
from syncer.sync.settings import EngineSettings
from syncer.sync.stopped import StoppedPolicies
from syncer.telemetry.metrics import Metrics

log = structlog.get_logger()

_CRASHED = Status(
    State.FAILED, "InternalError", "syncer itself failed on it. Please report it, with the log."
)


@asynccontextmanager
async def running_engine(
    host: Cluster, latest: Callable[[], Snapshot], settings: EngineSettings, metrics: Metrics
) -> AsyncIterator["Engine"]:
    """`host` is connected, and the caller runs it. Leaving finishes the writes in flight."""
    try:
        async with Background() as tasks:
            engine = Engine(host, latest, settings, metrics, tasks)
            try:
                engine.refresh()
                yield engine
            finally:
                await engine.drain()
    finally:
        host.on_change = lambda: None


class Engine:
    def __init__(
        self,
        cluster: Cluster,
        latest: Callable[[], Snapshot],
        settings: EngineSettings,
        metrics: Metrics,
        tasks: Background,
    ) -> None:
        """`latest` gives what is to be run, compiled against the link's present catalog."""
        self.settings = settings
        self.metrics = metrics
        # Notified when a link or a watch on the host changes state, and when dispatch catches up.
        self.changed = Signal()
        self.snapshot = Snapshot(cluster.catalog)
        self._latest = latest
        # Raises Refused for a cluster that only the caller knows to be another member's.
        self.vet: Callable[[str, Identity], None] = lambda member, found: None
        # Each reaches the members together with the answer that follows from it.
        self._deletions: dict[Key, Deletion] = {}
        self.host = Host(
            cluster,
            tasks,
            settings.watch_seconds,
            on_source=self._source_changed,
            on_deletion=self._deletions.__setitem__,
            on_watch=self._watch_changed,
        )
        self._lookups = Lookups(self.host)
        self._roster = Roster(self, tasks)
        self._dispatcher = Dispatcher(self._decide, self._caught_up)
        self.planner, self._stopped = self._planner(), self._stopped_policies()
        self._planned: set[str] = set()
        # Why the host is down, as last logged.
        self._host_trouble: str | None = None
        cluster.on_change = self._host_changed
        tasks.create_task(self._dispatcher.run())
        tasks.create_task(self._drop_unneeded_watches())

    @property
    def policies(self) -> Mapping[str, Policy]:
        """Those of the snapshot, best first."""
        return self.planner.selector.policies

    @property
    def setups(self) -> Mapping[str, MemberSetup]:
        return self.snapshot.members

    @property
    def members(self) -> dict[str, Member]:
        """Those of `setups` that have usable credentials."""
        return self._roster.members

    @property
    def revision(self) -> tuple[int, ...]:
        """Changes whenever a report may have."""
        return self.changed.count, *(member.ledger.revision for member in self.members.values())

    @property
    def idle(self) -> bool:
        """Whether every change seen on the host has been decided and offered to the members."""
        return self._dispatcher.idle and not any(self._lookups.awaiting_lists())

    def refresh(self) -> None:
        """Run the latest snapshot from now on. What is unchanged is not disturbed."""
        before, now, former = self.snapshot, self._latest(), self.planner.selector
        self.snapshot = now
        self.planner, self._stopped = self._planner(), self._stopped_policies()
        log_problems(before, now, preview=self.settings.preview)
        kinds, changed = now.kinds_changed_since(before), now.policies_changed_since(before)
        changed |= {name for name, policy in now.policies.items() if kinds & policy.watches.keys()}
        changed |= self._roster.configure(before.members, now.members, self.planner.selector)
        self._replan(changed, former)
        if before.catalog != now.catalog:
            self._kinds_changed(kinds)
        if before.stopped_policies != now.stopped_policies:
            self._stopped_changed()
        self.changed.notify()

    def is_planned(self, policy: str) -> bool:
        """Whether each member has been told of every copy that the policy wants."""
        return policy in self._planned

    def want(self, key: Key, member: Member) -> Intent:
        self._lookups.asking = key
        try:
            want = self.planner.want(key, member.target)
            return want if isinstance(want, Skip) else self.frozen(member.ledger.get(key)) or want
        except Exception:
            # One odd object must not take down the copies of all the others.
            member.journal.crashed(key)
            names = (policy.name for policy in self.planner.selector.candidates(key))
            return Blocked(_CRASHED, next((n for n in names if n in member.target.policies), None))
        finally:
            self._lookups.asking = None

    def frozen(self, record: Record | None) -> Blocked | None:
        return self._stopped.freezes(record)

    async def withheld(self, member: Member, record: Record, want: Desired) -> Outcome | None:
        return await self._stopped.withholds(member, record, want)

    def kinds_changed(self, kinds: set[str]) -> None:
        """On a member. Whether it makes a child depends on whether it serves the parent."""
        self._dispatcher.add_all(self._lookups.catalog_changed(kinds))

    def admit(self, member: Member, found: Identity) -> None:
        assert self.host.cluster.identity is not None
        identity.check_member(
            member.name, member.cluster.identity, found, self.host.cluster.identity
        )
        self.vet(member.name, found)
        self._roster.refuse_duplicates(member, found)
        if found.uid is None and member.cluster.identity is None:
            member.journal.log.warning(
                "cannot read namespace kube-system, so only its address tells this member from"
                " the host and the others. Grant get on that namespace for a sure check."
            )

    async def drain(self) -> None:
        await self._roster.drain()

    async def drained(self, member: str) -> None:
        """Once a member that is no longer configured has finished its writes in flight."""
        await self._roster.drained(member)

    def _planner(self) -> Planner:
        policies = list(self.snapshot.policies.values())
        selector = Selector(policies, self._lookups, self.settings.system_namespace)
        return Planner(selector, self.snapshot.catalog, self.settings.owner)

    def _stopped_policies(self) -> StoppedPolicies:
        return StoppedPolicies(self.snapshot.stopped_policies, self._lookups, self.members.values())

    def _replan(self, policies: set[str], former: Selector) -> None:
        if not policies:
            return
        self._planned -= policies
        selectors = former, self.planner.selector
        touched = (
            key
            for key in self.host.all_keys()
            if any(p.name in policies for each in selectors for p in each.candidates(key))
        )
        # Selecting an owner or an autoscaler changes what other policies want too.
        self._dispatcher.add_all(self._lookups.affected_by(touched))
        self.host.watch_for(self.policies.values(), self._needs)
        for member in self.members.values():
            member.replan(policies, self._dispatcher.add)
        self._dispatcher.wake()

    def _needs(self, resource: Resource) -> set[str]:
        """The namespaces of a kind in which some decision reads this version."""
        kind, catalog = resource.id, self.snapshot.catalog
        preferred = resource == catalog.preferred(kind)
        needed = self._lookups.namespaces_read(kind) if preferred else set()
        for member in self.members.values():
            shared = shared_version(kind, catalog, member.catalog or catalog)
            if preferred or (shared and shared.version == resource.version):
                needed.update(record.key.namespace for record in member.ledger.of_kind(kind))
        return {EVERYWHERE} if needed and not resource.namespaced else needed

    async def _drop_unneeded_watches(self) -> None:
        while True:
            await asyncio.sleep(self.settings.watch_seconds)
            if self.idle:
                self.host.watch_for(self.policies.values(), self._needs)

    def _decide(self, key: Key, live: bool) -> int:
        self._lookups.forget(key)
        selectable = bool(self.planner.selector.candidates(key))
        decisions, deletion = 0, self._deletions.pop(key, None)
        if deletion:
            self._roster.note_for_unattended(key, deletion)
        for member in self.members.values():
            if selectable or member.ledger.get(key):
                member.offer(key, self.want(key, member), live=live, deletion=deletion)
                decisions += 1
        return decisions

    def _caught_up(self) -> None:
        for name in self.policies.keys() - self._planned:
            policy, candidates = self.policies[name], self.planner.selector.candidates
            undecided = (p for key in self._lookups.awaiting_lists() for p in candidates(key))
            if not self.host.unlisted(policy) and all(each is not policy for each in undecided):
                self._planned.add(name)
                self.host.warn_of_left_out(policy)
        self.changed.notify()

    def _source_changed(
        self, key: Key, before: Source | None, after: Source | None, live: bool
    ) -> None:
        for affected in self._lookups.source_changed(key, before, after):
            self._dispatcher.add(affected, live)
        if live and table.row(key.kind).defines_kinds:
            self.host.cluster.expect_new_kinds()

    def _watch_changed(self, kind: str) -> None:
        self._dispatcher.add_all(self._lookups.watch_changed(kind))
        self._dispatcher.wake()
        for name, policy in self.policies.items():
            # Before that, the kinds are gathered into one warning.
            if name in self._planned and kind in policy.watches:
                self.host.warn_of_left_out(policy)

    def _host_changed(self) -> None:
        cluster = self.host.cluster
        trouble = None if cluster.up else getattr(cluster.error, "reason", "Unreachable")
        if trouble != self._host_trouble:
            self._host_trouble = trouble
            if cluster.up:
                log.info("host: connected again")
            else:
                log.error(
                    f"{cluster.error} Until then we repair from the cache and remove nothing."
                )
        if cluster.catalog != self.snapshot.catalog:
            self.refresh()
        self.changed.notify()

    def _stopped_changed(self) -> None:
        """Any copy may have been kept, or withheld, for a stopped policy's sake."""
        for member in self.members.values():
            for record in member.ledger:
                if not record.status.state.good:
                    # At once: no worker may write what was withheld for a policy that is back.
                    member.offer(record.key, self.want(record.key, member), live=False)
                self._dispatcher.add(record.key, live=False)
            member.revisit()

    def _kinds_changed(self, kinds: set[str]) -> None:
        self._dispatcher.add_all(self._lookups.catalog_changed(kinds))
        for member in self.members.values():
            self._dispatcher.add_all(r.key for k in kinds for r in member.ledger.of_kind(k))
