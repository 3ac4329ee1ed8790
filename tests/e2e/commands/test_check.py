"""`check` for a run from flags."""

import pytest
import yaml

from syncer.api import marks
from tests.support.objects import build, configmap, crd, policy
from tests.support.output_formats import documented
from tests.support.site import RBAC
from tests.support.waiting import eventually


def results(report):
    return {
        (cluster["name"], check["name"]): check["message"]
        for cluster in report["clusters"]
        for check in cluster["checks"]
        if check["result"] == "failed"
    }


def test_the_printed_rbac_is_all_that_a_run_needs(world, host, member, namespace):
    host.create(configmap("menu"))
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["patch"]}]
    host.create(build(f"{RBAC}/v1", "Role", "patcher", rules=rules))
    bound = {"apiGroup": RBAC, "kind": "Role", "name": "patcher"}
    host.create(build(f"{RBAC}/v1", "RoleBinding", "patcher", roleRef=bound))
    for site in (host, member):
        site.restrict_syncer()
    member.ensure_namespace()
    member.grant(["get", "list"], ["configmaps"], [""], namespace=namespace)
    flags = "-n", namespace, "--kinds", "cm,deploy,role,rolebinding", "--guard", "Deny"

    report = documented("check", world.command("check", *flags, "-ojson", expect=1).stdout)
    assert results(report).keys() == {("host", "rights"), ("member-1", "rights")}
    assert member.writes(resource="configmaps") == []

    for obj in report["clusters"][0]["rbac"]:
        host.create(obj)
    printed = world.command("check", *flags, "--rbac", "member-1").stdout
    member.kubectl("apply", "-f", "-", stdin=printed)
    objects = list(yaml.safe_load_all(printed))
    member.created += [
        (o["kind"], o["metadata"]["name"]) for o in objects if "Cluster" in o["kind"]
    ]
    (role,) = (obj for obj in objects if obj["kind"] == "Role")
    assert role["rules"][0] == {
        "apiGroups": [""],
        "resources": ["configmaps"],
        "verbs": ["create", "delete", "update", "watch"],
    }

    shown = eventually(lambda: world.command("check", *flags).stdout)
    assert shown.count(f"{world.user} has all that is needed") == 2
    assert shown.count("the server's certificate lasts until") == 2
    world.once(*flags)
    assert member.get("cm", "menu") and member.get("RoleBinding", "patcher")
    assert member.list("ValidatingAdmissionPolicyBinding", labels=f"{marks.GUARD}={world.owner}")
    for site in (host, member):
        refused = {each.resource for each in site.requests(code=403, namespace=namespace)}
        assert not refused & {"configmaps", "deployments"}


@pytest.fixture
def widgets(host):
    return host.install(crd())


def test_each_member_fails_for_its_own_reason(world, host, members, namespace, widgets):
    refused = members[1].kubeconfig_with(token="revoked")
    config = world.config(policy(namespace, [widgets, "Deploymnet"]))
    others = (f"far={refused}", f"itself={host.syncer_kubeconfig}")
    flags = [word for other in others for word in ("--member-kubeconfig", other)]

    printed = world.command("check", "--config", config, *flags, "-ojson", expect=1).stdout

    failed = results(documented("check", printed))
    assert len(failed) == 4
    assert "Did you mean Deployment.apps?" in failed["host", "kinds"]
    assert "does not serve Widget." in failed["member-1", "kinds"]
    assert "401" in failed["far", "connection"]
    assert "is the host itself" in failed["itself", "connection"]
