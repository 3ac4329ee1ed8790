"""What the status of each of our resources should say. Pure: reports in, status out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from syncer.api import status as api
from syncer.api.objects import Obj, dig
from syncer.plan.states import Problem, State
from syncer.sync import refusals
from syncer.sync.report import FIRST_FEW, PolicyReport, Share
from syncer.telemetry.text import printable, shorten

MOST_REPORTS = 50
# With the two limits above, a status stays far below what etcd takes.
LONGEST_MESSAGE = 700
STOPPED_HERE = Problem("InvalidPolicy", f"the policy is invalid. {refusals.STOPPED}")


@dataclass(frozen=True)
class Verdict:
    """A condition, before it has a time. A `value` of None is Unknown."""

    type: str
    value: bool | None
    reason: str
    message: str = ""


def policy_status(report: PolicyReport, *, slow: bool) -> tuple[Obj, list[Verdict]]:
    """`slow` says that the host has been listing for longer than a healthy one takes."""
    problems = list(report.problems)
    if slow and report.unlisted:
        kinds = ", ".join(report.unlisted)
        advice = "Check their conversion webhooks and aggregated APIs."
        problems.append(Problem("SlowList", f"the host has not listed {kinds} yet. {advice}"))
    shares = report.members
    worst = _worst(shares)
    status = api.PolicyStatus(
        summary=api.PolicySummary(members=len(shares), **counts(shares.values())),
        problems=[_problem(problem) for problem in problems[:FIRST_FEW]],
        members=[
            api.MemberEntry(name=name, problems=_problems(shares[name]), **counts([shares[name]]))
            for name in worst
        ],
    )
    faults = problems + [fault for name in worst if (fault := _fault(name, shares[name]))]
    return status.model_dump(), _policy_verdicts(report, faults)


def member_status(
    name: str,
    reports: Mapping[str, PolicyReport],
    *,
    up: bool,
    down: Problem | None,
    refusal: Problem | None = None,
) -> tuple[Obj, list[Verdict]]:
    """With a `refusal`, all else is about the last good version of the member."""
    shares = {p.name: p.members[name] for p in reports.values() if name in p.members}
    worst = set(_worst(shares))
    status = api.MemberStatus(
        summary=api.Counts(**counts(shares.values())),
        policies=[
            api.PolicyEntry(
                name=policy,
                uid=reports[policy].uid,
                observed_generation=reports[policy].generation,
                known=reports[policy].known and share.known,
                problems=_for_leader(share)[: FIRST_FEW if policy in worst else 1],
                **counts([share]),
            )
            for policy, share in shares.items()
        ],
    )
    if problem := refusal or down:
        ready = Verdict("Ready", False, problem.reason, problem.message)
    else:
        ready = Verdict("Ready", up or None, "Connected" if up else "Connecting")
    faults = [f for f in (down, refusal, *(_fault(name, s) for s in shares.values())) if f]
    verdicts = [
        ready,
        _progressing(shares.values(), known=True),
        _degraded(faults),
    ]
    return status.model_dump(), verdicts


def stopped_member_status(problem: Problem) -> tuple[Obj, list[Verdict]]:
    return {}, [
        Verdict("Ready", False, problem.reason, problem.message),
        Verdict("Progressing", False, problem.reason),
        _degraded([problem]),
    ]


def with_conditions(
    status: Obj, verdicts: Sequence[Verdict], generation: int, stored: Obj, now: str
) -> Obj:
    """A condition keeps its time for as long as its value stands."""
    since = {
        (c["type"], c["status"]): c["lastTransitionTime"] for c in stored.get("conditions", ())
    }
    conditions = []
    for verdict in verdicts:
        value = "Unknown" if verdict.value is None else str(verdict.value)
        conditions.append(
            {
                "type": verdict.type,
                "status": value,
                "reason": verdict.reason,
                "message": _text(verdict.message),
                "observedGeneration": generation,
                "lastTransitionTime": since.get((verdict.type, value), now),
            }
        )
    return status | {"observedGeneration": generation, "conditions": conditions}


def same_facts(one: object, other: object) -> bool:
    """Whether two statuses are equal but for their messages."""
    if isinstance(one, dict) and isinstance(other, dict):
        names = (one.keys() | other.keys()) - {"message"}
        return all(same_facts(one.get(name), other.get(name)) for name in names)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_facts, one, other))
    return one == other


def same_members(one: Obj, other: Obj) -> bool:
    """Whether two statuses are about the same members, as far as they tell."""

    def members(status: Obj) -> object:
        count = dig(status, "summary", "members")
        names = {member["name"] for member in status.get("members", ())}
        return names if len(names) == count else count

    return members(one) == members(other)


def counts(shares: Iterable[Share]) -> dict[str, int]:
    shares = list(shares)
    by_state = {state.lower(): sum(share.states[state] for share in shares) for state in State}
    return by_state | {
        "copies": sum(by_state.values()),
        "healthy": sum(share.healthy for share in shares),
        "unhealthy": sum(share.unhealthy for share in shares),
    }


def _policy_verdicts(report: PolicyReport, faults: list[Problem]) -> list[Verdict]:
    shares, total = report.members.values(), counts(report.members.values())
    known = report.known and all(share.known for share in shares)
    in_sync = f"{total['synced'] + total['suspended']} of {total['copies']} copies are in sync."
    blocking = [fault for fault in faults if fault.reason != "Unguarded"]
    if report.ready:
        paused = total["suspended"] == total["copies"]
        ready = Verdict("Ready", True, "Suspended" if paused else "Synced", in_sync)
    elif blocking:
        ready = Verdict("Ready", False, blocking[0].reason, blocking[0].message)
    elif not known:
        ready = Verdict("Ready", None, "Listing", "The host and the members are being read.")
    elif report.selects_nothing:
        ready = Verdict("Ready", False, "NothingSelected", report.why_nothing)
    else:
        ready = Verdict("Ready", False, "Syncing", in_sync)
    if total["unhealthy"]:
        down = f"{total['unhealthy']} of {total['unhealthy'] + total['healthy']} are not up."
        healthy = Verdict("Healthy", False, "WorkloadsNotUp", down)
    elif report.ready:
        healthy = Verdict("Healthy", True, "WorkloadsUp" if total["healthy"] else "NoWorkloads")
    else:
        healthy = Verdict("Healthy", None, "NotInSync", "Known once every copy is in sync.")
    return [ready, _progressing(shares, known=known), _degraded(faults), healthy]


def _progressing(shares: Iterable[Share], *, known: bool) -> Verdict:
    busy = not known or any(share.busy and not share.down for share in shares)
    return Verdict("Progressing", busy, "Syncing" if busy else "Settled")


def _degraded(faults: Sequence[Problem]) -> Verdict:
    if faults:
        return Verdict("Degraded", True, faults[0].reason, faults[0].message)
    return Verdict("Degraded", False, "AsExpected")


def _fault(member: str, share: Share) -> Problem | None:
    if share.down:
        return share.down
    for key, status in share.troubled:
        if status.state is not State.PENDING or status.stuck:
            return Problem(status.reason, f"{key} on {member} is {status.state}: {status.message}")
    return share.unguarded and Problem("Unguarded", share.unguarded.message)


def _worst(shares: Mapping[str, Share]) -> list[str]:
    return sorted(shares, key=lambda name: (_badness(shares[name]), name))[:MOST_REPORTS]


def _badness(share: Share) -> tuple[bool, int, bool, int]:
    """Sorts the worst first."""
    amiss = sum(count for state, count in share.states.items() if not state.good)
    return not share.down, -amiss, not share.unguarded, -share.unhealthy


def _problems(share: Share) -> list[api.StoredProblem]:
    general = [_problem(problem) for problem in (share.down, share.unguarded) if problem]
    copies = [
        api.StoredProblem(
            object=_text(str(key)),
            state=status.state.value,
            reason=status.reason,
            message=_text(status.message),
        )
        for key, status in share.troubled
    ]
    return (general + copies)[:FIRST_FEW]


def _for_leader(share: Share) -> list[api.StoredProblem]:
    return [_problem(STOPPED_HERE), *_problems(share)] if share.stopped else _problems(share)


def _problem(problem: Problem) -> api.StoredProblem:
    return api.StoredProblem(reason=problem.reason, message=_text(problem.message))


def _text(message: str) -> str:
    return shorten(printable(message), LONGEST_MESSAGE)
