"""One member's guards: which are wanted, what they must name, and why one is not in place.

The ledger tells us of each record, and we wake only when that changes a name that a guard lists.
"""

import asyncio
import time
from collections.abc import Callable

from syncer.api.catalog import Catalog
from syncer.controller.succession import succeed
from syncer.guard.blueprint import Blueprint, Endpoint, Guard, blueprint, installed_names
from syncer.guard.census import Census, Names, Present
from syncer.guard.exempt import Exempt
from syncer.guard.keeper import Keeper
from syncer.guard.objects import GuardObject
from syncer.guard.permitted import kept_by_name
from syncer.kube.errors import ApiError, Fenced, KubeError
from syncer.kube.tasks import Background, Signal, backoff
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.states import Problem
from syncer.sync.engine import Engine
from syncer.sync.ledger import Record
from syncer.sync.member import Member

POLL_SECONDS = 0.2
# A member compiles a guard anew with each write, so a long list is written less often.
NAMES_PER_SECOND = 5000
LONGEST_RETRY = 20
# Repairs beyond these, with no quiet minute between, are a fight: we slow down.
IMMEDIATE_REPAIRS = 20
_NOT_SERVED = (
    "the member does not serve ValidatingAdmissionPolicy v1. It needs Kubernetes 1.30 or later,"
    " with admissionregistration.k8s.io/v1 turned on."
)
_NO_WEBHOOK = (
    "Rewrite needs a webhook, and this run serves none, so only deletes and scaling are refused."
    " Give --webhook-bind-address and --webhook-url (in the chart, webhook.enabled)."
)


