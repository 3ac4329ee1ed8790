"""A snapshot of how things stand, as plain values: for status, metrics and the commands."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from syncer.api.objects import Key
from syncer.plan.policy import Policy
from syncer.plan.states import Problem, State, Status
from syncer.sync.engine import Engine
from syncer.sync.ledger import Tally
from syncer.sync.settings import MemberSetup

FIRST_FEW = 5
_WORST_FIRST = (
    State.FAILED,
    State.CONFLICT,
    State.CONTESTED,
    State.HELD,
    State.DRIFTED,
    State.PENDING,
)


@dataclass(frozen=True)
class Share:
    """One policy's copies on one member."""

    states: Counter[State] = field(default_factory=Counter)
    healthy: int = 0
    unhealthy: int = 0
    # The worst first.
    troubled: tuple[tuple[Key, Status], ...] = ()
    # Why the member is down. The counts are then the last that we knew.
    down: Problem | None = None
    unguarded: Problem | None = None
    # False until the member's first connection has succeeded or failed.
    known: bool = True
    # Some copy is queued, or in a state that may mend with no help.
    busy: bool = False

    @property
    def in_sync(self) -> bool:
        return self.known and not self.down and all(state.good for state in +self.states)


@dataclass(frozen=True)
class PolicyReport:
    name: str
    generation: int
    # False while the host is still listing `unlisted`, or the policy's keys are being decided.
    known: bool
    unlisted: tuple[str, ...]
    problems: tuple[Problem, ...]
    members: Mapping[str, Share]
    # Of the policy, where it comes from the host.
    uid: str = ""

    @property
    def states(self) -> Counter[State]:
        return sum((share.states for share in self.members.values()), Counter())

    @property
    def selects_nothing(self) -> bool:
        shares = self.members.values()
        return self.known and not any(share.states or share.down for share in shares)

    @property
    def why_nothing(self) -> str:
        if not self.members:
            return "No member matches its members: check their names and labels."
        return (
            "No object on the host matches it, or each is skipped or taken by another policy."
            " `syncer explain KIND/NAME` tells which."
        )

    @property
    def ready(self) -> bool:
        in_order = self.known and not self.problems and not self.selects_nothing
        return in_order and all(share.in_sync for share in self.members.values())


def member_problem(engine: Engine, name: str) -> Problem | None:
    credentials = engine.setups[name].credentials
    return credentials if isinstance(credentials, Problem) else engine.members[name].problem


def report(engine: Engine, most_problems: int = FIRST_FEW) -> dict[str, PolicyReport]:
    return {
        name: _policy_report(engine, policy, most_problems)
        for name, policy in sorted(engine.policies.items())
    }


def _policy_report(engine: Engine, policy: Policy, most_problems: int) -> PolicyReport:
    host = engine.host
    down = [] if host.link.up else [Problem("HostUnreachable", str(host.link.error))]
    shares = {
        name: _share(engine, setup, policy, most_problems)
        for name, setup in sorted(engine.setups.items())
    }
    return PolicyReport(
        name=policy.name,
        generation=engine.resources[policy.name].metadata.generation,
        known=engine.is_planned(policy.name),
        unlisted=tuple(host.unlisted(policy)),
        problems=(*down, *policy.problems, *host.problems(policy)),
        members={name: share for name, share in shares.items() if share},
        uid=engine.resources[policy.name].metadata.uid,
    )


def _share(engine: Engine, setup: MemberSetup, policy: Policy, most_problems: int) -> Share | None:
    member = engine.members.get(setup.name)
    if member is None:
        selected = policy.spec.members.matches(setup.name, setup.resource.metadata.labels)
        return Share(down=member_problem(engine, setup.name)) if selected else None
    tally = member.ledger.tallies.get(policy.name)
    if tally is None and policy.name not in member.target.policies:
        return None
    tally = tally or Tally()
    return Share(
        states=+tally.states,
        healthy=tally.health[True],
        unhealthy=tally.health[False],
        troubled=tuple(heapq.nsmallest(most_problems, tally.troubled.items(), key=_severity)),
        down=member.problem,
        unguarded=member.unguarded.get(policy.name),
        known=member.link.up or member.problem is not None,
        busy=bool(tally.queued) or any(status.passing for status in tally.troubled.values()),
    )


def _severity(entry: tuple[Key, Status]) -> tuple[int, Key]:
    return _WORST_FIRST.index(entry[1].state), entry[0]
