"""Waiting until an engine has done all that it can: for `--once`, and for previews."""

import asyncio
import time
from collections.abc import Callable, Mapping

from syncer.sync.engine import Engine
from syncer.sync.removals import GATHERING
from syncer.sync.report import PolicyReport, report

POLL_SECONDS = 0.02
# A refusal gets a second and a third try: new rights and schemas take a moment to count.
GRACE_SECONDS = 2.0
PATIENCE_SECONDS = 10.0

Reports = Mapping[str, PolicyReport]


async def settle(
    engine: Engine,
    *,
    timeout: float,
    patience: float = PATIENCE_SECONDS,
    grace: float = GRACE_SECONDS,
    on_progress: Callable[[Reports], None] = lambda reports: None,
) -> bool:
    """False if time ran out with work still in hand.

    Trouble that may pass, such as a member that is down, is waited for until nothing has changed
    for `patience` seconds; any other for `grace`.
    """
    deadline = time.monotonic() + timeout
    quiet_since, revision = time.monotonic(), -1
    while (now := time.monotonic()) < deadline:
        reports = report(engine, most_problems=0)
        on_progress(reports)
        if _is_working(engine, reports):
            quiet_since = now
        elif all(policy.ready or policy.selects_nothing for policy in reports.values()):
            return True
        elif revision != (revision := _progress(engine)):
            quiet_since = now
        elif now - quiet_since >= (patience if _may_pass(reports) else grace):
            return True
        await asyncio.sleep(POLL_SECONDS)
    return not _is_working(engine, report(engine, most_problems=0))


def _progress(engine: Engine) -> int:
    return sum(member.journal.written for member in engine.members.values())


def _is_working(engine: Engine, reports: Reports) -> bool:
    if engine.host.cluster.up and not (engine.idle and all(p.known for p in reports.values())):
        return True
    for member in engine.members.values():
        if member.problem:
            continue
        tallies = member.ledger.tallies.values()
        if not member.sweep.done or any(tally.queued for tally in tallies):
            return True
        if any(GATHERING in tally.troubled.values() for tally in tallies):
            return True
    return False


def _may_pass(reports: Reports) -> bool:
    return any(
        any(problem.reason == "HostUnreachable" for problem in policy.problems)
        or any(
            share.down.reason == "Unreachable" if share.down else share.busy
            for share in policy.members.values()
        )
        for policy in reports.values()
    )
