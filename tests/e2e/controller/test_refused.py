"""Resources on the host that pass their CRDs and not our checks, before and after a restart."""

import json
from contextlib import closing

from syncer.api import marks
from syncer.status.report import LAST_GOOD, NOT_COMPARED, STOPPED
from tests.support.guards import guarded_policies, refuses_edit, wait_guarded
from tests.support.installation import MEMBER, POLICY
from tests.support.objects import configmap, policy
from tests.support.waiting import eventually

SPEC = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"


def test_nothing_of_a_refused_policy_or_member_applies(installed, module_world, request):
    world, host, edge = module_world, installed.host, module_world.member
    owner = host.get("ns", "kube-system")["metadata"]["uid"]
    request.addfinalizer(lambda: (installed.stop_pods(), edge.clean_up(owner, [])))

    def apply_prod(where, **spec):
        override = {"mergePatch": {"data": {"where": where}}}
        spec = {"members": {"labelSelector": {"matchLabels": {"env": "prod"}}}} | spec
        host.apply(policy(host.namespace, name="prod", overrides=[override], **spec))

    def refusal(kind, name, holds):
        def message():
            return installed.wait(kind, name, value="False", reason="InvalidSpec")["message"]

        eventually(lambda: holds in message(), what=holds)

    def change_source(value):
        host.patch("cm", "menu", {"data": {"key": value}})

    def wait_copy(value):
        eventually(lambda: edge.get("cm", "menu")["data"], equals={"key": value, "where": "edge"})

    # As under the CRD of a later version.
    later = [{"op": "add", "path": f"{SPEC}/later", "value": {"type": "string"}}]
    host.patch("crd", "memberclusters.clustersyncer.io", later)
    host.create(configmap("menu"))
    installed.join(edge, "edge", labels={"env": "prod"})
    apply_prod("${member.name}", priority=10, guard="Deny")
    host.apply(policy(host.namespace, name="base"))
    leader = installed.start()
    installed.wait(POLICY, "prod")
    wait_guarded(edge, "cm", "menu")
    standby = installed.start()

    apply_prod("${member.nmae}", priority=-1, suspend=True, members={"names": ["nobody"]})
    edit = {"metadata": {"labels": {"env": "dev"}}, "spec": {"suspend": True, "later": "yes"}}
    host.patch(MEMBER, "edge", edit)
    refusal(POLICY, "prod", LAST_GOOD)
    refusal(MEMBER, "edge", LAST_GOOD)
    refusal(POLICY, "base", "MemberCluster edge")
    leader.stop()
    change_source("second")
    wait_copy("second")
    summary = installed.status(POLICY, "prod")["summary"]
    assert (summary["members"], summary["copies"], summary["suspended"]) == (1, 1, 0)

    standby.stop()
    edge.forget_requests()
    change_source("third")
    installed.start()
    refusal(MEMBER, "edge", STOPPED)
    host.patch(
        MEMBER,
        "edge",
        {"metadata": {"labels": {"env": "prod"}}, "spec": {"suspend": None, "later": None}},
    )
    refusal(POLICY, "prod", STOPPED)
    eventually(lambda: installed.status(POLICY, "prod")["summary"]["suspended"], equals=1)
    with closing(world.site(host.cluster)) as hub:
        connection = {"host": hub, "members": [], "owner": None, "expect": None}
        diff = json.loads(world.command("diff", "-o", "json", **connection).stdout)
        story = world.command(
            "explain", "cm/menu", "-n", host.namespace, "-o", "json", **connection
        )
    (problem,) = (each for each in diff["problems"] if each["policy"] == "prod")
    assert diff["changes"] == [] and NOT_COMPARED in problem["message"]
    (on_edge,) = json.loads(story.stdout)["members"]
    assert (on_edge["policy"], on_edge["reason"]) == ("prod", "InvalidPolicy")
    assert edge.writes() == []
    assert guarded_policies(edge, owner) == {"prod"} and refuses_edit(edge, "cm", "menu")

    apply_prod("${member.name}", priority=10, guard="Deny")
    wait_copy("third")
    assert edge.get("cm", "menu")["metadata"]["annotations"][marks.POLICY] == "prod"

    # It cannot be suspended while it is refused, so the controller must let go in another way.
    host.patch(MEMBER, "edge", {"spec": {"later": "yes"}})
    refusal(MEMBER, "edge", LAST_GOOD)
    with closing(world.site(host.cluster)) as hub:
        world.command("unjoin", "edge", "--copies", "release", host=hub, owner=None)
    assert marks.OWNER not in edge.get("cm", "menu")["metadata"].get("labels", {})
