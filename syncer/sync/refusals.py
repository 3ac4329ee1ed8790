"""The words for a refused policy or member: what is wrong, and what holds meanwhile."""

from collections.abc import Collection

import structlog

from syncer.inputs.snapshot import Refusal, Snapshot
from syncer.plan.states import Problem

log = structlog.get_logger()

LAST_GOOD = "The last good version stays in force."
STOPPED = "No earlier version is known, so it is not run and its copies stay as they are."
NOT_PREVIEWED = "This command leaves its copies alone; a controller may run its last good version."


def meanwhile(*, stopped: bool, preview: bool) -> str:
    if not stopped:
        return LAST_GOOD
    return NOT_PREVIEWED if preview else STOPPED


def stopped_only_on(members: Collection[str]) -> str:
    """Each shard has its own last good versions."""
    return (
        "The last good version stays in force, except where a replica never saw one. There its"
        f" copies stay as they are: {', '.join(sorted(members))}."
    )


def explained(refusal: Refusal | None, meanwhile: str) -> tuple[Problem, ...]:
    problems = refusal.problems if refusal else ()
    return tuple(Problem(p.reason, f"{p.message.removesuffix('.')}. {meanwhile}") for p in problems)


def member_refusal(snapshot: Snapshot, name: str, *, preview: bool = False) -> Problem | None:
    holds = meanwhile(stopped=name not in snapshot.members, preview=preview)
    return next(iter(explained(snapshot.refused_members.get(name), holds)), None)


def log_problems(before: Snapshot, now: Snapshot, *, preview: bool) -> None:
    """Only those that are new."""
    for name in sorted(now.policy_names):
        known = _of_policy(before, name, preview)
        for problem in _of_policy(now, name, preview):
            if problem not in known:
                log.error(problem.message, policy=name, reason=problem.reason)
    for name in now.refused_members:
        refusal = member_refusal(now, name, preview=preview)
        if refusal and refusal != member_refusal(before, name, preview=preview):
            log.error(refusal.message, member=name, reason=refusal.reason)


def _of_policy(snapshot: Snapshot, name: str, preview: bool) -> tuple[Problem, ...]:
    policy = snapshot.policies.get(name)
    holds = meanwhile(stopped=policy is None, preview=preview)
    return explained(snapshot.refused_policies.get(name), holds) + (
        policy.problems if policy else ()
    )
