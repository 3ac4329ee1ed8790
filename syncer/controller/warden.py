"""One member's guards: which are wanted, what they must name, and why one is not in place."""

import asyncio
import time
from collections.abc import Callable, Iterator

from syncer.controller.inputs import Inputs
from syncer.controller.mirror import POLICIES
from syncer.guard.blueprint import Endpoint, Guard, blueprint, installed_names
from syncer.guard.census import Census, Present
from syncer.guard.exempt import Exempt
from syncer.guard.keeper import Keeper
from syncer.guard.objects import GuardObject
from syncer.guard.permitted import kept_by_name
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.waiting import Background, Signal, backoff
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.states import Problem
from syncer.sync.engine import Engine
from syncer.sync.member import Member

# A ledger does not announce its changes, so while a guard is wanted we look this often.
POLL_SECONDS = 0.2
COPIES_PER_SECOND = 5000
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
        inputs: Inputs,
        ever_run: set[str],
        endpoint: Callable[[], Endpoint | None],
    ) -> None:
        self.member = member
        self.wake = Signal()
        # Notified after each pass, when `handled` is the count that `wake` had at its start.
        self.passed = Signal()
        self.handled = -1
        self._engine = engine
        self._inputs = inputs
        self._ever_run = ever_run
        self._endpoint = endpoint
        settings = engine.settings
        self._keeper = Keeper(
            member.link, settings.owner, settings.watch_seconds, self.wake, self._wrote
        )
        self._censuses: dict[str, Census] = {}
        self._user: str | None = None
        self._repairs, self._repaired_at = 0, 0.0
        self._complaint = ""

    def guarded(self) -> set[str]:
        """The policies with a guard on the member that is this run's to change."""
        from_host = self._inputs.host_policies is not None
        return {
            each.policy
            for each, _ in self._keeper.found()
            if each.policy in self._ever_run or (from_host and each.from_host)
        }

    def wanted(self) -> list[str]:
        name, labels = self.member.name, self.member.resource.metadata.labels
        return [
            policy.metadata.name
            for policy in self._inputs.policies
            if policy.spec.guard != "None" and policy.spec.members.matches(name, labels)
        ]

    async def run(self) -> None:
        member, failures = self.member, 0
        async with Background() as tasks:
            while True:
                await member.link.wait_up()
                count, stamp = self.wake.count, self._stamp()
                done = member.resource.spec.suspend or await self._pass(tasks)
                failures = 0 if done else failures + 1
                self.handled = count
                self.passed.notify()
                if self._repairs > IMMEDIATE_REPAIRS:
                    await asyncio.sleep(self._fight_pause())
                if failures:
                    await self._pause(count, backoff(failures, POLL_SECONDS, LONGEST_RETRY))
                    continue
                while self.wake.count == count:
                    await self.wake.wait(self._poll_seconds() if self._censuses else None)
                    if self._stamp() != stamp:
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
            self._censuses.pop(policy, None)
            self._clear(policy)
        done = [await self._keep(policy, tasks) for policy in wanted]
        try:
            async with self.member.link.in_use():
                if not wanted:
                    await self._keeper.survey()
                # A policy that we cannot parse has not gone.
                invalid = {name for kind, name in self._inputs.invalid if kind == POLICIES.kind}
                if unwanted := self.guarded() - invalid - {*self.wanted()}:
                    await self._keeper.remove(unwanted)
        except KubeError as error:
            if self.guarded() and str(error) != self._complaint:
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
            async with self.member.link.in_use():
                await self._keeper.watch(tasks)
                self._user = self._user or await self._keeper.whoami()
                guard = self._guard(policy, self._user)
                is_new = await self._keeper.install(name, blueprint(guard))
        except KubeError as error:
            code = error.code if isinstance(error, ApiError) else None
            # A lost race is tried again at once, and an outage has a report of its own.
            if code != 409 and self.member.link.up:
                self.report(name, "Forbidden" if code == 403 else "GuardFailed", str(error))
            return False
        if guard.rewrites and not guard.endpoint:
            self.report(name, "NoWebhook", _NO_WEBHOOK)
        elif self._clear(name) or is_new:
            self.member.journal.log.info("guarding", policy=name, guard=policy.spec.guard)
        return True

    def _guard(self, policy: Policy, user: str) -> Guard:
        name, exempt = policy.name, self.member.resource.spec.guard_exempt
        if name not in self._censuses:
            installed = (obj for each, obj in self._keeper.found() if each.policy == name)
            self._censuses[name] = Census(installed_names(installed))
        permits = kept_by_name(policy)
        complete = self._knows_every_copy(name)
        return Guard(
            owner=self._engine.settings.owner,
            policy=name,
            from_host=self._inputs.host_policies is not None,
            exempt=Exempt(user, tuple(exempt.users), tuple(exempt.groups)),
            permits=permits,
            names=self._censuses[name].take(self._copies(name), permits, complete=complete),
            rewrites=policy.spec.guard == "Rewrite",
            endpoint=self._endpoint(),
        )

    def _copies(self, policy: str) -> Iterator[Present]:
        """By what is on the member: a name that someone else's object holds is not ours."""
        catalog = self.member.link.catalog
        for record in self.member.ledger:
            copy, want = record.copy, record.want
            if copy and copy.policy == policy and (resource := catalog.preferred(record.key.kind)):
                kept = want.recipe.kept if isinstance(want, Desired) else None
                yield Present(record.key, resource, copy.suspended, kept)

    def _knows_every_copy(self, policy: str) -> bool:
        member = self.member
        tally = member.ledger.tallies.get(policy)
        busy = tally and (tally.queued or any(each.passing for each in tally.troubled.values()))
        return self._engine.is_planned(policy) and member.sweep.done and not busy

    def _stamp(self) -> tuple[object, ...]:
        planned = [self._engine.is_planned(policy) for policy in self.wanted()]
        return self.member.ledger.revision, self.member.sweep.done, planned

    def _poll_seconds(self) -> float:
        """A pass reads the whole ledger, so a large one is read less often."""
        copies = sum(tally.copies for tally in self.member.ledger.tallies.values())
        return POLL_SECONDS + copies / COPIES_PER_SECOND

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
