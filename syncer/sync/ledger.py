"""One member's record of every key that it has or should have, and the counts over them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from syncer.api.objects import Key
from syncer.plan.contention import Fight
from syncer.plan.copy import Copy
from syncer.plan.decision import Receipt
from syncer.plan.holds import Hold
from syncer.plan.planner import Intent
from syncer.plan.states import QUEUED, State, Status


@dataclass(slots=True)
class Removal:
    """A copy that is no longer wanted, on its way through its batch."""

    # We saw its source being deleted or relabelled.
    seen: bool
    proposed: bool = False
    approved: bool = False
    tried: bool = False
    done: bool = False
    hold: Hold | None = None
    # In more detail than the hold keeps, if this process began it.
    cause: str = ""


@dataclass(slots=True, eq=False)
class Record:
    key: Key
    want: Intent
    # As the member's watch last showed it.
    copy: Copy | None = None
    # Instead of `copy`, the whole object, until we know which of its fields are the member's.
    unread: bytes | None = None
    # Counts watch events, so that a worker can tell whether one came while it was waiting.
    events: int = 0
    receipt: Receipt | None = None
    was_ours: bool = False
    failures: int = 0
    fight: Fight | None = None
    # The view of drift that we have reported and left in place.
    drifted: str | None = None
    removal: Removal | None = None
    # What the ledger counts it as. With no policy it is not counted.
    policy: str | None = None
    status: Status = QUEUED
    healthy: bool | None = None


class Tally:
    """One policy's copies on one member."""

    def __init__(self) -> None:
        self.states: Counter[State] = Counter()
        self.health: Counter[bool | None] = Counter()
        self.kinds: Counter[str] = Counter()
        self.queued = 0
        # Every copy that is neither in order nor merely queued.
        self.troubled: dict[Key, Status] = {}

    @property
    def copies(self) -> int:
        return self.states.total()

    def count(self, record: Record, step: int) -> None:
        self.states[record.status.state] += step
        self.health[record.healthy] += step
        self.kinds[record.key.kind] += step
        if record.status is QUEUED:
            self.queued += step
        elif step < 0:
            self.troubled.pop(record.key, None)
        elif not record.status.state.good:
            self.troubled[record.key] = record.status


class Ledger:
    def __init__(self) -> None:
        self.tallies: dict[str, Tally] = {}
        # Grows whenever a count or a status changes.
        self.revision = 0
        # Hears of each record that a worker is done with, or that is dropped, changed or not.
        self.on_note: Callable[[Record], None] = lambda record: None
        self._kinds: dict[str, dict[Key, Record]] = {}

    def get(self, key: Key) -> Record | None:
        records = self._kinds.get(key.kind)
        return records.get(key) if records else None

    def of_kind(self, kind: str) -> list[Record]:
        return list(self._kinds.get(kind, {}).values())

    def __iter__(self) -> Iterator[Record]:
        for kind in list(self._kinds):
            yield from self.of_kind(kind)

    def has_kind(self, kind: str) -> bool:
        return kind in self._kinds

    def add(self, key: Key, want: Intent) -> Record:
        record = self._kinds.setdefault(key.kind, {})[key] = Record(key, want)
        return record

    def drop(self, record: Record) -> None:
        self.note(record, None, QUEUED)
        records = self._kinds[record.key.kind]
        del records[record.key]
        if not records:
            del self._kinds[record.key.kind]

    def note(self, record: Record, policy: str | None, status: Status) -> None:
        self.on_note(record)
        healthy = record.copy.healthy if record.copy else None
        if (policy, status, healthy) == (record.policy, record.status, record.healthy):
            return
        if record.policy is not None:
            self.tallies[record.policy].count(record, -1)
            if record.policy != policy and not self.tallies[record.policy].copies:
                del self.tallies[record.policy]
        record.policy, record.status, record.healthy = policy, status, healthy
        if policy is not None:
            if policy not in self.tallies:
                self.tallies[policy] = Tally()
            self.tallies[policy].count(record, +1)
        self.revision += 1
