"""Writes go from what is needed to what needs it, and deletes the other way."""

from syncer.api import marks
from tests.support.objects import (
    build,
    configmap,
    crd,
    custom,
    deployment,
    namespace_object,
    policy,
    service,
    unique,
)
from tests.support.waiting import eventually

APP = {"app": "shop"}
FINALIZER = "example.com/cleanup"


def test_deletes_go_in_reverse_and_an_operator_outlasts_its_resources(scene):
    host, member, definition = scene.host, scene.member, crd()
    widgets = member.install(definition)
    host.install(definition)
    objects = {
        "sa": build("v1", "ServiceAccount", "operator", {"labels": APP}),
        "cm": configmap("operator", labels=APP),
        "svc": service("operator", labels=APP),
        "deploy": deployment("operator", replicas=0, labels=APP),
        widgets: custom(definition, "operator", labels=APP),
    }
    for obj in objects.values():
        host.create(obj)
    scene.fill(1, labels=APP)
    scene.select(*objects)
    scene.wait(Synced=6)
    member.patch(widgets, "operator", {"metadata": {"finalizers": [FINALIZER]}})

    scene.select(*objects, exclude=[{"names": ["operator"]}])
    eventually(lambda: member.get(widgets, "operator")["metadata"]["deletionTimestamp"])
    scene.stage.settle()
    scene.wait(Synced=1, Pending=5)
    assert [write.resource for write in scene.deletes()] == ["widgets"]
    assert member.get(widgets, "operator")["metadata"]["finalizers"] == [FINALIZER]

    member.patch(widgets, "operator", {"metadata": {"finalizers": None}})
    scene.wait(Synced=1)
    order = ["widgets", "deployments", "services", "configmaps", "serviceaccounts"]
    assert [write.resource for write in scene.deletes()] == order


def test_a_missing_namespace_gets_the_hosts_labels_and_is_then_left_alone(scene):
    host, member = scene.host, scene.member
    host.patch("ns", scene.name, {"metadata": {"labels": APP, "annotations": {"note": "host"}}})
    scene.fill(5, labels=APP)
    scene.select()
    scene.wait(Synced=5)
    made = member.get("ns", scene.name)["metadata"]
    assert made["labels"] == APP | {"kubernetes.io/metadata.name": scene.name}
    assert "annotations" not in made

    host.patch("ns", scene.name, {"metadata": {"labels": {"app": "other"}}})
    host.delete("cm", "", labelSelector="app=shop")
    scene.wait()
    assert [write.verb for write in member.writes(resource="namespaces")] == ["create"]
    assert member.get("ns", scene.name)["metadata"] == made


def test_contents_wait_for_a_selected_namespace_to_be_copied(scene):
    scene.fill(2)
    broken = {"op": "remove", "path": "/metadata/labels/absent"}
    override = {"resources": [{"kinds": ["Namespace"]}], "jsonPatch": [broken]}
    scene.select("Namespace", "ConfigMap", overrides=[override])
    scene.wait(Failed=1, Pending=2)
    scene.stage.settle()
    assert scene.member.find("ns", scene.name) is None

    scene.select("Namespace", "ConfigMap")
    scene.wait(Synced=3)
    assert marks.OWNER in scene.member.get("ns", scene.name)["metadata"]["labels"]
    written = [write.resource for write in scene.member.writes(namespace=scene.name)]
    assert written[-2:] == ["configmaps", "configmaps"]


def test_copies_wait_out_a_namespace_that_is_deleted_on_the_member(scene):
    member, names = scene.member, scene.fill(3)
    scene.select()
    scene.wait(Synced=3)
    member.create(configmap("theirs", finalizers=[FINALIZER]))
    member.forget_requests()

    member.delete("ns", scene.name)
    scene.warning("NamespaceTerminating")
    scene.wait(Pending=3)
    looks = len(member.reads(resource="namespaces", name=scene.name))
    eventually(lambda: len(member.reads(resource="namespaces", name=scene.name)) >= looks + 2)
    assert len(member.writes(namespace=scene.name)) <= len(names)

    member.patch("cm", "theirs", {"metadata": {"finalizers": None}})
    scene.wait(Synced=3)
    assert scene.copies() == names


