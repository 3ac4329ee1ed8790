"""The removals of the last ten minutes that count against one policy's deleteLimit on a member."""

import time
from collections import deque
from dataclasses import dataclass

from syncer.api.objects import Key
from syncer.api.policy import PolicySpec
from syncer.plan.holds import WINDOW
from syncer.plan.states import State
from syncer.sync.ledger import Ledger, Removal


@dataclass(frozen=True, slots=True)
class _Approval:
    removal: Removal
    at: float
    spec: PolicySpec
    counts: bool


class Allowance:
    def __init__(self, ledger: Ledger, made: deque[float]) -> None:
        self._ledger = ledger
        self._approvals: dict[Key, _Approval] = {}
        self._made = made

    def approve(self, key: Key, removal: Removal, spec: PolicySpec, *, counts: bool) -> None:
        self._approvals[key] = _Approval(removal, time.monotonic(), spec, counts)

    def covers(self, key: Key, spec: PolicySpec) -> bool:
        """An approval is only good for the policy as it then was."""
        approval = self._approvals.get(key)
        return approval is not None and approval.spec == spec

    def spend(self, key: Key) -> None:
        approval = self._approvals.pop(key, None)
        if approval is None or approval.counts:
            self._made.append(time.monotonic())

    def used(self) -> int:
        since = time.monotonic() - WINDOW.total_seconds()
        while self._made and self._made[0] <= since:
            self._made.popleft()
        used = len(self._made)
        for key, approval in list(self._approvals.items()):
            record = self._ledger.get(key)
            if record is None or record.removal is not approval.removal:
                del self._approvals[key]
            elif approval.counts and approval.at > since:
                used += record.status.state is not State.HELD
        return used
