"""Guards of policies and members that are objects on the host."""

import pytest

from syncer.api import marks
from tests.support.guards import (
    guarded_policies,
    refuses_edit,
    wait_guarded,
)
from tests.support.installation import MEMBER, POLICY, SYSTEM
from tests.support.objects import configmap, policy
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def hub(installed, module_world):
    """The private host, as a syncer with an admin's rights sees it."""
    site = module_world.site(installed.host.cluster)
    site.owner = site.get("ns", "kube-system")["metadata"]["uid"]
    installed.join(module_world.member, "edge")
    yield site
    installed.stop_pods()
    for owner in (site.owner, site.owner + marks.LOCAL_SUFFIX):
        module_world.member.clean_up(owner, [])
    site.close()


def select(hub, name, guard="Deny"):
    hub.apply(configmap(name))
    made = policy(hub.namespace, name=name, guard=guard)
    made["spec"]["resources"][0]["names"] = [name]
    hub.apply(made)


def test_a_guard_follows_the_hosts_objects(installed, hub, module_world):
    world, edge = module_world, module_world.member
    hub.create(configmap("moved"))
    flags = "-n", world.namespace, "--kinds", "cm", "--guard", "Deny", "--policy-name", "laptop"
    laptop = world.site(edge.cluster)
    laptop.syncer_kubeconfig = edge.kubeconfig_for("laptop")
    world.once(*flags, host=hub, members=[laptop], owner=None)
    laptop.close()
    assert refuses_edit(edge, "cm", "moved")

    for name in ("moved", "first", "second"):
        select(hub, name)
    pod = installed.start()
    eventually(lambda: edge.get("cm", "moved")["metadata"]["labels"][marks.OWNER], hub.owner)
    for name in ("moved", "first", "second"):
        wait_guarded(edge, "cm", name)
    eventually(lambda: guarded_policies(edge, hub.owner + marks.LOCAL_SUFFIX), equals=set())

    hub.delete(POLICY, "first")
    eventually(lambda: guarded_policies(edge, hub.owner), equals={"moved", "second"})
    pod.stop()
    hub.delete(POLICY, "second")
    assert refuses_edit(edge, "cm", "second")
    installed.start()
    eventually(lambda: guarded_policies(edge, hub.owner), equals={"moved"})

    # In the order in which deleting a folder of manifests might go.
    hub.delete("Secret", "edge", SYSTEM)
    installed.wait(MEMBER, "edge", value="False", reason="SecretMissing")
    assert guarded_policies(edge, hub.owner) == {"moved"}
    hub.delete(MEMBER, "edge")
    eventually(lambda: guarded_policies(edge, hub.owner), equals=set())
    hub.delete(POLICY, "moved")
    installed.stop_pods()
