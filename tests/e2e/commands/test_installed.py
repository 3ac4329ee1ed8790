"""Without member flags, the commands speak for the installed controller."""

import json
import signal
from contextlib import closing
from functools import partial

import pytest
import yaml

from tests.support.objects import API_VERSION, build, configmap, policy, secret
from tests.support.output_formats import documented
from tests.support.process import ROOT
from tests.support.waiting import eventually

SYSTEM = "syncer-system"
POLICY = "ClusterSyncPolicy"


def shop(world, **spec):
    return policy(world.namespace, ["ConfigMap", "Secret"], name="shop", **spec)


@pytest.fixture(scope="module")
def hub(module_world, module_private):
    """A host with the manifests applied, a member and a policy. No controller runs yet."""
    world, member = module_world, module_world.member
    with closing(world.site(module_private.cluster("host", controllers=False))) as host:
        host.ensure_namespace()
        host.kubectl("apply", "--server-side", "-n", SYSTEM, "-k", str(ROOT / "manifests"))
        kubeconfig = {"kubeconfig": member.syncer_kubeconfig.read_text()}
        host.create(secret("edge", kubeconfig, namespace=SYSTEM))
        spec = {"kubeconfig": {"secretRef": {"name": "edge"}}}
        for obj in (build(API_VERSION, "MemberCluster", "edge", spec=spec), shop(world)):
            eventually(partial(host.apply, obj))
        host.create(configmap("menu", labels={"tier": "front"}))
        host.create(configmap("taken"))
        host.create(secret("token"))
        member.ensure_namespace()
        member.create(configmap("taken"))
        yield host


@pytest.fixture(scope="module")
def flags(module_world, hub):
    return module_world.flags(host=hub, members=[], owner=None)


@pytest.fixture(scope="module")
def controller(module_world, hub):
    run = module_world.start("--leader-elect", host=hub, members=[], owner=None)
    summary = {"synced": 2, "conflict": 1}.items()
    eventually(lambda: summary <= hub.get(POLICY, "shop")["status"]["summary"].items())
    return run


@pytest.fixture(scope="module")
def viewer(module_world, hub):
    """Flags for someone who may read the sources and our resources, but no member's Secret."""
    read, grant = ["get", "list", "watch"], partial(hub.grant, user="viewer")
    grant(read, ["*"], ["clustersyncer.io", "coordination.k8s.io"])
    grant(read, ["namespaces"], [""])
    grant(read, ["*"], namespace=module_world.namespace)
    return "--host-kubeconfig", hub.kubeconfig_for("viewer", ())


def test_status_needs_no_credentials_of_a_member(module_cli, controller, viewer):
    found = documented("status", module_cli("status", *viewer, "-ojson").stdout)
    assert (found["source"], found["running"], found["ready"]) == ("controller", True, False)
    assert [row["states"] for row in found["rows"]] == [{"Synced": 2, "Conflict": 1}]
    assert [problem["reason"] for problem in found["problems"]] == ["NotOurs"]

    filtered = module_cli("status", *viewer, "--kinds", "secret").stdout
    assert "edge: Unfiltered" in filtered
    assert "NotOurs" not in filtered
    assert "Conflict (NotOurs)" in module_cli("explain", "cm/taken", *viewer).stdout


def test_the_selection_flags_only_filter(module_cli, module_world, controller, flags):
    namespace = module_world.namespace
    assert module_cli("diff", *flags, "-n", namespace, "--kinds", "secret").stdout == ""
    found = json.loads(module_cli("status", *flags, "-l", "tier=front", "-ojson").stdout)
    assert [(row["policy"], row["states"]) for row in found["rows"]] == [("shop", {"Synced": 1})]


def test_a_config_previews_an_edit(module_cli, module_world, controller, flags):
    edit = shop(module_world, onConflict="Adopt", exclude=[{"names": ["token"]}])
    printed = module_cli("diff", *flags, "--config", module_world.config(edit), "-ojson", expect=1)
    changes = json.loads(printed.stdout)["changes"]
    actions = {change["object"].rpartition("/")[2]: change["action"] for change in changes}
    assert actions == {"taken": "update", "token": "delete"}
    assert module_world.member.get("secret", "token")


def test_prune_keeps_the_copies_of_an_invalid_policy(
    module_cli, module_world, hub, controller, flags
):
    hub.apply(shop(module_world, overrides=[{"mergePatch": {"data": {"a": "${member.nmae}"}}}]))
    pruned = module_cli("prune", *flags, "--policy", "shop", "--yes").stdout
    assert module_world.member.find("cm", "menu") and "the policy is invalid" in pruned
    hub.apply(shop(module_world))
    eventually(lambda: hub.get(POLICY, "shop")["status"]["summary"]["conflict"], equals=1)


def test_check_asks_about_the_controllers_service_account(module_cli, hub, flags):
    account = f"system:serviceaccount:{SYSTEM}:cluster-syncer"
    assert f"{account} has all that is needed" in module_cli("check", *flags).stdout

    hub.delete("ClusterRoleBinding", "cluster-syncer-sources")
    shown = eventually(lambda: module_cli("check", *flags, expect=1).stdout)
    assert f"{account} lacks get, list, watch on configmaps, secrets" in shown
    assert "# Apply on host:" in shown


def test_check_tells_a_stranger_how_to_read_our_resources(module_cli, hub):
    stranger = "--host-kubeconfig", hub.kubeconfig_for("stranger", ())
    role, binding = yaml.safe_load_all(module_cli("check", *stranger, "--rbac", "host").stdout)
    assert role["rules"][0]["resources"] == ["clustersyncpolicies", "memberclusters"]
    assert binding["subjects"][0]["name"] == "stranger"


def test_a_watch_follows_the_controller_until_ctrl_c(module_cli, module_world, controller, viewer):
    watch = module_cli.spawn("status", *viewer, "--watch")
    eventually(lambda: "1 Conflict" in watch.stdout)
    controller.stop()
    eventually(lambda: "ControllerStopped" in watch.stdout)

    watch.signal(signal.SIGINT)
    assert watch.wait(130).stderr == ""
    assert "\x1b" not in watch.stdout


def test_the_rights_that_check_prints_are_all_that_the_controller_uses(
    module_cli, module_world, hub, flags
):
    account = f"system:serviceaccount:{SYSTEM}:cluster-syncer"
    for kind, namespace in (("ClusterRoleBinding", None), ("RoleBinding", "")):
        for binding in hub.list(kind, namespace, labels="app.kubernetes.io/name=cluster-syncer"):
            hub.delete(kind, binding["metadata"]["name"], binding["metadata"].get("namespace"))

    def printed():
        objects = list(yaml.safe_load_all(module_cli("check", *flags, "--rbac", "host").stdout))
        assert all(name in str(objects) for name in ("leases", "events", "/status", "configmaps"))
        return objects

    for obj in eventually(printed):
        hub.create(obj)
    eventually(lambda: module_cli("check", *flags))
    audit = hub.cluster.audit_log()

    as_account = "--host-kubeconfig", hub.kubeconfig_for(account, ())
    controller = module_cli.spawn("run", "--leader-elect", *as_account)
    generation = hub.patch(POLICY, "shop", {"spec": {"priority": 7}})["metadata"]["generation"]
    eventually(lambda: hub.get(POLICY, "shop")["status"]["observedGeneration"], equals=generation)
    eventually(lambda: audit.writes(user=account, resource="events"))
    controller.stop()
    assert audit.requests(user=account, code=403) == []
