"""What a member's admission set at creation is the member's, in any kind and after a restart."""

import pytest

from tests.e2e.kinds.samples import job, pod, uid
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
