from dataclasses import replace

import pytest

from syncer.api.catalog import Catalog, Resource
from syncer.api.policy import ClusterSyncPolicy
from syncer.plan.holds import Batch, hold
from syncer.plan.policy import compile_policy
from tests.support.objects import policy

VERBS = frozenset({"list", "watch", "create", "update", "delete"})
CATALOG = Catalog({"ConfigMap": (Resource("", "v1", "ConfigMap", "configmaps", True, VERBS),)})
ONE_SEEN = Batch(size=1, recent=0, unseen=0, standing=0, copies=1000)


def reason(kinds=("ConfigMap",), limit=100, **batch):
    resource = ClusterSyncPolicy.model_validate(policy("shop", kinds, deleteLimit=limit))
    problem = hold(replace(ONE_SEEN, **batch), compile_policy(resource, CATALOG))
    return problem and problem.reason


@pytest.mark.parametrize(
    ("size", "recent", "limit", "held"),
    [
        (100, 0, 100, False),
        (101, 0, 100, True),
        (40, 60, 100, False),
        (41, 60, 100, True),
        (1, 0, 0, True),
    ],
)
def test_the_limit_covers_the_batch_and_the_last_ten_minutes(size, recent, limit, held):
    assert reason(size=size, recent=recent, limit=limit) == ("DeleteLimit" if held else None)


@pytest.mark.parametrize(
    ("unseen", "standing", "copies", "held"),
    [
        (5, 5, 6, False),
        (6, 0, 24, False),
        (6, 0, 23, True),
        (1, 1, 1, True),
        (5, 1, 5, True),
        (5, 0, 5, False),
    ],
)
def test_unseen_removals_are_held_when_many_or_all_with_sources_standing(
    unseen, standing, copies, held
):
    found = reason(size=unseen, unseen=unseen, standing=standing, copies=copies)
    assert found == ("UnseenRemoval" if held else None)


def test_seen_removals_may_take_every_copy():
    assert reason(size=50, copies=50) is None


def test_an_unknown_kind_holds_only_unseen_removals():
    assert reason(["ConfigMpa"], unseen=1) == "UnknownKind"
    assert reason(["ConfigMpa"]) is None
