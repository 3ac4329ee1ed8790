"""One shape for whatever is wrong, be it with a policy, a member or one copy."""

from collections.abc import Iterator
from dataclasses import dataclass

from syncer.api.objects import Key
from syncer.controller.preview import Preview
from syncer.plan.states import Status
from syncer.sync.refusals import member_refusal
from syncer.sync.report import report

NOTHING_SELECTED = "NothingSelected"


@dataclass(frozen=True)
class Finding:
    """What does not apply is empty."""

    reason: str
    message: str
    policy: str = ""
    member: str = ""
    object: str = ""
    state: str = ""


def about_copy(policy: str, member: str, key: Key, status: Status) -> Finding:
    return Finding(status.reason, status.message, policy, member, str(key), status.state.value)


def general_findings(preview: Preview) -> list[Finding]:
    """Those about whole policies and members."""
    return list(dict.fromkeys(_general(preview)))


def _general(preview: Preview) -> Iterator[Finding]:
    snapshot = preview.engine.snapshot
    for name in sorted(snapshot.refused_members):
        if refusal := member_refusal(snapshot, name, preview=True):
            yield Finding(refusal.reason, refusal.message, member=name)
    for name, policy in report(preview.engine, most_problems=0).items():
        yield from (Finding(each.reason, each.message, name) for each in policy.problems)
        if policy.selects_nothing and not policy.problems:
            yield Finding(NOTHING_SELECTED, policy.why_nothing, name)
        for member, share in policy.members.items():
            if share.down:
                yield Finding(share.down.reason, share.down.message, member=member)
