"""Whatever a member does to a copy, one write undoes it."""

import signal

import pytest

from syncer.api import marks
from tests.support.objects import configmap, deployment, service, unique
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def run(module_world):
    return module_world.start("-n", module_world.namespace, "--kinds", "cm,deploy,svc")


def essence(obj):
    metadata = obj["metadata"]
    notes = {k: v for k, v in metadata.get("annotations", {}).items() if "revision" not in k}
    kept = metadata.get("labels"), notes, metadata.get("ownerReferences")
    return kept, obj.get("data"), obj.get("spec")


def undone(world, run, source, vandalise):
    """The log line of the one write that puts a vandalised copy back."""
    member, kind, name = world.member, source["kind"], source["metadata"]["name"]
    world.host.create(source)
    before = eventually(lambda: member.get(kind, name))
    if kind == "Deployment":
        # Its controller's first writes would race with ours and cost a 409.
        eventually(lambda: member.get(kind, name)["status"]["conditions"][1])
    world.settle(run)
    member.forget_requests()

    vandalise(member, kind, name)
    eventually(lambda: essence(member.get(kind, name)), equals=essence(before))
    world.settle(run)

    assert len([write for write in member.writes() if write.code != 409]) == 1
    [line] = [each for each in run.logs(why="drift") if each["object"].endswith(f"/{name}")]
    return line


def patching(patch):
    return lambda member, kind, name: member.patch(kind, name, patch, fieldManager="vandal")


def without_marks(member, kind, name):
    gone = dict.fromkeys((marks.OWNER, marks.SOURCE, marks.POLICY, marks.HASH))
    member.patch(kind, name, {"metadata": {"labels": gone, "annotations": gone}})


@pytest.mark.parametrize(
    ("patch", "path", "by"),
    [
        ({"data": {"tea": "9"}}, "/data/tea", "vandal"),
        ({"data": {"gin": "9"}}, "/data/gin", "vandal"),
        ({"data": {"tea": None}}, "/data/tea", "unknown"),
        ({"metadata": {"labels": {"a/b": "c"}}}, "/metadata/labels/a~1b", "vandal"),
        ({"metadata": {"annotations": {"a": "c"}}}, "/metadata/annotations/a", "vandal"),
        (
            {"metadata": {"annotations": {marks.HASH: None}}},
            "/metadata/annotations/clustersyncer.io~1hash",
            "unknown",
        ),
        (
            {"metadata": {"annotations": {marks.SUSPEND: "true"}}},
            "/metadata/annotations/clustersyncer.io~1suspend",
            "vandal",
        ),
        (
            {"metadata": {"labels": {marks.OWNER: "someone-else"}}},
            "/metadata/labels/clustersyncer.io~1owner",
            "vandal",
        ),
    ],
)
def test_an_edit_is_undone_and_logged_with_its_path(module_world, run, patch, path, by):
    source = configmap(unique("menu"), {"tea": "2", "ale": "3"})
    line = undone(module_world, run, source, patching(patch))
    assert (line["event"], line["paths"], line["by"]) == ("repaired", [path], by)


