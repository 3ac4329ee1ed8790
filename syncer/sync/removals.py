"""Gathers a member's removals into batches, one per policy, and holds those that look wrong.

A mass delete arrives as a stream of single events. Judged one by one, most of it would get through
before any limit was reached, so nothing goes until the stream has paused.
"""

import asyncio
import time
from collections.abc import Callable
from itertools import groupby

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.queue import Urgency
from syncer.kube.waiting import Background, Signal
from syncer.plan import holds
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.policy import Policy
from syncer.plan.selection import GONE
from syncer.plan.states import Problem, State, Status, pending
from syncer.sync.converge import terminating
from syncer.sync.ledger import Record, Removal
from syncer.sync.outcome import NOTHING, Outcome
from syncer.sync.remove import Remover
from syncer.sync.workplace import Workplace

QUIET_SECONDS = 2.0
LONGEST_WAIT = 30.0
LIMIT_SECONDS = 600.0
GATHERING = pending("Removing", "it is no longer wanted, and goes with the rest of its batch")


class Removals:
    def __init__(
        self,
        place: Workplace,
        tasks: Background,
        *,
        policy: Callable[[str], Policy | None],
        surveyed: Callable[[str], bool],
        progress: Signal,
    ) -> None:
        self._place = place
        self._tasks = tasks
        self._policy = policy
        self._surveyed = surveyed
        self._progress = progress
        self._open: dict[str, dict[Key, Removal]] = {}
        self._last_added: dict[str, float] = {}
        self._approved: dict[str, dict[Key, float]] = {}
        # Custom resources on their way out, with how long their operators wait for them.
        self._leaving: dict[Key, float] = {}

    async def remove(
        self, record: Record, resource: Resource, why: Skip, policy: Policy
    ) -> Outcome:
        """One pass over a copy of one of our policies that is no longer wanted."""
        assert record.copy is not None
        removal = record.removal = record.removal or Removal(seen=False)
        if record.copy.held_by is not None:
            removal.tried = True
            return Outcome(terminating(record.copy))
        if removal.hold:
            return Outcome(removal.hold)
        if not removal.proposed:
            self._propose(record, removal, policy.name)
        if not removal.approved or removal.done:
            return Outcome(GATHERING)
        try:
            result = await Remover(self._place, record, resource, why, policy).run()
        finally:
            removal.tried = True
        if isinstance(result, Problem):
            self._approved.get(policy.name, {}).pop(record.key, None)
            removal.hold = self._held(result, policy.name)
            return Outcome(removal.hold)
        if result is NOTHING and record.copy:
            # The watch is about to say whether it has gone or waits for a finalizer.
            removal.done = True
            return Outcome(GATHERING)
        return result

    def _propose(self, record: Record, removal: Removal, policy: str) -> None:
        removal.proposed = True
        if policy not in self._open:
            self._open[policy] = {}
            self._tasks.create_task(self._run_batch(policy))
        self._open[policy][record.key] = removal
        self._last_added[policy] = now = time.monotonic()
        if _rank(record) is table.Rank.CUSTOM:
            self._leaving[record.key] = now + QUIET_SECONDS + LONGEST_WAIT

    async def _run_batch(self, name: str) -> None:
        await self._gather(name)
        del self._last_added[name]
        batch = self._current(self._open.pop(name))
        policy = self._policy(name)
        if policy is None or policy.suspended:
            for record, removal in batch:
                removal.proposed = False
                self._place.queue.add(record.key, Urgency.BACKLOG)
        elif batch and (problem := holds.hold(self._measure(batch, name), policy)):
            held = self._held(problem, name)
            for record, removal in batch:
                removal.hold = held
                self._place.queue.add(record.key, Urgency.BACKLOG)
        else:
            approved = self._approved.setdefault(name, {})
            approved.update((record.key, time.monotonic()) for record, _ in batch)
            batch.sort(key=lambda entry: -_rank(entry[0]))
            for rank, group in groupby(batch, key=lambda entry: _rank(entry[0])):
                await self._carry_out(rank, list(group))
        self._still_leaving()

    async def _gather(self, name: str) -> None:
        closes = time.monotonic() + LONGEST_WAIT
        while (now := time.monotonic()) < closes:
            quiet = self._last_added[name] + QUIET_SECONDS - now
            # How large a share they are is only known once we have seen all of the copies.
            unseen = any(not removal.seen for removal in self._open[name].values())
            if quiet <= 0 and (not unseen or self._surveyed(name)):
                return
            await asyncio.sleep(min(max(quiet, 0.05), closes - now))

    def _current(self, batch: dict[Key, Removal]) -> list[tuple[Record, Removal]]:
        """Leaves out those whose source has come back, or whose copy has gone."""
        found = ((self._place.ledger.get(key), removal) for key, removal in batch.items())
        return [(record, each) for record, each in found if record and record.removal is each]

    def _measure(self, batch: list[tuple[Record, Removal]], name: str) -> holds.Batch:
        since = time.monotonic() - LIMIT_SECONDS
        recent = {key: at for key, at in self._approved.get(name, {}).items() if at > since}
        self._approved[name] = recent
        ledger = self._place.ledger
        tally = ledger.tallies.get(name)
        unseen = [record for record, removal in batch if not removal.seen]
        if unseen and tally:
            earlier = filter(None, map(ledger.get, tally.troubled))
            unseen += [r for r in earlier if r.removal and r.removal.hold and not r.removal.seen]
        return holds.Batch(
            size=len(batch),
            recent=len(recent),
            unseen=len(unseen),
            standing=sum(record.want is not GONE for record in unseen),
            copies=sum(1 for r in ledger if r.policy == name and r.copy) if unseen else 0,
        )

    async def _carry_out(self, rank: table.Rank, group: list[tuple[Record, Removal]]) -> None:
        if rank < table.Rank.CUSTOM:
            # A custom resource's finalizer needs its operator, and the operator its rights.
            await self._progress.until(lambda: not self._still_leaving(), LONGEST_WAIT)
            self._leaving.clear()
        for record, removal in group:
            removal.approved = True
            self._place.queue.add(record.key, Urgency.BACKLOG)

        def finished() -> bool:
            while group and (group[-1][1].tried or group[-1][0].removal is not group[-1][1]):
                group.pop()
            return not group

        await self._progress.until(finished, LONGEST_WAIT)

    def _still_leaving(self) -> bool:
        now = time.monotonic()
        for key, deadline in list(self._leaving.items()):
            record = self._place.ledger.get(key)
            going = record and record.removal and record.status.passing
            if going and now < deadline:
                return True
            del self._leaving[key]
        return False

    def _held(self, problem: Problem, policy: str) -> Status:
        command = f"{self._place.settings.prune_command} --policy {policy}"
        advice = f"Bring the source back, or go ahead with `{command}`."
        return Status(State.HELD, problem.reason, f"not removed: {problem.message} {advice}")


def _rank(record: Record) -> table.Rank:
    return table.row(record.key.kind).rank