class Warden:
    def __init__(
        self,
        member: Member,
        engine: Engine,
        ever_run: set[str],
        endpoint: Callable[[], Endpoint | None],
        *,
        from_host: bool,
    ) -> None:
        self.member = member
        self.wake = Signal()
        # Notified after each pass, when `handled` is the count that `wake` had at its start.
        self.passed = Signal()
        self.handled = -1
        self._engine = engine
        self._from_host = from_host
        self._ever_run = ever_run
        self._endpoint = endpoint
        settings = engine.settings
        self._keeper = Keeper(
            member.cluster, settings.owner, settings.watch_seconds, self.wake, self._wrote
        )
        self._censuses: dict[str, Census] = {}
        self._catalogs: dict[str, Catalog] = {}
        self._blueprints: dict[str, tuple[Guard, Blueprint]] = {}
        self._names_drawn = 0
        self._user: str | None = None
        self._repairs, self._repaired_at = 0, 0.0
        self._complaint = ""

    def guarded(self) -> set[str]:
        """The policies with a guard on the member that is this run's to change."""
        return {
            each.policy
            for each, _ in self._keeper.found()
            if each.policy in self._ever_run or (self._from_host and each.from_host)
        }

    def wanted(self) -> list[str]:
        policies, selecting = self._engine.policies, self.member.target.policies
        return [n for n, each in policies.items() if n in selecting and each.spec.guard != "None"]

    async def run(self) -> None:
        member, failures = self.member, 0
        member.ledger.on_note = self._count
        async with Background() as tasks:
            owner = self._engine.settings.owner
            tasks.create_task(succeed(member, owner, self._keeper, look_first=self._from_host))
            while True:
                await member.cluster.wait_up()
                count, self._names_drawn = self.wake.count, 0
                done = member.resource.spec.suspend or await self._pass(tasks)
                failures = 0 if done else failures + 1
                self.handled = count
                self.passed.notify()
                await asyncio.sleep(self._names_drawn / NAMES_PER_SECOND)
                if self._repairs > IMMEDIATE_REPAIRS:
                    await asyncio.sleep(self._fight_pause())
                if failures:
                    await self._pause(count, backoff(failures, POLL_SECONDS, LONGEST_RETRY))
                    continue
                while self.wake.count == count:
                    # Nothing announces that the last copy is known.
                    waiting = [name for name, each in self._censuses.items() if each.provisional]
                    waiting = [] if member.resource.spec.suspend else waiting
                    await self.wake.wait(POLL_SECONDS if waiting else None)
                    if any(map(self._knows_every_copy, waiting)):
                        break

    def report(self, policy: str, reason: str, why: str) -> None:
        member = self.member
        why = why.removeprefix(f"{member.name}: ")
        problem = Problem(reason, f"{member.name}: policy {policy} is unguarded: {why}")
        before, member.unguarded[policy] = member.unguarded.get(policy), problem
        if not before or before.reason != reason:
            member.journal.log.warning(problem.message, policy=policy, reason=reason)
            member.journal.notice("Unguarded", problem.message, policy)
        if before != problem:
            self._engine.changed.notify()

    async def _pass(self, tasks: Background) -> bool:
        """False when something is worth another try."""
        wanted = self.wanted()
        for policy in {*self._censuses, *self.member.unguarded}.difference(wanted):
            for each in (self._censuses, self._catalogs, self._blueprints):
                each.pop(policy, None)
            self._clear(policy)
        done = [await self._keep(policy, tasks) for policy in wanted]
        try:
            async with self.member.cluster.in_use():
                if not wanted:
                    await self._keeper.survey()
                # We cannot tell what a stopped policy's guard should be, so it stays as it is.
                stopped = self._engine.snapshot.stopped_policies
                if unwanted := self.guarded() - stopped - {*self.wanted()}:
                    await self._keeper.remove(unwanted)
        except KubeError as error:
            if self.guarded() and str(error) != self._complaint and not isinstance(error, Fenced):
                self._complaint = str(error)
                self.member.journal.log.warning(f"cannot lift a guard yet: {error}")
            return False
        return all(done)

    async def _keep(self, name: str, tasks: Background) -> bool:
        if (policy := self._engine.policies.get(name)) is None:
            return False
        if not self._keeper.served:
            self.report(name, "NotServed", _NOT_SERVED)
            return False
        try:
            async with self.member.cluster.in_use():
                await self._keeper.watch(tasks)
                self._user = self._user or await self._keeper.whoami()
                guard = self._guard(policy, self._user)
                is_new = await self._keeper.install(name, self._blueprint(guard))
        except KubeError as error:
            code = error.code if isinstance(error, ApiError) else None
            # A lost race or a handover passes by itself, and an outage has a report of its own.
            if code != 409 and not isinstance(error, Fenced) and self.member.cluster.up:
                self.report(name, "Forbidden" if code == 403 else "GuardFailed", str(error))
            return False
        if guard.rewrites and not guard.endpoint:
            self.report(name, "NoWebhook", _NO_WEBHOOK)
        elif self._clear(name) or is_new:
            self.member.journal.log.info("guarding", policy=name, guard=policy.spec.guard)
        return True

    def _guard(self, policy: Policy, user: str) -> Guard:
        name, exempt = policy.name, self.member.resource.spec.guard_exempt
        census = self._census(policy)
        return Guard(
            owner=self._engine.settings.owner,
            policy=name,
            from_host=self._from_host,
            exempt=Exempt(user, tuple(exempt.users), tuple(exempt.groups)),
            permits=census.permits,
            names=census.names,
            rewrites=policy.spec.guard == "Rewrite",
            endpoint=self._endpoint(),
        )

    def _blueprint(self, guard: Guard) -> Blueprint:
        drawn = self._blueprints.get(guard.policy)
        if drawn is None or drawn[0] != guard:
            drawn = self._blueprints[guard.policy] = guard, blueprint(guard)
            self._names_drawn += len(guard.names.unscalable) + len(guard.names.lenient)
        return drawn[1]

    def _census(self, policy: Policy) -> Census:
        """Reads the whole ledger at first, once all is known, and when the rules change."""
        name, permits, catalog = policy.name, kept_by_name(policy), self.member.cluster.catalog
        census, complete = self._censuses.get(name), self._knows_every_copy(name)
        if census is None or census.permits != permits:
            census = self._censuses[name] = Census(self._listed(name), permits)
        elif self._catalogs[name] is catalog and not (complete and census.provisional):
            return census
        self._catalogs[name] = catalog
        for record in self.member.ledger:
            census.count(record.key, self._present(record, name))
        if complete:
            census.complete()
        return census

    def _listed(self, policy: str) -> Names:
        if census := self._censuses.get(policy):
            return census.names
        return installed_names(obj for each, obj in self._keeper.found() if each.policy == policy)

    def _count(self, record: Record) -> None:
        for policy, census in self._censuses.items():
            if census.count(record.key, self._present(record, policy)):
                self.wake.notify()

    def _present(self, record: Record, policy: str) -> Present | None:
        """By what is on the member: a name that someone else's object holds is not ours."""
        copy, want = record.copy, record.want
        if copy is None or copy.policy != policy:
            return None
        resource = self.member.cluster.catalog.preferred(record.key.kind)
        kept = want.recipe.kept if isinstance(want, Desired) else None
        return Present(record.key, resource, copy.suspended, kept) if resource else None

    def _knows_every_copy(self, policy: str) -> bool:
        member = self.member
        tally = member.ledger.tallies.get(policy)
        busy = tally and (tally.queued or any(each.transient for each in tally.troubled.values()))
        return self._engine.is_planned(policy) and member.sweep.done and not busy

    async def _pause(self, count: int, seconds: float) -> None:
        await asyncio.sleep(POLL_SECONDS)
        await self.wake.until(lambda: self.wake.count != count, seconds)

    def _fight_pause(self) -> float:
        if time.monotonic() - self._repaired_at > LONGEST_RETRY:
            return 0
        return backoff(self._repairs - IMMEDIATE_REPAIRS, POLL_SECONDS, LONGEST_RETRY)

    def _clear(self, policy: str) -> bool:
        if had := self.member.unguarded.pop(policy, None) is not None:
            self._engine.changed.notify()
        return had

    def _wrote(self, verb: str, part: GuardObject, repaired: bool) -> None:
        if repaired:
            recent = time.monotonic() - self._repaired_at < 60
            self._repairs, self._repaired_at = self._repairs * recent + 1, time.monotonic()
        what = "repaired" if repaired else f"{verb}d"
        self.member.journal.wrote(verb, what, part.key, "guard", policy=part.policy)
