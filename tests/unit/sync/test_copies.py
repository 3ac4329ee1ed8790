from types import SimpleNamespace

from syncer.plan.selection import GONE
from syncer.sync.copies import Copies
from syncer.sync.ledger import Ledger
from syncer.sync.settings import EngineSettings
from tests.support.objects import configmap
from tests.support.planning import Plan, key_of, shop_policy


def test_a_copy_that_a_list_turns_up_counts_as_queued_before_any_worker_has_it():
    """Otherwise `--once` could find nothing left to do in that moment."""
    source, ledger = configmap("menu"), Ledger()
    desired = Plan([source], shop_policy()).want(source)
    copy = desired.to_create()
    copy["metadata"] |= {"uid": "u", "resourceVersion": "1"}
    queue, settings = SimpleNamespace(add=lambda *_: None), EngineSettings("owner", "system")
    copies = Copies(None, ledger, queue, None, settings, lambda key: GONE)

    copies.store(key_of(source), copy, desired.recipe.resource, live=False)

    assert ledger.tallies["test"].queued == 1
