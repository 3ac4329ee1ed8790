"""What Deny refuses and what it permits. The user is a cluster admin, and syncer is stopped."""

import json

import pytest

from syncer.api import marks
from tests.support.guards import EDIT, refusal, refuses_edit, refuses_scale
from tests.support.objects import build, configmap, deployment, unique
from tests.support.waiting import eventually


def label(name, value):
    return {"metadata": {"labels": {name: value}}}


def note(name, value):
    return {"metadata": {"annotations": {name: value}}}


def forged(world, name):
    annotations = {marks.SOURCE: f"ConfigMap/{world.namespace}/{name}", marks.POLICY: "shop"}
    return configmap(name, labels={marks.OWNER: world.owner}, annotations=annotations)


OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}
PATCHES = {
    "a changed value": ("cm", "menu", {"data": {"key": "other"}}),
    "an added key": ("cm", "menu", {"data": {"more": "x"}}),
    "a removed field": ("cm", "menu", {"data": None}),
    "an added field": ("cm", "menu", {"immutable": True}),
    "a secret": ("secret", "password", {"stringData": {"password": "other"}}),
    "a large object": ("cm", "large", {"data": {"key-4999": "y"}}),
    "replicas": ("deploy", "web", {"spec": {"replicas": 9}}),
    "a label": ("cm", "menu", EDIT),
    "an owner": ("cm", "menu", {"metadata": {"ownerReferences": [OWNER]}}),
    "the owner label": ("cm", "menu", label(marks.OWNER, None)),
    "every annotation": ("cm", "menu", {"metadata": {"annotations": None}}),
    "the policy mark": ("cm", "menu", note(marks.POLICY, "other")),
    "a suspend mark": ("cm", "menu", note(marks.SUSPEND, "true")),
    "a mark among kept labels": ("cm", "open", label(marks.OWNER, None)),
    "a mark among kept annotations": ("cm", "open", note(marks.SUSPEND, "true")),
    "what only other kinds keep": ("cm", "menu", note("lb.example.com/id", "1")),
    "another kind's local field": ("cm", "menu", note("deployment.kubernetes.io/revision", "1")),
    "what only other names keep": ("cm", "menu", {"data": {"local-size": "2"}}),
    "a kept field and another": ("cm", "tuned", {"data": {"local-size": "2", "shared": "2"}}),
    "more than an autoscaler's": ("deploy", "elastic", {"spec": {"replicas": 3, "paused": True}}),
}
PERMITTED = {
    "a finalizer": ("cm", "menu", {"metadata": {"finalizers": ["example.com/hold"]}}),
    "a kept annotation": ("svc", "web", note("lb.example.com/id", "1")),
    "a local annotation": ("svc", "web", note("metallb.io/ip-allocated-from-pool", "a")),
    "a kept key": ("cm", "tuned", {"data": {"local-size": None, "local-more": "1"}}),
    "a kept key in a large object": ("cm", "large", {"data": {"local-size": "1"}}),
    "labels kept by a selector": ("cm", "open", EDIT),
    "autoscaled replicas": ("deploy", "elastic", {"spec": {"replicas": 4}}),
    "a suspended copy": ("cm", "hotfix", {"data": {"key": "fixed"}}),
}


@pytest.mark.parametrize("case", PATCHES)
def test_a_patch_is_refused(denied, case):
    message = refusal(denied.member.patch, *PATCHES[case], dryRun="All")
    assert "syncer policy shop. Make the change on the host." in message


@pytest.mark.parametrize("case", PERMITTED)
def test_a_permitted_patch_goes_through(denied, case):
    kind, name, patch = PERMITTED[case]
    assert denied.member.patch(kind, name, patch, dryRun="All") != denied.member.get(kind, name)


def test_other_ways_to_write_are_refused(denied):
    member = denied.member
    assert refusal(member.edit, "cm", "menu", lambda obj: obj["data"].clear())
    assert refusal(member.apply, configmap("menu", {"key": "other"}))
    assert refusal(member.patch, denied.widgets, "widget", {"spec": {"size": 2}})
    assert refusal(member.patch, "svc", "web", label(marks.OWNER, None), subresource="status")
    assert refusal(member.patch, "deploy", "web", note(marks.HASH, "0"), subresource="status")
    assert refusal(member.delete, "cm", "menu")
    assert refusal(member.delete, "secret", "")
    assert member.get("cm", "menu")["data"] == {"key": "value"}
    assert member.find("secret", "password")


@pytest.mark.parametrize(
    "command",
    ["scale deploy/web --replicas=3", "rollout restart deploy/web", "apply -f -", "delete -f -"],
)
def test_kubectl_shows_the_refusal(denied, command):
    manifest = json.dumps(deployment("web", image="example.com/app:2"))
    done = denied.member.kubectl(*command.split(), stdin=manifest, check=False)
    assert done.returncode == 1
    assert "syncer policy shop. Make the change on the host." in done.stderr


