"""What a member's admission set at creation is the member's, in any kind and after a restart."""

import pytest

from tests.e2e.kinds.samples import job, noted, pod, stateful_set, uid
from tests.support.objects import build, configmap, crd, custom, deployment, policy, service
from tests.support.waiting import eventually

CLASS = "example.com/nlb"
TOLERATION = {"key": "spot", "operator": "Exists"}
SIDECAR = {"name": "proxy", "image": "example.com/proxy"}


def admit(obj):
    """It adds, changes and removes; in maps, in lists of named items and in plain lists."""
    kind, spec = obj["kind"], obj.get("spec", {})
    pod_spec = spec.get("template", {}).get("spec", spec)
    if kind == "Service":
        spec["loadBalancerClass"] = CLASS
    elif kind == "ConfigMap" and obj["metadata"]["name"] == "menu":
        obj["metadata"]["annotations"]["example.com/ticket"] = "1"
    elif kind == "Widget":
        spec["zones"].append("local")
        spec.pop("public")
    elif "containers" in pod_spec:
        app = pod_spec["containers"][0]
        app["image"] = f"mirror.{app['image']}"
        pod_spec["containers"].append(SIDECAR)
        pod_spec.setdefault("tolerations", []).append(TOLERATION)


@pytest.fixture(scope="module")
def world(module_world):
    return module_world


def content(site, kind, name):
    obj = site.get(kind, name)
    notes = {k: v for k, v in obj["metadata"]["annotations"].items() if "example.com" in k}
    return obj["metadata"]["uid"], notes, obj.get("spec"), obj.get("data")


def test_it_outlasts_repairs_host_changes_and_restarts(world, host, member, namespace, webhooks):
    definition = crd()
    widgets = member.install(definition)
    host.install(definition)
    resources = ["services", "configmaps", "deployments", "jobs", "widgets"]
    webhooks.mutating(member, admit, resources=resources, operations=["CREATE"])
    sources = {
        "svc": service("gate", "LoadBalancer"),
        "cm": configmap("menu"),
        "deploy": deployment("web", replicas=0),
        "job": job("migrate", suspend=True),
        widgets: custom(definition, "one", {"zones": ["a"], "public": True}),
    }
    names = [(kind, host.create(source)["metadata"]["name"]) for kind, source in sources.items()]
    config = "--config", world.config(policy(namespace, sources, onImmutable="Recreate"))
    world.once(*config)
    created = [content(member, *name) for name in names]
    assert all(mark in str(created) for mark in (CLASS, "ticket", "mirror.", "proxy", "local"))

    def label(site, value):
        for name in names:
            site.patch(*name, {"metadata": {"labels": {"tier": value}}})

    def converged(value):
        labels = [member.get(*name)["metadata"]["labels"].get("tier") for name in names]
        return labels == [value] * len(names)

    member.forget_requests()
    world.once(*config)
    assert member.writes() == []
    for site, value, expected in ((member, "theirs", None), (host, "gold", "gold")):
        label(site, value)
        world.once(*config)
        assert converged(expected)
        assert [content(member, *name) for name in names] == created

    run = world.start(*config)
    run.wait_copies(Synced=len(names))
    for site, value in ((host, "silver"), (member, "theirs")):
        label(site, value)
        eventually(lambda: converged("silver"))
    assert [content(member, *name) for name in names] == created

    # What the host sets or takes away still travels, and what a member's user adds is still drift.
    host.patch("svc", "gate", {"spec": {"selector": {"app": None, "role": "gate"}}})
    eventually(lambda: member.get("svc", "gate")["spec"]["selector"], equals={"role": "gate"})
    member.patch("cm", "menu", {"data": {"more": "1"}, "metadata": {"managedFields": [{}]}})
    eventually(lambda: member.get("cm", "menu")["data"], equals={"key": "value"})
    assert member.get("svc", "gate")["spec"]["loadBalancerClass"] == CLASS
    assert member.writes(verb="delete") == []
    run.stop()


def test_a_host_change_gets_what_a_new_copy_would(world, host, member, namespace, webhooks):
    def on_create(obj):
        if obj["kind"] == "StatefulSet":
            obj["metadata"]["annotations"].setdefault("example.com/scheme", "internal")
            template = obj["spec"]["template"]["spec"]
            template["containers"][0]["image"] = f"mirror.{template['containers'][0]['image']}"
            template.setdefault("tolerations", []).append(TOLERATION)

    def always(obj):
        if obj["kind"] == "StatefulSet" and "inject" in obj["metadata"]["annotations"]:
            containers = obj["spec"]["template"]["spec"]["containers"]
            containers += [SIDECAR] if len(containers) == 1 else []

    def pod_template():
        return member.get("sts", "db")["spec"]["template"]["spec"]

    webhooks.mutating(member, on_create, resources=["statefulsets"], operations=["CREATE"])
    webhooks.mutating(member, always, resources=["statefulsets"])
    notes = {"inject": "yes", "example.com/scheme": "public"}
    host.create(stateful_set("db", replicas=0) | {"metadata": {"name": "db", "annotations": notes}})
    flags = "-n", namespace, "--kinds", "sts"
    world.once(*flags)
    assert len(pod_template()["containers"]) == 2

    gpu = {"key": "gpu", "operator": "Exists"}
    changed = {"containers": [{"name": "app", "image": "app:2"}], "tolerations": [gpu]}
    host.patch("sts", "db", noted(dict.fromkeys(notes)) | {"spec": {"template": {"spec": changed}}})
    world.once(*flags)
    assert [each["image"] for each in pod_template()["containers"]] == ["mirror.app:2"]
    assert pod_template()["tolerations"] == [gpu, TOLERATION]
    assert member.get("sts", "db")["metadata"]["annotations"]["example.com/scheme"] == "internal"

    # With no room for a trial, a value that only we have written is left as admission made it.
    quota = build("v1", "ResourceQuota", "full", spec={"hard": {"count/statefulsets.apps": "1"}})
    member.create(quota)
    eventually(lambda: member.get("ResourceQuota", "full")["status"]["used"])
    world.once(*flags)
    assert pod_template()["containers"][0]["image"] == "mirror.app:2"
    assert pod_template()["tolerations"] == [gpu, TOLERATION]


def test_a_pod_is_resized_in_place(world, host, member, namespace):
    def resize(site, cpu):
        step = {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": cpu}
        site.patch("pod", "worker", [step], None, "resize")

    def resources():
        return member.get("pod", "worker")["spec"]["containers"][0]["resources"]

    member.ensure_namespace()
    limits = [{"type": "Container", "defaultRequest": {"memory": "64Mi"}}]
    member.create(build("v1", "LimitRange", "limits", spec={"limits": limits}))
    source = pod("worker")
    source["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "100m"}}
    eventually(lambda: host.create(source))
    run = world.start("-n", namespace, "--kinds", "pod", "--policy-name", "pods")
    before = eventually(lambda: uid(member, "pod", "worker"))
    expected = {"requests": {"cpu": "300m", "memory": "64Mi"}}

    resize(host, "300m")
    eventually(resources, equals=expected)
    resize(member, "200m")
    eventually(resources, equals=expected)

    run.wait_copies(Synced=1, Failed=0)
    assert uid(member, "pod", "worker") == before
