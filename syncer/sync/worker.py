"""A member's workers: take a key, make one pass over it, and turn the outcome into its state."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from syncer.api.objects import Key
from syncer.kube.errors import ApiError, Fenced, KubeError
from syncer.kube.queue import Priority
from syncer.kube.tasks import Signal, backoff
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import Blocked
from syncer.plan.policy import Policy
from syncer.plan.render import Desired
from syncer.plan.states import QUEUED, SYNCED, State, Status
from syncer.sync.converge import Convergence
from syncer.sync.ledger import Record
from syncer.sync.namespaces import Namespaces
from syncer.sync.outcome import MISSING_PREREQUISITE, NOTHING, Outcome, Retry, refused
from syncer.sync.removals import Removals
from syncer.sync.workplace import Workplace

# Slow enough that thousands of refused copies are no flood; soon enough to converge within
# half a minute of a fault's end.
FIRST_RETRY = 0.5
LONGEST_RETRY = 25.0
# A pass that needs no request never yields, and a restart has thousands of them.
PASSES_BETWEEN_YIELDS = 50


class Workers:
    def __init__(
        self,
        place: Workplace,
        namespaces: Namespaces,
        removals: Removals,
        *,
        policy: Callable[[str], Policy | None],
        suspended: Callable[[], bool],
        frozen: Callable[[Record], Blocked | None],
        withheld: Callable[[Record, Desired], Awaitable[Outcome | None]],
        progress: Signal,
    ) -> None:
        self._place = place
        self._namespaces = namespaces
        self._removals = removals
        self._policy = policy
        self._suspended = suspended
        self._frozen = frozen
        self._withheld = withheld
        self._progress = progress
        self._lack_prerequisite: set[Key] = set()

    async def work(self) -> None:
        """Until the queue is closed."""
        queue, passes = self._place.queue, 0
        while taken := await queue.take():
            key, added = taken
            try:
                if record := self._place.ledger.get(key):
                    await self._pass(record, added)
            finally:
                queue.done(key)
            self._progress.notify()
            if (passes := passes + 1) % PASSES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)

    async def _pass(self, record: Record, added: float) -> None:
        place, want = self._place, record.want
        if not place.cluster.up:
            return  # Coming up queues every key again.
        try:
            async with place.cluster.in_use():
                outcome = await self._reconcile(record, added)
        except Fenced:
            outcome = Outcome(QUEUED, FIRST_RETRY)
        except ApiError as error:
            place.journal.errors.inc()
            outcome = refused(record.key, error)
        except KubeError as error:
            place.journal.errors.inc()
            if not await place.cluster.recheck():
                return
            outcome = Outcome(Status(State.FAILED, "NoAnswer", str(error), True), Retry.BACKOFF)
        except Exception as error:
            # One odd object must not take down the copies of all the others.
            place.journal.crashed(record.key)
            message = f"{type(error).__name__} in syncer itself. Please report it, with the log."
            outcome = Outcome(Status(State.FAILED, "InternalError", message), Retry.BACKOFF)
        # Otherwise the key is queued again, and this outcome is out of date.
        if record.want is want:
            self._settle(record, outcome)
        else:
            place.queue.add(record.key, Priority.BACKLOG)

    async def _reconcile(self, record: Record, added: float) -> Outcome:
        place, key, want = self._place, record.key, record.want
        resource = want.recipe.resource if isinstance(want, Desired) else place.resource(key.kind)
        if isinstance(want, Skip) and resource:
            await place.copies.find_unlabelled(record, resource)
            if record.want is not want:
                return Outcome(QUEUED)  # Its source came back meanwhile.
        if (frozen := self._frozen(record)) and (record.copy or not isinstance(want, Skip)):
            if not isinstance(want, Skip) and want != frozen:
                record.want = frozen  # It was decided before the member showed whose copy this is.
            return Outcome(frozen.status)
        name = policy_of(record)
        policy = self._policy(name) if name else None
        if policy is None or (resource is None and isinstance(want, Skip)):
            return NOTHING
        if isinstance(want, Desired) and want.policy is not policy:
            return Outcome(QUEUED)  # The policy was edited; the new answer is on its way.
        if policy.suspended or self._suspended():
            what = f"policy {policy.name}" if policy.suspended else "the member"
            return Outcome(Status(State.SUSPENDED, "Suspended", f"{what} is suspended."))
        if isinstance(want, Blocked):
            if want.status.stuck and record.status != want.status:
                place.cluster.expect_new_kinds()
            return Outcome(want.status)
        assert resource is not None
        watches = place.copies.watch(resource, key.namespace)
        error = watches.error(key.namespace)
        blind = Outcome(Status(State.FAILED, "CannotWatch", str(error))) if error else None
        if not watches.listed(key.namespace):
            return blind or Outcome(QUEUED)
        place.copies.catch_up(record, resource)
        if isinstance(want, Skip):
            return await self._removals.remove(record, resource, want, policy)
        if withheld := await self._withheld(record, want):
            return withheld
        if record.want is not want or self._frozen(record):
            return Outcome(QUEUED, FIRST_RETRY)  # That took a request, and things have moved on.
        convergence = Convergence(place, record, want)
        outcome = await convergence.run(self._namespaces)
        if convergence.wrote:
            place.journal.latency.observe(time.monotonic() - added)
            self._wake_dependents(key)
        # Without a watch we would not notice drift, so we cannot call it in sync.
        return blind if blind and outcome.status is SYNCED else outcome

    def _wake_dependents(self, key: Key) -> None:
        row = table.row(key.kind)
        if key.kind == table.NAMESPACE:
            self._namespaces.arrived(key.name)
        if row.defines_kinds:
            self._place.cluster.expect_new_kinds()
        if self._lack_prerequisite and row.rank < table.Rank.WORKLOAD:
            for other in self._lack_prerequisite:
                if key.namespace in ("", other.namespace):
                    self._place.queue.add(other, Priority.BACKLOG)

    def _settle(self, record: Record, outcome: Outcome) -> None:
        place, key, status = self._place, record.key, outcome.status
        policy = policy_of(record)
        if status and status.reason == MISSING_PREREQUISITE:
            self._lack_prerequisite.add(key)
        else:
            self._lack_prerequisite.discard(key)
        if status is None or policy is None:
            place.ledger.note(record, None, QUEUED)
            record.removal = None
            if record.copy is None and not isinstance(record.want, Desired):
                place.ledger.drop(record)
                place.history.deletions.pop(key, None)
            return
        before = record.status
        if _gist(status) != _gist(before):
            if status.stuck or not (status.state.good or status.state is State.PENDING):
                place.journal.trouble(key, policy, status)
        elif status.state is State.FAILED and record.failures > 1:
            # Text that differs with each refusal would keep rewriting the policy's status.
            status = before
        place.ledger.note(record, policy, status)
        record.failures = record.failures + 1 if outcome.retry is Retry.BACKOFF else 0
        if outcome.retry is Retry.BACKOFF:
            place.queue.add_later(key, backoff(record.failures, FIRST_RETRY, LONGEST_RETRY))
        elif not isinstance(outcome.retry, Retry):
            place.queue.add_later(key, outcome.retry)


def _gist(status: Status) -> tuple[State, str, bool]:
    return status.state, status.reason, status.stuck


def policy_of(record: Record) -> str | None:
    """The policy that wants the copy or, failing that, the one that made it."""
    want = record.want
    if isinstance(want, Desired):
        return want.policy.name
    if isinstance(want, Blocked) and want.policy:
        return want.policy
    return record.copy.policy if record.copy else None
