"""Decisions that depend on another object: references, owners and autoscalers."""

import pytest

from syncer.api import marks
from syncer.api.states import Reason
from syncer.plan.paths import Unless
from tests.support.objects import build, configmap, deployment, secret
from tests.support.planning import Plan, shop_policy
from tests.support.relations import (
    CONFIGMAPS,
    EVERY_REFERENCE,
    SECRETS,
    autoscaler,
    mounting,
    owned_by,
    tls_ingress,
    using,
)

ACCOUNT = build("v1", "ServiceAccount", "account", imagePullSecrets=[{"name": "via-account"}])
REFERRED = [
    *map(configmap, CONFIGMAPS),
    *map(secret, [*SECRETS, "via-account"]),
    ACCOUNT,
    build("v1", "PersistentVolumeClaim", "claim", spec={}),
]
TEMPLATE = {"template": {"spec": EVERY_REFERENCE}}
WIDGET = build("example.com/v1", "Widget", "widget")


@pytest.mark.parametrize(
    ("api_version", "kind", "spec"),
    [
        ("v1", "Pod", EVERY_REFERENCE),
        *(("apps/v1", kind, TEMPLATE) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        ("batch/v1", "Job", TEMPLATE),
        ("batch/v1", "CronJob", {"jobTemplate": {"spec": TEMPLATE}}),
    ],
)
def test_every_reference_of_a_pod_template_is_followed(api_version, kind, spec):
    objects = [build(api_version, kind, "app", spec=spec), *REFERRED]
    plan = Plan([*objects, secret("unused")], shop_policy([kind], followReferences=["*"]))
    assert plan.copied() == {obj["metadata"]["name"] for obj in objects}


def test_only_the_listed_kinds_are_followed():
    objects = [using("app", EVERY_REFERENCE), tls_ingress("site", "tls"), secret("tls"), *REFERRED]
    plan = Plan(objects, shop_policy(["Deployment", "Ingress"], followReferences=["Secret"]))
    assert plan.copied() == {"app", "site", "tls", *SECRETS}


def test_exclude_skip_and_the_kind_rules_win_over_a_reference():
    objects = [
        mounting("app", "used", "excluded", "skipped", "kube-root-ca.crt", "elsewhere"),
        mounting("excluded-app", "of-excluded-app"),
        *map(configmap, ["used", "excluded", "kube-root-ca.crt", "of-excluded-app"]),
        configmap("skipped", annotations={marks.SKIP: "true"}),
        configmap("elsewhere", namespace="other"),
    ]
    spec = {"followReferences": ["*"], "exclude": [{"names": ["excluded*"]}]}
    assert Plan(objects, shop_policy(["Deployment"], **spec)).copied() == {"app", "used"}


def test_an_object_is_not_unreferenced_until_every_referrer_is_listed():
    menu, policy = configmap("menu"), shop_policy(["Deployment"], followReferences=["ConfigMap"])
    waiting = Plan([menu], policy, unlisted=["Deployment.apps"]).intent(menu)
    assert waiting.status.reason == Reason.WAITING_FOR_HOST


def test_one_sure_referrer_is_enough():
    orphan = mounting("orphan", "menu", **owned_by(WIDGET))
    objects = [orphan, mounting("app", "menu"), configmap("menu")]
    plan = Plan(objects, shop_policy(["Deployment"], followReferences=["ConfigMap"]))
    assert plan.copied() == {"app", "menu"}


def test_an_owned_object_is_copied_only_where_its_owner_is_not():
    gear = build("example.com/v1", "Gear", "gear", owned_by(WIDGET))
    child, grandchild = secret("child", **owned_by(WIDGET)), secret("grand", **owned_by(gear))
    owners = shop_policy(["Widget"], "owners", members={"names": ["operated"]})
    plan = Plan([WIDGET, gear, child, grandchild], shop_policy(["Secret"]), owners)
    assert plan.copied("plain") == {"child", "grand"}
    assert plan.copied("operated") == {"widget"}
    assert plan.intent(child, "operated").releases


def test_what_a_built_in_workload_makes_is_never_copied():
    app = build("apps/v1", "DaemonSet", "app")
    child = build("v1", "Pod", "child", owned_by(app))
    assert Plan([app, child], shop_policy(["Pod"])).copied() == set()


def test_a_missing_owner_is_reported_under_the_policy_that_waits_for_it():
    child = secret("child", **owned_by(WIDGET))
    want = Plan([child], shop_policy(["Secret"])).intent(child)
    assert want.policy == "test"
    assert "its owner Widget.example.com/widget is not on the host" in want.status.message


def test_a_ring_of_owners_ends():
    one = secret("one", **owned_by(secret("two")))
    two = secret("two", **owned_by(one))
    assert Plan([one, two], shop_policy(["Secret"])).copied() <= {"one", "two"}


def test_replicas_are_the_members_only_where_the_autoscaler_goes():
    web, other = deployment("web"), deployment("other")
    scalers = shop_policy(["HorizontalPodAutoscaler"], "scalers", members={"names": ["big"]})
    plan = Plan([web, other, autoscaler("hpa", "web")], shop_policy(["Deployment"]), scalers)
    assert plan.intent(web, "big").recipe.kept == (
        ("spec", Unless("replicas", 0, changeable=True)),
    )
    assert plan.intent(web, "big").to_create()["spec"]["replicas"] == 1
    assert plan.intent(web, "small").recipe.kept == plan.intent(other, "big").recipe.kept == ()
