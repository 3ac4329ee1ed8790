"""What is in force after each edit, good or refused."""

import pytest

from syncer.api.catalog import Catalog
from syncer.api.load.validate import parse_member
from syncer.api.model import Metadata
from syncer.api.states import Problem
from syncer.inputs.snapshot import MemberSetup, Refusal, Snapshot
from tests.support.objects import API_VERSION, build
from tests.support.planning import CATALOG, shop_policy

PROBLEM = Problem("InvalidSpec", "a typo")
GOOD = shop_policy()
TYPO = shop_policy(["*"], exclude=[{"kinds": ["Secrte"]}], priority=9, guard="Deny")
UNPARSED = Refusal(Metadata(name="test", generation=2), (PROBLEM,))


def after(*versions):
    snapshot = Snapshot()
    for version in versions:
        snapshot = snapshot.with_policies([version] if version else [], CATALOG)
    return snapshot


def made_again(refused):
    return Refusal(refused.metadata.model_copy(update={"uid": "another"}), refused.problems)


def test_an_unchanged_policy_is_not_disturbed():
    before = after(GOOD)
    assert before.with_policies([shop_policy()], CATALOG).policies_changed_since(before) == set()


def test_changing_a_patch_from_1_to_true_is_an_edit():
    wrong, right = (shop_policy(overrides=[{"mergePatch": {"immutable": v}}]) for v in (1, True))
    assert after(wrong, right).policies["test"].spec.overrides[0].merge_patch["immutable"] is True


@pytest.mark.parametrize("refused", [TYPO, UNPARSED])
def test_a_refused_edit_leaves_the_last_good_version_in_force(refused):
    good = after(GOOD)
    kept = good.with_policies([refused], CATALOG).with_policies([refused], CATALOG)
    assert kept.policies["test"] is good.policies["test"]
    assert kept.latest_policy("test") == refused.metadata
    assert ({*kept.refused_policies}, kept.stopped_policies) == ({"test"}, set())
    assert kept.with_policies([GOOD], CATALOG) == good


@pytest.mark.parametrize(
    "versions", [[TYPO], [UNPARSED], [GOOD, None, TYPO], [GOOD, made_again(UNPARSED)]]
)
def test_with_no_last_good_version_a_policy_is_stopped(versions):
    snapshot = after(*versions)
    assert (snapshot.policies, snapshot.stopped_policies) == ({}, {"test"})


def test_the_last_good_version_follows_the_hosts_kinds():
    fewer = Catalog({kind: each for kind, each in CATALOG.kinds.items() if "Widget" not in kind})
    everything = Snapshot().with_policies([shop_policy(["*"])], fewer)
    kept = everything.with_policies([TYPO], CATALOG)
    gained = kept.policies["test"].watches.keys() - everything.policies["test"].watches.keys()
    assert gained == {"Widget.example.com"}


def test_a_policy_that_a_new_kind_shows_to_be_wrong_is_stopped():
    nowhere = shop_policy(resources=[{"kinds": ["Widget"]}])
    waiting = Snapshot().with_policies([nowhere], Catalog())
    assert waiting.stopped_policies == set()
    assert waiting.with_policies([nowhere], CATALOG).stopped_policies == {"test"}


def test_a_refused_member_runs_in_its_last_good_version_unless_it_is_a_new_one():
    spec = {"kubeconfig": {"secretRef": {"name": "edge"}}}
    edge = parse_member(build(API_VERSION, "MemberCluster", "edge", spec=spec))
    refused = Refusal(Metadata(name="edge", labels={"env": "new"}), (PROBLEM,))
    running = Snapshot().with_members([edge], [MemberSetup(edge, PROBLEM)])
    assert running.members_to_run([refused]) == [edge]
    assert running.members_to_run([made_again(refused)]) == []
    stopped = running.with_members([made_again(refused)], [])
    assert (stopped.members, stopped.member_names) == ({}, {"edge"})
