from collections import deque
from types import SimpleNamespace

from syncer.api.objects import Key
from syncer.plan.selection import GONE
from syncer.sync import allowance
from syncer.sync.ledger import Ledger, Removal


def test_removals_count_for_ten_minutes_whether_made_or_refused(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(allowance, "time", clock)
    ledger = Ledger()
    budget = allowance.Allowance(ledger, deque())
    made, refused, finished = (Key("Job.batch", "shop", name) for name in "abc")
    for key in (made, refused, finished):
        removal = ledger.add(key, GONE).removal = Removal(seen=True)
        budget.approve(key, removal, None, counts=key is not finished)
    budget.spend(made)
    budget.spend(finished)

    clock.monotonic = lambda: 599
    assert budget.used() == 2
    clock.monotonic = lambda: 601
    assert budget.used() == 0
