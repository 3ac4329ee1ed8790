"""Values that live on members' copies. A failure here means that a release would orphan or
re-examine existing copies: change the code back, not the value."""

import hashlib

import pytest

from syncer.api import marks
from syncer.inputs.flags import default_policy_name
from syncer.inputs.options import Options
from tests.support.objects import build, configmap, deployment
from tests.support.planning import Plan, shop_policy


def marks_of(obj, **spec):
    want = Plan([obj], shop_policy([obj["kind"]], **spec)).intent(obj)
    return want.to_create()["metadata"]["annotations"]


def test_the_hash_is_sha256_of_sorted_compact_json():
    text = (
        '{"data":{"a":"é<","b":"2"},"metadata":{"annotations":{"clustersyncer.io/hash":"",'
        '"clustersyncer.io/owner":"owner","clustersyncer.io/policy":"test",'
        '"clustersyncer.io/source":"ConfigMap/shop/menu"},'
        '"labels":{"clustersyncer.io/owner":"owner"}}}'
    )
    mark = marks_of(configmap("menu", {"b": "2", "a": "é<"}))[marks.HASH]
    assert (
        mark == hashlib.sha256(text.encode()).hexdigest()[:32] == "d108528073345b6eb2f5d5f163141bad"
    )


def test_the_hash_covers_overrides_and_leaves_out_the_members_fields():
    spec = {
        "overrides": [{"mergePatch": {"metadata": {"labels": {"on": "${member.name}"}}}}],
        "keepOnMember": [{"resources": [{"kinds": ["*"]}], "paths": ["/spec/replicas"]}],
    }
    for count in (1, 2):
        web = deployment(
            "web", count, annotations={"deployment.kubernetes.io/revision": f"{count}"}
        )
        with_nothing_kept = marks_of(web, overrides=spec["overrides"])[marks.HASH]
        mark = marks_of(web, **spec)[marks.HASH]
        assert mark == f"228bb4757f760809eb8937fd0354adda.{with_nothing_kept}"


@pytest.mark.parametrize(
    ("obj", "mark"),
    [
        (configmap("menu"), "ConfigMap/shop/menu"),
        (deployment("web"), "Deployment.apps/shop/web"),
        (
            build("rbac.authorization.k8s.io/v1", "ClusterRole", "team:view"),
            "ClusterRole.rbac.authorization.k8s.io//team:view",
        ),
    ],
)
def test_the_source_mark(obj, mark):
    assert marks_of(obj)["clustersyncer.io/source"] == mark


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("cli-799e800e9a", [{"namespaces": ("shop",)}, {"namespaces": ("shop",), "kinds": ("*",)}]),
        ("cli-840528f164", [{"all_namespaces": True}, {"all_namespaces": True, "owner_id": "x"}]),
        (
            "cli-5e86961387",
            [
                {"namespaces": ("a", "b"), "kinds": ("cm", "Secret"), "selector": "x=1,y!=2"},
                {"namespaces": ("b", "a", "a"), "kinds": ("secret", "CM"), "selector": "y!=2, x=1"},
            ],
        ),
    ],
)
def test_the_name_of_a_policy_made_from_flags(name, spellings):
    assert [default_policy_name(Options(**flags)) for flags in spellings] == [name, name]