def test_an_added_owner_is_undone(module_world, run):
    namespace = eventually(lambda: module_world.member.get("ns", "default"))["metadata"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": namespace["uid"]}
    adopt = patching({"metadata": {"ownerReferences": [owner]}})
    line = undone(module_world, run, configmap("owned"), adopt)
    assert (line["paths"], line["by"]) == (["/metadata/ownerReferences/default"], "vandal")


def test_removing_every_mark_is_undone_in_place(module_world, run):
    assert undone(module_world, run, configmap("stripped"), without_marks)["verb"] == "update"


def test_a_delete_is_undone(module_world, run):
    line = undone(module_world, run, configmap("lost"), lambda m, kind, name: m.delete(kind, name))
    assert (line["event"], line["verb"]) == ("restored", "create")


def test_a_sidecar_is_undone(module_world, run):
    sidecar = {"name": "spy", "image": "example.com/spy:1"}
    add = patching([{"op": "add", "path": "/spec/template/spec/containers/-", "value": sidecar}])
    line = undone(module_world, run, deployment("sided", replicas=0), add)
    assert line["paths"] == ["/spec/template/spec/containers/spy"]


def test_kubectl_scale_is_undone(module_world, run):
    def scale(member, kind, name):
        member.kubectl("scale", f"{kind}/{name}", "--replicas=5")

    line = undone(module_world, run, deployment("scaled"), scale)
    assert (line["paths"], line["by"]) == (["/spec/replicas"], "kubectl")


def test_a_repaired_service_keeps_its_address_and_node_port(module_world, run):
    retarget = patching({"spec": {"selector": {"app": "evil"}}})
    assert undone(module_world, run, service("gate", "NodePort"), retarget)["verb"] == "update"


def test_a_copy_made_immutable_is_recreated(module_world, run):
    world, member = module_world, module_world.member
    world.host.create(configmap("frozen", {"tea": "2"}))
    eventually(lambda: member.get("cm", "frozen"))
    member.patch("cm", "frozen", {"immutable": True, "data": {"tea": "9"}})

    eventually(lambda: member.get("cm", "frozen")["data"], equals={"tea": "2"})
    assert "immutable" not in member.get("cm", "frozen")


def test_rollout_restart_is_undone_on_a_member_and_copied_from_the_host(module_world, run):
    world, member = module_world, module_world.member

    def restart(site, kind="deploy", name="web"):
        site.kubectl("rollout", "restart", f"{kind}/{name}")

    def current():
        sets = member.list("rs", labels="app=web")
        revision = "deployment.kubernetes.io/revision"
        return max(sets, key=lambda each: int(each["metadata"]["annotations"][revision]))

    undone(world, run, deployment("web"), restart)
    eventually(lambda: "annotations" not in current()["spec"]["template"]["metadata"])
    member.forget_requests()

    restart(world.host)
    eventually(lambda: current()["spec"]["template"]["metadata"]["annotations"])
    world.settle(run)
    assert [write.verb for write in member.writes(code=200)] == ["update"]


def test_a_copy_held_by_a_finalizer_is_waited_for_and_then_restored(module_world, run):
    world, member = module_world, module_world.member
    world.host.create(configmap("held"))
    uid = eventually(lambda: member.get("cm", "held"))["metadata"]["uid"]
    member.patch("cm", "held", {"metadata": {"finalizers": ["example.com/hold"]}})
    world.host.patch("cm", "held", {"data": {"key": "new"}})
    eventually(lambda: member.get("cm", "held")["data"], equals={"key": "new"})
    member.forget_requests()

    member.delete("cm", "held")
    run.wait_copies(Pending=1)
    assert member.writes() == []
    assert "example.com/hold" in run.wait_log(reason="Terminating", level="warning")["event"]

    member.patch("cm", "held", {"data": {"key": "mine"}})
    eventually(lambda: member.get("cm", "held")["data"], equals={"key": "new"})
    world.host.patch("cm", "held", {"data": {"key": "newer"}})
    eventually(lambda: member.get("cm", "held")["data"], equals={"key": "newer"})
    run.wait_copies(Pending=1)

    member.patch("cm", "held", {"metadata": {"finalizers": None}})
    eventually(lambda: member.get("cm", "held")["metadata"]["uid"] != uid)


def test_removing_our_label_does_not_save_a_copy_whose_source_has_gone(module_world, run):
    world, member = module_world, module_world.member
    world.host.create(configmap("revoked"))
    eventually(lambda: member.get("cm", "revoked"))

    # Frozen, so that it cannot put the label back first.
    run.signal(signal.SIGSTOP)
    world.host.delete("cm", "revoked")
    member.patch("cm", "revoked", {"metadata": {"labels": None}})
    run.signal(signal.SIGCONT)

    eventually(lambda: member.find("cm", "revoked"), equals=None)


def test_the_host_is_never_written_to(module_world, run):
    module_world.settle(run)
    assert module_world.host.reads()
    assert module_world.host.writes() == module_world.host.writes(dry_run=True) == []
