"""The single checks that `syncer check` makes of a cluster. Pure: facts in, a verdict out."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from syncer.api.catalog import Catalog
from syncer.controller.survey.needs import Needs
from syncer.controller.survey.rights import Right
from syncer.inputs.snapshot import Snapshot
from syncer.plan.kinds import table
from syncer.plan.planner import shared_version
from syncer.plan.policy import Policy

OLDEST_VERSION = (1, 30)
# Further off, a fresh token or certificate can be refused as not valid yet.
LARGEST_SKEW = timedelta(seconds=30)
EXPIRY_NOTICE = timedelta(days=14)
_LISTED = 4


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "failed"]
    message: str


def version(found: str) -> Check:
    oldest = ".".join(map(str, OLDEST_VERSION))
    if not (numbers := re.match(r"v?(\d+)\.(\d+)", found)):
        return Check("version", "warning", f"unknown; syncer needs Kubernetes {oldest} or newer")
    if (int(numbers[1]), int(numbers[2])) < OLDEST_VERSION:
        return Check("version", "failed", f"{found} is too old. Upgrade to {oldest} or newer.")
    return Check("version", "ok", found)


def clock(theirs: datetime | None, sent: datetime, received: datetime) -> Check:
    if theirs is None:
        return Check("clock", "warning", "the server does not tell its time")
    if sent - LARGEST_SKEW <= theirs <= received + LARGEST_SKEW:
        return Check("clock", "ok", f"within {LARGEST_SKEW.seconds} s of this machine's")
    side = "ahead of" if theirs > sent else "behind"
    skew = abs(theirs - sent).total_seconds()
    return Check("clock", "warning", f"{skew:.0f} s {side} this machine's. Check NTP on both.")


def expiry(ends: Mapping[str, datetime], now: datetime) -> Iterator[Check]:
    for what, moment in ends.items():
        when = f"{moment:%Y-%m-%d %H:%M} UTC"
        if moment <= now:
            yield Check("expiry", "failed", f"the {what} expired on {when}. Renew it.")
        elif moment - now < EXPIRY_NOTICE:
            advice = "Renew it, unless that happens by itself."
            yield Check("expiry", "warning", f"the {what} expires on {when}. {advice}")
        else:
            yield Check("expiry", "ok", f"the {what} lasts until {moment:%Y-%m-%d}")


def host_kinds(policies: Sequence[Policy], catalog: Catalog) -> Iterator[Check]:
    problems = [f"policy {p.name}: {each.message}" for p in policies for each in p.problems]
    yield from (Check("kinds", "failed", problem) for problem in problems)
    if catalog.broken_groups:
        broken = _some(catalog.broken_groups)
        yield Check("kinds", "warning", f"discovery fails for {broken}. Check their APIServices.")
    elif not policies:
        yield Check("kinds", "warning", "there is no policy, so kinds and rights go unchecked")
    elif not problems:
        yield Check("kinds", "ok", f"serves the {len(_kinds(policies))} selected")


def refusals(snapshot: Snapshot) -> Iterator[Check]:
    for what, refused in (
        ("policy", snapshot.refused_policies),
        ("member", snapshot.refused_members),
    ):
        for name, refusal in sorted(refused.items()):
            for problem in refusal.problems:
                topic = "kinds" if problem.reason == "InvalidPolicy" else "resources"
                yield Check(topic, "failed", f"{what} {name} is refused: {problem.message}")


def member_kinds(policies: Sequence[Policy], host: Catalog, served: Catalog) -> Check:
    if not policies:
        return Check("kinds", "warning", "no policy selects this member")
    kinds = _kinds(policies)
    missing = {kind for kind in kinds if not shared_version(kind, host, served)}
    if not missing:
        return Check("kinds", "ok", f"serves the {len(kinds)} selected")
    named = any(missing & policy.named_kinds for policy in policies)
    return Check(
        "kinds",
        "failed" if named and table.DEFINITION not in kinds else "warning",
        f"does not serve {_some(missing)} in a version of the host's. Their copies wait:"
        " install the CRDs there, or select the CRDs too.",
    )


def rights(user: str, needs: Needs, missing: Sequence[Right]) -> Check:
    if not missing:
        return Check("rights", "ok", f"{user} has all that is needed")
    required = [right for right in missing if right in needs.required]
    kinds = {right for right in needs.optional if not right.name}
    if not required and kinds and kinds <= set(missing) and not needs.required - _named(needs):
        required = list(missing)  # Not one kind is left to copy.
    shown = required or missing
    lacks = f"{user} lacks {', '.join(sorted({r.verb for r in shown}))}"
    lacks += f" on {_some(right.what for right in shown)}"
    if required:
        return Check("rights", "failed", lacks)
    lost = "; and ".join(dict.fromkeys(needs.optional[right] for right in missing))
    return Check("rights", "warning", f"{lacks}, so {lost}")


def _named(needs: Needs) -> set[Right]:
    return {right for right in needs.required if right.name}


def _kinds(policies: Sequence[Policy]) -> set[str]:
    return {kind for policy in policies for kind in policy.watches}


def _some(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    more = f" and {len(ordered) - _LISTED} more" if len(ordered) > _LISTED else ""
    return ", ".join(ordered[:_LISTED]) + more