def test_what_holds_copies_cannot_be_deleted(denied):
    member = denied.member
    for kind, name in (("ns", denied.namespace), ("crd", denied.widgets)):
        assert "would delete copies" in refusal(member.delete, kind, name, dryRun="All")
    assert not refusal(
        member.delete, "ns", member.ensure_namespace(unique("x"))["metadata"]["name"]
    )


def test_marks_cannot_be_forged(denied):
    member = denied.member
    assert "only syncer may mark" in refusal(member.create, forged(denied, "fake"))
    member.create(configmap("plain"))
    assert "only syncer may mark" in refusal(member.apply, forged(denied, "plain"))


def test_an_object_that_is_no_copy_is_free(denied):
    member = denied.member
    member.create(deployment("own", replicas=0))
    heir = eventually(lambda: member.list("rs", labels="app=web"))[0]["metadata"]
    assert heir["annotations"][marks.POLICY] == "shop"
    endpoints = eventually(lambda: member.get("Endpoints", "web"))["metadata"]
    assert endpoints["labels"][marks.OWNER] == denied.owner
    child = forged(denied, "menu")
    child["metadata"]["name"] = "child"
    member.create(child)
    assert not refuses_scale(member, "own")
    for target in ("deploy/own", f"rs/{heir['name']}", "ep/web", "cm/child"):
        assert not refuses_edit(member, *target.split("/"))
        assert not refusal(member.delete, *target.split("/"), dryRun="All")


def test_status_and_suspended_copies_are_free(denied):
    member = denied.member
    assert member.set_status(denied.widgets, "widget", {"ok": True})["status"] == {"ok": True}
    assert not refuses_scale(member, "paused")
    assert not refusal(member.delete, "cm", "hotfix", dryRun="All")


def test_only_the_exempt_get_through(denied):
    member = denied.member
    people = [
        ("oncall", [], False),
        ("velero", ["backup"], False),
        ("system:serviceaccount:kube-system:an-add-on", [], True),
        (denied.user, [], True),
    ]
    for name, groups, refused in people:
        user = member.as_user(name, ["system:masters", *groups])
        assert (refuses_edit(user, "cm", "menu"), refuses_scale(user, "web")) == (refused, refused)
        user.close()


def test_syncers_manager_name_alone_is_no_pass(denied):
    member = denied.member
    member.grant(["patch"], ["configmaps"], namespace=denied.namespace, user="developer")
    developer = member.as_user("developer", groups=())
    assert refusal(developer.patch, "cm", "menu", EDIT, fieldManager="syncer", dryRun="All")
    developer.close()


def test_the_members_controllers_do_their_work(denied):
    member = denied.member
    claim = member.get("pvc", "disk")["spec"]
    volume = {
        "accessModes": claim["accessModes"],
        "storageClassName": claim["storageClassName"],
        "capacity": claim["resources"]["requests"],
        "hostPath": {"path": "/nowhere"},
        "claimRef": {"namespace": denied.namespace, "name": "disk"},
    }
    member.create(build("v1", "PersistentVolume", unique("disk"), spec=volume))
    eventually(lambda: member.get("pvc", "disk")["status"]["phase"], equals="Bound")
    eventually(lambda: member.list("Pod", labels="app=web"))

    autoscaler = member.as_user("system:serviceaccount:kube-system:horizontal-pod-autoscaler", ())
    assert refuses_scale(member, "web")
    for name, refused in (("elastic", False), ("web", True)):
        scale = autoscaler.request("GET", member.path("deploy", name, subresource="scale"))
        scale["spec"]["replicas"], scale["metadata"]["resourceVersion"] = 3, ""
        path = member.path("deploy", name, subresource="scale")
        assert bool(refusal(autoscaler.request, "PUT", path, scale, dryRun="All")) == refused
    autoscaler.close()


def test_a_restart_writes_nothing(denied):
    denied.member.forget_requests()
    denied.once(*denied.arguments, members=[])
    assert denied.member.writes() == []


def test_a_new_identity_rolls_out_and_deletes_through_the_guard(denied):
    host, member = denied.host, denied.member
    for name in ("rolling", "doomed"):
        host.create(deployment(name))
    denied.once(*denied.arguments, members=[])
    eventually(lambda: member.list("Pod", labels="app=doomed"))

    host.apply(deployment("rolling", image="example.com/app:2"))
    host.delete("deploy", "doomed")
    member.syncer_kubeconfig.write_text(member.kubeconfig_for("successor").read_text())
    denied.once(*denied.arguments, members=[])
    eventually(lambda: len(member.list("rs", labels="app=rolling")), equals=2)
    eventually(lambda: member.list("Pod", labels="app=doomed"), equals=[])
    assert {write.code for write in member.writes(user="successor")} == {200}
    assert refuses_edit(member, "deploy", "rolling")


def test_a_namespace_deleted_by_someone_exempt_does_not_hang(denied):
    """Last, since it takes the file's copies with it."""
    oncall = denied.member.as_user("oncall")
    oncall.delete("ns", denied.namespace)
    oncall.close()
    eventually(lambda: denied.member.find("ns", denied.namespace), equals=None)
