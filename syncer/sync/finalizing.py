"""Keeps an operator, and its rights, on a member until its custom resources have gone.

Nothing tells which workload is a kind's operator. So a removal waits for the custom resources in
its own namespace, and for those elsewhere only if it may be part of an operator.
"""

import time
from collections.abc import Sequence

from syncer.api.objects import Key
from syncer.plan.kinds import table
from syncer.sync.ledger import Ledger, Record


class Finalizing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # The custom resources on their way out, each with the time until which it is waited for.
        self._deadlines: dict[Key, float] = {}

    def expect(self, key: Key, seconds: float) -> None:
        if table.row(key.kind).rank is table.Rank.CUSTOM:
            self._deadlines[key] = time.monotonic() + seconds

    def awaited(self, batch: Sequence[Record]) -> dict[str, set[Key]]:
        """By namespace of the batch, "" included, the custom resources that must go first."""
        going, together = self.going(), {record.key for record in batch}
        awaited = {
            name: {key for key in going if name in ("", key.namespace)}
            for name in {key.namespace for key in together}
        }
        for record in batch:
            if table.row(record.key.kind).workload and record.copy:
                # An operator needs rights, and so an account of its own.
                awaited[record.key.namespace] |= (
                    going if record.copy.has_account else going & together
                )
        return awaited

    def going(self) -> set[Key]:
        now = time.monotonic()
        self._deadlines = {
            key: deadline
            for key, deadline in self._deadlines.items()
            if now < deadline and _is_going(self._ledger.get(key))
        }
        return set(self._deadlines)


def _is_going(record: Record | None) -> bool:
    return bool(record and record.removal and record.status.transient)
