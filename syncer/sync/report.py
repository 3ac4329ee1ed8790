"""How things stand, as plain values: for status, metrics and the commands."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from syncer.api.objects import Key
from syncer.inputs.snapshot import MemberSetup, Refusal
from syncer.plan.states import Problem, State, Status
from syncer.sync import refusals
from syncer.sync.engine import Engine
from syncer.sync.ledger import Tally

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
    # The policy is refused, and whoever holds this member has no last good version of it.
    stopped: bool = False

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
    # Those of the version in force.
    faults: tuple[Problem, ...]
    members: Mapping[str, Share]
    # Of the policy, where it comes from the host.
    uid: str = ""
    refusal: Refusal | None = None
    # Whether this process has no last good version of it, and whether it only looks.
    stopped: bool = False
    preview: bool = False

    @property
    def problems(self) -> tuple[Problem, ...]:
        stopped_on = [name for name, share in self.members.items() if share.stopped]
        running = any(s.known and not (s.stopped or s.down) for s in self.members.values())
        if stopped_on and running:
            holds = refusals.stopped_only_on(stopped_on)
        else:
            stopped = not running and (self.stopped or bool(stopped_on))
            holds = refusals.meanwhile(stopped=stopped, preview=self.preview)
        return refusals.explained(self.refusal, holds) + self.faults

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
    """Of every policy, refused ones too."""
    names = sorted(engine.snapshot.policy_names)
    return {name: _policy_report(engine, name, most_problems) for name in names}


def _policy_report(engine: Engine, name: str, most_problems: int) -> PolicyReport:
    host, snapshot = engine.host, engine.snapshot
    policy, latest = snapshot.policies.get(name), snapshot.latest_policy(name)
    down = [] if host.cluster.up else [Problem("HostUnreachable", str(host.cluster.error))]
    shares = {
        member: _share(engine, setup, name, most_problems)
        for member, setup in sorted(snapshot.members.items())
    }
    return PolicyReport(
        name=name,
        generation=latest.generation,
        known=policy is None or engine.is_planned(name),
        unlisted=tuple(host.unlisted(policy)) if policy else (),
        faults=(*down, *policy.problems, *host.problems(policy)) if policy else (*down,),
        members={member: share for member, share in shares.items() if share},
        uid=latest.uid,
        refusal=snapshot.refused_policies.get(name),
        stopped=policy is None,
        preview=engine.settings.preview,
    )


def _share(engine: Engine, setup: MemberSetup, name: str, most_problems: int) -> Share | None:
    member, policy = engine.members.get(setup.name), engine.policies.get(name)
    if member is None:
        labels = setup.resource.metadata.labels
        selected = policy and policy.spec.members.matches(setup.name, labels)
        return Share(down=member_problem(engine, setup.name)) if selected else None
    tally = member.ledger.tallies.get(name)
    if tally is None and name not in member.target.policies:
        return None
    tally = tally or Tally()
    return Share(
        states=+tally.states,
        healthy=tally.health[True],
        unhealthy=tally.health[False],
        troubled=tuple(heapq.nsmallest(most_problems, tally.troubled.items(), key=_severity)),
        down=member.problem,
        unguarded=member.unguarded.get(name),
        known=member.cluster.up or member.problem is not None,
        busy=bool(tally.queued) or any(status.transient for status in tally.troubled.values()),
        stopped=policy is None,
    )


def _severity(entry: tuple[Key, Status]) -> tuple[int, Key]:
    return _WORST_FIRST.index(entry[1].state), entry[0]
