"""Gathers a member's removals into batches, one per policy, and holds those that look wrong.

A mass delete arrives as a stream of single events. Judged one by one, most of it would get through
before any limit was reached, so nothing goes until the stream has paused.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.queue import Priority
from syncer.kube.tasks import Background, Signal
from syncer.plan import holds
from syncer.plan.delete_limits import Batch, reason_to_hold
from syncer.plan.kinds import table
from syncer.plan.kinds.runs import Run
from syncer.plan.kinds.skips import Skip
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.selection import GONE
from syncer.plan.states import pending
from syncer.sync import holding
from syncer.sync.allowance import Allowance
from syncer.sync.finalizing import Finalizing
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
        self._allowances: dict[str, Allowance] = {}
        self._finalizing = Finalizing(place.ledger)

    async def remove(
        self, record: Record, resource: Resource, why: Skip, policy: Policy
    ) -> Outcome:
        """One pass over a copy of one of our policies that is no longer wanted."""
        assert record.copy is not None
        removal = self._removal(record)
        remover = Remover(self._place, record, resource, why, policy)
        if record.copy.held_by is not None:
            removal.tried = True
            return Outcome(terminating(record.copy))
        await remover.keep_in_sight()
        if record.copy is None:
            return NOTHING
        if removal.hold:
            removal.tried = True
            return await holding.keep(self._place, record, removal, remover.writer)
        if removal.done:
            live = await remover.look()
            if live is None or live["metadata"].get("deletionTimestamp"):
                return _AWAIT_WATCH if record.copy else NOTHING
        allowance = self._allowance(policy.name)
        outdated = removal.approved and not allowance.covers(record.key, policy.spec)
        if outdated and record.removal is removal:
            # The policy was edited, or the copy has survived its removal: judge it afresh.
            removal = record.removal = Removal(removal.seen)
        if not removal.proposed:
            self._propose(record, removal, policy.name)
        if not removal.approved or removal.done:
            return Outcome(GATHERING)
        try:
            outcome = await remover.run()
        finally:
            removal.tried = True
        if (status := outcome.status) and status.reason in holds.CAUSES and record.copy:
            holding.begin(self._place, record, removal, status.reason, status.message, counts=False)
            return await holding.keep(self._place, record, removal, remover.writer)
        if outcome is REMOVED:
            removal.done = True
            allowance.spend(record.key)
        elif outcome is not NOTHING:
            return outcome
        return _AWAIT_WATCH if record.copy else NOTHING

    def _removal(self, record: Record) -> Removal:
        if record.removal is None:
            record.removal = Removal(seen=record.key in self._place.history.deletions)
        record.removal.hold = holding.hold_of(record)
        return record.removal

    def _allowance(self, policy: str) -> Allowance:
        if policy not in self._allowances:
            made = self._place.history.removals[policy]
            self._allowances[policy] = Allowance(self._place.ledger, made)
        return self._allowances[policy]

    def _propose(self, record: Record, removal: Removal, policy: str) -> None:
        removal.proposed = True
        # Jobs can be cleaned up faster than a batch closes, and must not keep it open.
        if policy not in self._open or not self._is_routine(record):
            self._last_added[policy] = time.monotonic()
        if policy not in self._open:
            self._open[policy] = {}
            self._tasks.create_task(self._run_batch(policy))
        self._open[policy][record.key] = removal
        self._finalizing.expect(record.key, QUIET_SECONDS + LONGEST_WAIT)

    async def _run_batch(self, name: str) -> None:
        await self._gather(name)
        del self._last_added[name]
        batch, policy = self._current(self._open.pop(name)), self._policy(name)
        if policy is None or policy.suspended:
            for record, removal in batch:
                removal.proposed = False
                self._place.queue.add(record.key, Priority.BACKLOG)
            return
        self._hold_accidents([e for e in batch if not self._is_routine(e[0])], policy)
        passed = [(record, removal) for record, removal in batch if not removal.hold]
        for record, removal in passed:
            counts = not (self._has_finished(record) or self._is_routine(record))
            self._allowance(name).approve(record.key, removal, policy.spec, counts=counts)
        await self._carry_out_in_order(passed)

    async def _gather(self, name: str) -> None:
        cluster = self._place.cluster
        closes = time.monotonic() + LONGEST_WAIT
        while (now := time.monotonic()) < closes:
            if not cluster.up:
                # Nothing can be removed meanwhile, and the rest of the batch may be yet to come.
                await cluster.wait_up()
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
                removal = self._removal(record)
                if not removal.proposed and not removal.hold:
                    self._propose(record, removal, name)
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

    def _has_finished(self, record: Record) -> bool:
        """A Job or a Pod that has, or that goes only once it has."""
        run = record.copy.run if record.copy else None
        if deletion := holding.deletion_of(self._place, record):
            return deletion.finished or bool(run and run.finished)
        return run not in (None, Run.SUSPENDED)

    def _is_routine(self, record: Record) -> bool:
        """It cannot be an accident, so it is never held with its batch."""
        by_rule = isinstance(record.want, Skip) and record.want.releases
        return by_rule or (record.want is GONE and self._has_finished(record))

    def _hold_accidents(self, batch: Entries, policy: Policy) -> None:
        copies, earlier = 0, defaultdict[str, list[holds.Hold]](list)
        for record in self._copies(policy.name) if batch else ():
            if not isinstance(record.want, Desired) and (hold := holding.hold_of(record)):
                earlier[record.key.namespace].append(hold)
            else:
                copies += 1
        unseen = [record for record, removal in batch if not removal.seen]
        measured = Batch(
            size=sum(not self._has_finished(record) for record, _ in batch),
            recent=self._allowance(policy.name).used(),
            unseen=len(unseen),
            standing=sum(record.want is not GONE for record in unseen),
            copies=copies,
        )
        whole, now = reason_to_hold(measured, policy), datetime.now(UTC)
        tails = {
            n: reason_to_hold(measured.after(each, now), policy) for n, each in earlier.items()
        }
        for record, removal in batch:
            if problem := whole or tails.get(record.key.namespace):
                reason, cause = problem.reason, problem.message
                holding.begin(self._place, record, removal, reason, cause, counts=bool(whole))
                self._place.queue.add(record.key, Priority.BACKLOG)

    async def _carry_out_in_order(self, batch: Entries) -> None:
        await self._carry_out([each for each in batch if _rank(each[0]) >= table.Rank.CUSTOM])
        rest = [each for each in batch if _rank(each[0]) < table.Rank.CUSTOM]
        awaited = self._finalizing.awaited([record for record, _ in batch])
        await self._carry_out([each for each in rest if not awaited[each[0].key.namespace]])
        if waiting := [each for each in rest if awaited[each[0].key.namespace]]:
            keys = {key for record, _ in waiting for key in awaited[record.key.namespace]}
            await self._progress.until(lambda: not keys & self._finalizing.going(), LONGEST_WAIT)
            await self._carry_out(waiting)

    async def _carry_out(self, entries: Entries) -> None:
        """In the reverse of the order of writes."""
        entries = sorted(entries, key=lambda entry: -_rank(entry[0]))
        for _, group in groupby(entries, key=lambda entry: _rank(entry[0])):
            await self._place.cluster.wait_up()
            await self._carry_out_together(list(group))

    async def _carry_out_together(self, group: Entries) -> None:
        for record, removal in group:
            removal.approved = True
            self._finalizing.expect(record.key, LONGEST_WAIT)
            self._place.queue.add(record.key, Priority.BACKLOG)

        def finished() -> bool:
            while group and (group[-1][1].tried or group[-1][0].removal is not group[-1][1]):
                group.pop()
            return not group

        await self._progress.until(finished, LONGEST_WAIT)


def _rank(record: Record) -> table.Rank:
    return table.row(record.key.kind).rank
