"""Policies by members, for `status`.

The installed controller's stored status knows what no preview can: failed writes, fights, and
whether it runs at all. It is used alone where it can be. A filter or a run from flags needs a
preview, and what the controller has stored about a copy then overrules the preview's word.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Literal

from syncer.api.objects import Key, Obj
from syncer.controller.options import Options
from syncer.controller.preview import Preview, open_preview, speaks_for_installed
from syncer.controller.survey.findings import Finding, about_copy, general_findings
from syncer.controller.survey.stored import Stored, host_client, read_stored
from syncer.kube.errors import KubeError
from syncer.plan.states import State, Status
from syncer.sync.ledger import Record
from syncer.sync.report import report

REFRESH_SECONDS = 2
_SEEN_ONLY_BY_WRITING = (State.FAILED, State.CONTESTED)


@dataclass(frozen=True)
class Row:
    policy: str
    member: str
    # By state; a state with no copy is left out.
    states: dict[str, int]
    healthy: int = 0
    unhealthy: int = 0
    # Why the member is down. The counts are then the last known, if any.
    down: str = ""

    @property
    def amiss(self) -> int:
        return sum(count for state, count in self.states.items() if not State(state).good)


@dataclass(frozen=True)
class Overview:
    source: Literal["controller", "preview"]
    running: bool | None
    ready: bool
    rows: list[Row]
    problems: list[Finding]


async def overviews(
    options: Options, on_progress: Callable[[str], None]
) -> AsyncGenerator[Overview]:
    """How things stand now, and again after each change."""
    async with AsyncExitStack() as stack:
        look: Callable[[], Awaitable[Overview]]
        narrowed = options.selects or options.policy_options or options.config
        if speaks_for_installed(options, edits=True) and not narrowed:
            client = await stack.enter_async_context(host_client(options))

            async def look() -> Overview:
                return from_stored(await read_stored(client, options))
        else:
            preview = await stack.enter_async_context(
                open_preview(options, on_progress, edits=True)
            )

            async def look() -> Overview:
                return from_preview(preview, await stored_for(preview))

        yield (last := await look())
        good = last
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                now = good = await look()
            except KubeError as error:
                problems = [Finding("HostUnreachable", str(error)), *good.problems]
                now = replace(good, running=None, ready=False, problems=problems)
            if now != last:
                yield (last := now)


async def stored_for(preview: Preview) -> Stored | None:
    """The controller's status, if the preview is of just what the controller runs."""
    subject = preview.subject
    if not subject.installed or subject.edited:
        return None
    return await read_stored(subject.session.host.client, subject.session.options)


def from_stored(stored: Stored) -> Overview:
    return _overview("controller", stored.running, list(_stored_rows(stored)), stored.findings())


def from_preview(preview: Preview, stored: Stored | None) -> Overview:
    known = stored.findings() if stored else []
    troubles = stored_troubles(known)
    down = {each.member: each for each in general_findings(preview) if each.member}
    problems = [each for each in general_findings(preview) if not each.member]
    problems += [each for each in known if not each.object]
    tallies: dict[tuple[str, str], Counter[str | bool | None]] = {
        (name, member): Counter()
        for name, policy in report(preview.engine, most_problems=0).items()
        for member in policy.members
    }
    for member, record in preview.records():
        if record.policy and not member.problem:
            status = status_of(member.name, record, troubles)
            tally = tallies.setdefault((record.policy, member.name), Counter())
            tally.update([status.state.value, record.healthy])
            if not status.state.good and status.reason != "Queued":
                problems.append(about_copy(record.policy, member.name, record.key, status))
    rows = {
        (policy, name): Row(
            policy,
            name,
            {state.value: tally[state.value] for state in State if tally[state.value]},
            tally[True],
            tally[False],
            down[name].reason if name in down else "",
        )
        for (policy, name), tally in tallies.items()
    }
    if stored:
        # The controller may well reach a member that we cannot, for want of its credentials.
        beyond = down.keys() - stored.down().keys()
        rows |= {(r.policy, r.member): r for r in _stored_rows(stored) if r.member in beyond}
        problems += [
            each
            for each in known
            if each.member in beyond and each.object and preview.shows(_key(each.object))
        ]
        down = {name: _unfiltered(down[name]) for name in sorted(beyond)}
    problems = list(dict.fromkeys([*down.values(), *problems]))
    return _overview("preview", stored.running if stored else None, list(rows.values()), problems)


def stored_troubles(known: list[Finding]) -> dict[tuple[str, str], Status]:
    """By member and object."""
    return {
        (each.member, each.object): Status(State(each.state), each.reason, each.message)
        for each in known
        if each.object
    }


def status_of(member: str, record: Record, troubles: dict[tuple[str, str], Status]) -> Status:
    stored = troubles.get((member, str(record.key)))
    if stored and (stored.state in _SEEN_ONLY_BY_WRITING or not record.status.state.good):
        return stored
    return record.status


def _unfiltered(down: Finding) -> Finding:
    message = f"its counts are the controller's, for all copies. To filter them: {down.message}"
    return Finding("Unfiltered", message, member=down.member)


def _key(shown: str) -> Key:
    kind, *rest = shown.split("/", 2)
    return Key(kind, rest[0] if len(rest) == 2 else "", rest[-1] if rest else "")


def _stored_rows(stored: Stored) -> Iterator[Row]:
    down = stored.down()
    for (policy, member), share in stored.shares().items():
        reason = down[member].reason if member in down else ""
        health = share.get("healthy", 0), share.get("unhealthy", 0)
        yield Row(policy, member, _states(share), *health, reason)


def _states(share: Obj) -> dict[str, int]:
    return {state.value: share[state.lower()] for state in State if share.get(state.lower())}


def _overview(
    source: Literal["controller", "preview"],
    running: bool | None,
    rows: list[Row],
    problems: list[Finding],
) -> Overview:
    faults = any(problem.reason != "Unfiltered" for problem in problems)
    ready = bool(rows) and not faults and not any(row.amiss or row.down for row in rows)
    rows.sort(key=lambda row: (row.policy, row.member))
    return Overview(source, running, ready, rows, problems)
