"""What counts against one policy's deleteLimit on one member. None of it outlives the process."""

import time
from collections import deque
from dataclasses import dataclass

from syncer.api.objects import Key
from syncer.api.policy import PolicySpec
from syncer.plan.states import State
from syncer.sync.ledger import Ledger, Removal

LIMIT_SECONDS = 600.0


@dataclass(frozen=True, slots=True)
class _Verdict:
    removal: Removal
    at: float
    # What it was approved under. None if it was held for passing the limit.
    spec: PolicySpec | None


class Allowance:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._verdicts: dict[Key, _Verdict] = {}
        self._made: deque[float] = deque()

    def approve(self, key: Key, removal: Removal, spec: PolicySpec) -> None:
        self._verdicts[key] = _Verdict(removal, time.monotonic(), spec)

    def refuse(self, key: Key, removal: Removal) -> None:
        self._verdicts[key] = _Verdict(removal, time.monotonic(), None)

    def covers(self, key: Key, spec: PolicySpec) -> bool:
        """An approval is only good for the policy as it then was."""
        verdict = self._verdicts.get(key)
        return verdict is not None and verdict.spec == spec

    def spend(self, key: Key) -> None:
        self._verdicts.pop(key, None)
        self._made.append(time.monotonic())

    def used(self) -> int:
        since = time.monotonic() - LIMIT_SECONDS
        while self._made and self._made[0] <= since:
            self._made.popleft()
        used = len(self._made)
        for key, verdict in list(self._verdicts.items()):
            record = self._ledger.get(key)
            if record is None or record.removal is not verdict.removal:
                del self._verdicts[key]
            elif verdict.spec is None:
                used += verdict.at > since
            else:
                used += record.status.state is not State.HELD
        return used