def test_a_backlog_is_written_in_order(world, host, member, namespace):
    for obj in (
        deployment("web", replicas=0),
        service("web"),
        configmap("web"),
        build("v1", "ServiceAccount", "web"),
    ):
        host.create(obj)
    kinds = ["Deployment", "Service", "ConfigMap", "ServiceAccount"]
    own_namespace = {"kinds": ["Namespace"], "names": [namespace]}
    late = policy(namespace, kinds)
    late["spec"]["resources"].append(own_namespace)
    # Until its namespace can be copied, everything piles up.
    broken = {"op": "remove", "path": "/metadata/labels/absent"}
    override = {"resources": [{"kinds": ["Namespace"]}], "jsonPatch": [broken]}
    config = world.config(late | {"spec": late["spec"] | {"overrides": [override]}})
    run = world.start("--config", config, "--member-concurrency", "1")
    run.wait_copies(Failed=1, Pending=4)
    # Each kind is watched on the member before its copy asks for the namespace.
    eventually(lambda: len({read.resource for read in member.reads(verb="watch")}), equals=4)
    run.wait_idle()

    member.create(namespace_object(namespace))
    run.wait_copies(Synced=4)
    order = ["serviceaccounts", "configmaps", "services", "deployments"]
    assert [write.resource for write in member.writes()] == order


def test_only_what_may_be_its_operator_waits_for_a_stuck_custom_resource(scene):
    host, member, definition = scene.host, scene.member, crd()
    widgets = member.install(definition)
    host.install(definition)
    system, unrelated = (host.ensure_namespace(unique(n))["metadata"]["name"] for n in "ab")
    operator = deployment("operator", replicas=0, namespace=system)
    operator["spec"]["template"]["spec"]["serviceAccountName"] = "operator"
    for obj in (custom(definition, "stuck"), operator, deployment("web", 0, namespace=unrelated)):
        host.create(obj)
    namespaces = [scene.name, system, unrelated]
    scene.select(resources=[{"kinds": [widgets, "deploy"], "namespaces": namespaces}])
    scene.wait(Synced=3)
    member.patch(widgets, "stuck", {"metadata": {"finalizers": [FINALIZER]}})
    host.delete(widgets, "stuck")
    eventually(lambda: member.get(widgets, "stuck")["metadata"]["deletionTimestamp"])

    host.delete("deploy", "operator", system)
    host.delete("deploy", "web", unrelated)

    eventually(lambda: member.find("deploy", "web", unrelated), equals=None)
    scene.stage.settle()
    assert member.find("deploy", "operator", system)
    member.patch(widgets, "stuck", {"metadata": {"finalizers": None}})
    scene.wait()


def test_a_namespace_that_we_made_is_taken_over_and_the_members_own_is_not(scene):
    theirs = unique("theirs")
    for site in (scene.host, scene.member):
        site.ensure_namespace(theirs)
    scene.fill(1)
    scene.select()
    scene.wait(Synced=1)

    rules = [{"kinds": ["ConfigMap", "Namespace"], "namespaces": [scene.name, theirs]}]
    scene.select(resources=rules)

    scene.wait(Synced=2, Conflict=1)
    assert marks.OWNER in scene.member.get("ns", scene.name)["metadata"]["labels"]
    assert "remove" not in scene.warning("NotOurs")["event"].lower()

    # Once released it is the member's, although we made it.
    scene.host.patch("ns", scene.name, {"metadata": {"annotations": {marks.SKIP: "true"}}})
    scene.wait(Synced=1, Conflict=1)
    scene.host.patch("ns", scene.name, {"metadata": {"annotations": {marks.SKIP: None}}})
    scene.wait(Synced=1, Conflict=2)
