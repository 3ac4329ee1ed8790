"""Which objects a policy selects for a member, and which policy wins."""

import pytest

from syncer.api import marks
from syncer.api.states import Reason
from syncer.plan.policy import compile_policy
from syncer.plan.selection import GONE
from tests.support.objects import build, configmap, namespace_object, secret
from tests.support.planning import CATALOG, Plan, shop_policy

GOLD = {"matchLabels": {"tier": "gold"}}
PLACES = ("shop", "team-a", "team-b", "kube-system", "syncer-system")
HOST = [
    *(namespace_object(n, labels={} if n == "team-b" else {"tier": "gold"}) for n in PLACES),
    *(configmap(f"in-{name}", namespace=name) for name in PLACES),
    secret("db", labels={"tier": "gold"}),
    secret("db-local"),
    build("v1", "Event", "event"),
    build("rbac.authorization.k8s.io/v1", "ClusterRole", "viewer"),
]


@pytest.mark.parametrize(
    ("kinds", "fields", "expected"),
    [
        ("*", {"namespaces": ["shop"]}, "in-shop db db-local"),
        ("configmaps", {"namespaces": ["team-*"]}, "in-team-a in-team-b"),
        ("ConfigMap", {"namespaces": ["*"]}, "in-shop in-team-a in-team-b"),
        ("ConfigMap", {"namespaces": ["kube-*"]}, ""),
        ("ConfigMap", {"namespaces": ["kube-system", "syncer-system"]}, "in-kube-system"),
        ("ConfigMap", {"namespaceSelector": GOLD}, "in-shop in-team-a"),
        ("ConfigMap", {"namespaceSelector": GOLD, "namespaces": ["team-*"]}, "in-team-a"),
        ("*", {"namespaces": ["*"], "names": ["db*"]}, "db db-local"),
        ("*", {"namespaces": ["*"], "labelSelector": GOLD}, "db"),
        ("*", {"namespaces": ["*"], "labelSelector": GOLD, "names": ["*-local"]}, ""),
        ("ClusterRole", {}, "viewer"),
        ("Namespace", {}, "shop team-a team-b"),
        ("Namespace", {"namespaceSelector": GOLD}, "shop team-a"),
        ("Namespace", {"names": ["kube-system", "syncer-system"]}, "kube-system"),
    ],
)
def test_every_field_of_an_entry_must_match(kinds, fields, expected):
    plan = Plan(HOST, shop_policy(resources=[{"kinds": [kinds], **fields}]))
    assert plan.copied() == set(expected.split())


@pytest.mark.parametrize(
    ("exclude", "left_out"),
    [
        ({"names": ["*-local"]}, "db-local"),
        ({"kinds": ["Secret"]}, "db db-local"),
        ({"kinds": ["Secret"], "labelSelector": GOLD}, "db"),
        ({"namespaces": ["team-*"]}, "in-team-a in-team-b"),
        ({"kinds": ["ConfigMap"], "namespaceSelector": GOLD}, "in-shop in-team-a"),
    ],
)
def test_any_entry_selects_and_exclude_wins(exclude, left_out):
    resources = [{"kinds": ["*"], "namespaces": ["*"]}, {"kinds": ["ClusterRole"]}]
    everything = {"in-shop", "in-team-a", "in-team-b", "db", "db-local", "viewer"}
    plan = Plan(HOST, shop_policy(resources=resources, exclude=[exclude]))
    assert plan.copied() == everything - set(left_out.split())


def test_members_match_by_name_and_labels_together():
    plan = Plan(HOST, shop_policy(members={"names": ["edge-*"], "labelSelector": GOLD}))
    assert plan.copied("edge-1", tier="gold") == {"in-shop"}
    assert plan.copied("edge-1", tier="tin") == plan.copied("core", tier="gold") == set()


def test_a_copy_is_never_a_source_and_skip_is_obeyed():
    marked = {marks.OWNER: "another", marks.SOURCE: "ConfigMap/shop/copy"}
    objects = [
        configmap("copy", annotations=marked),
        configmap("inherits-marks", annotations=marked),
        configmap("skipped", annotations={marks.SKIP: "true"}),
        configmap("not-skipped", annotations={marks.SKIP: "false"}),
    ]
    rule = {"kinds": ["ConfigMap"], "namespaces": ["shop"], "names": ["copy", "skipped", "*"]}
    assert Plan(objects, shop_policy(resources=[rule])).copied() == {
        "inherits-marks",
        "not-skipped",
    }


@pytest.mark.parametrize(
    ("first", "winner"),
    [
        ({}, "a"),
        ({"priority": -1}, "b"),
        ({"priority": 9, "exclude": [{"names": ["menu"]}]}, "b"),
        ({"priority": 9, "members": {"names": ["other"]}}, "b"),
    ],
)
def test_priority_then_name_decides_among_those_that_select(first, winner):
    menu = configmap("menu")
    plan = Plan([menu], shop_policy(name="b"), shop_policy(name="a", **first))
    assert plan.intent(menu).policy.name == winner


def test_not_knowing_is_never_a_no():
    menu = configmap("menu")
    assert Plan([], shop_policy()).intent(menu) is GONE
    waiting = Plan([], shop_policy(), unlisted=["ConfigMap"]).intent(menu)
    assert waiting.status.reason == Reason.WAITING_FOR_HOST
    by_label = shop_policy(name="a", resources=[{"kinds": ["*"], "namespaceSelector": GOLD}])
    waiting = Plan([menu], by_label, shop_policy(name="b"), unlisted=["Namespace"]).intent(menu)
    assert waiting.status.reason == Reason.WAITING_FOR_HOST


@pytest.mark.parametrize(
    ("spec", "text", "refused"),
    [
        ({"kinds": ["Widgit"]}, "spec.resources[0].kinds: the host serves no kind", False),
        ({"kinds": ["Event"]}, "Event is never copied", False),
        ({"exclude": [{"kinds": ["Secrte"]}]}, "Did you mean Secret?", True),
        ({"exclude": [{"kinds": ["Deploymnt.apps"]}]}, "Did you mean Deployment.apps?", True),
        ({"resources": [{"kinds": ["Widget"]}]}, "needs namespaces", True),
    ],
)
def test_mistakes_that_only_the_hosts_kinds_reveal(spec, text, refused):
    compiled = compile_policy(shop_policy(**spec), CATALOG)
    (problem,) = compiled.problems
    assert text in problem.message
    assert bool(compiled.mistakes) is refused
