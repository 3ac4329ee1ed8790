"""Gathers a member's removals into batches, one per policy, and holds those that look wrong.

A mass delete arrives as a stream of single events. Judged one by one, most of it would get through
before any limit was reached, so nothing goes until the stream has paused.
"""

import asyncio
import time
from collections import defaultdict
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
from syncer.sync.allowance import Allowance
from syncer.sync.ledger import Record, Removal
from syncer.sync.outcome import NOTHING, Outcome, Retry, terminating
from syncer.sync.remove import REMOVED, Remover
from syncer.sync.workplace import Workplace

QUIET_SECONDS = 2.0
LONGEST_WAIT = 30.0
POLL_SECONDS = 0.2
GATHERING = pending("Removing", "it is no longer wanted, and goes with the rest of its batch")
# The watch is about to say whether it has gone or waits for a finalizer. If not, we look.
_AWAIT_WATCH = Outcome(GATHERING, Retry.BACKOFF)

Entries = list[tuple[Record, Removal]]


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
        self._allowances = defaultdict[str, Allowance](lambda: Allowance(place.ledger))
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
        remover = Remover(self._place, record, resource, why, policy)
        if removal.done:
            live = await remover.look()
            if live is None or live["metadata"].get("deletionTimestamp"):
                return _AWAIT_WATCH if record.copy else NOTHING
        allowance = self._allowances[policy.name]
        outdated = removal.approved and not allowance.covers(record.key, policy.spec)
        if outdated and record.removal is removal:
            # The policy was edited, or the copy has survived its removal: judge it afresh.
            removal = record.removal = Removal(removal.seen)
        if not removal.proposed:
            self._propose(record, removal, policy.name)
        if not removal.approved or removal.done:
            return Outcome(GATHERING)
        try:
            result = await remover.run()
        finally:
            removal.tried = True
        if isinstance(result, Problem):
            removal.hold = self._held(result, policy.name)
            return Outcome(removal.hold)
        if result is REMOVED:
            removal.done = True
            allowance.spend(record.key)
        elif result is not NOTHING:
            return result
        return _AWAIT_WATCH if record.copy else NOTHING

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
        policy, allowance = self._policy(name), self._allowances[name]
        if policy is None or policy.suspended:
            for record, removal in batch:
                removal.proposed = False
                self._place.queue.add(record.key, Urgency.BACKLOG)
        elif batch and (problem := holds.hold(self._measure(batch, name), policy)):
            held = self._held(problem, name)
            for record, removal in batch:
                removal.hold = held
                if problem.reason == holds.DELETE_LIMIT:
                    allowance.refuse(record.key, removal)
                self._place.queue.add(record.key, Urgency.BACKLOG)
        else:
            for record, removal in batch:
                allowance.approve(record.key, removal, policy.spec)
            await self._carry_out_in_order(batch)
        self._still_leaving()

    async def _gather(self, name: str) -> None:
        link = self._place.link
        closes = time.monotonic() + LONGEST_WAIT
        while (now := time.monotonic()) < closes:
            if not link.up:
                # Nothing can be removed meanwhile, and the rest of the batch may be yet to come.
                await link.wait_up()
                closes = time.monotonic() + LONGEST_WAIT
            elif (quiet := self._last_added[name] + QUIET_SECONDS - now) > 0:
                await asyncio.sleep(min(quiet, closes - now))
            elif not self._add_stragglers(name):
                # How large a share they are is only known once we have seen all of the copies.
                seen = all(removal.seen for removal in self._open[name].values())
                if seen or (self._surveyed(name) and not self._host_is_behind(name)):
                    return
                await asyncio.sleep(POLL_SECONDS)
        self._add_stragglers(name)

    def _add_stragglers(self, name: str) -> bool:
        """A pause may only mean that the workers are busy, with more removals in their queue."""
        before = self._last_added[name]
        for record in self._copies(name):
            if isinstance(record.want, Skip) and record.copy and record.copy.held_by is None:
                record.removal = record.removal or Removal(seen=False)
                if not record.removal.proposed:
                    self._propose(record, record.removal, name)
        return self._last_added[name] != before

    def _host_is_behind(self, name: str) -> bool:
        """After an outage each kind lists in its own time, and may bring more removals."""
        scopes = {(record.key.kind, record.key.namespace) for record in self._copies(name)}
        informers = (self._place.host.informer(*scope) for scope in scopes)
        return any(each and not each.fresh and not each.error for each in informers)

    def _copies(self, name: str) -> list[Record]:
        return [each for each in self._place.ledger if each.copy and each.copy.policy == name]

    def _current(self, batch: dict[Key, Removal]) -> Entries:
        """Leaves out those whose source has come back, or whose copy has gone."""
        found = ((self._place.ledger.get(key), removal) for key, removal in batch.items())
        return [(record, each) for record, each in found if record and record.removal is each]

    def _measure(self, batch: Entries, name: str) -> holds.Batch:
        unseen = [record for record, removal in batch if not removal.seen]
        copies = self._copies(name) if unseen else []
        unseen += [r for r in copies if r.removal and r.removal.hold and not r.removal.seen]
        return holds.Batch(
            size=len(batch),
            recent=self._allowances[name].used(),
            unseen=len(unseen),
            standing=sum(record.want is not GONE for record in unseen),
            copies=len(copies),
        )

    async def _carry_out_in_order(self, batch: Entries) -> None:
        batch.sort(key=lambda entry: -_rank(entry[0]))
        waited = False
        for rank, group in groupby(batch, key=lambda entry: _rank(entry[0])):
            if rank < table.Rank.CUSTOM and not waited:
                # A custom resource's finalizer needs its operator, and the operator its rights.
                await self._progress.until(lambda: not self._still_leaving(), LONGEST_WAIT)
                waited = True
            await self._place.link.wait_up()
            await self._carry_out(list(group))

    async def _carry_out(self, group: Entries) -> None:
        for record, removal in group:
            removal.approved = True
            if _rank(record) is table.Rank.CUSTOM:
                self._leaving[record.key] = time.monotonic() + LONGEST_WAIT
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
