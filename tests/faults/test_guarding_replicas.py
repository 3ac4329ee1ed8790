"""Guards under several replicas, and on a member that cannot have one."""

from syncer.sandbox import pki
from syncer.sandbox.serving import free_port
from tests.e2e.guard import test_installed
from tests.e2e.guard.test_installed import select
from tests.support.guards import (
    guarded_policies,
    refusal,
    rewrites_edit,
    wait_guarded,
    webhook_flags,
)
from tests.support.installation import MEMBER, POLICY
from tests.support.waiting import eventually

hub = test_installed.hub


def test_a_handover_between_shards_leaves_the_guard_as_it_is(installed, hub, module_world):
    world, edge = module_world, module_world.member
    select(hub, "sharded")

    def start():
        return world.start("--shard", host=hub, members=[], owner=None)

    first = start()
    wait_guarded(edge, "cm", "sharded")
    eventually(lambda: refusal(edge.delete, "ns", world.namespace, dryRun="All"))
    edge.forget_requests()
    second = start()
    first.stop()
    second.wait_log("guarding")
    installed.wait(POLICY, "sharded")
    assert edge.writes() == []
    assert "unguarded" not in first.output + second.output

    hub.delete(MEMBER, "edge")
    eventually(lambda: guarded_policies(edge, hub.owner), equals=set())
    second.stop()
    hub.delete(POLICY, "sharded")


def test_a_standby_answers_the_webhook(installed, hub, module_world):
    world, edge = module_world, module_world.member
    authority = pki.new_authority("webhook")
    pair = pki.issue(authority, "syncer")
    for name, pem in {"ca.crt": authority.cert, "tls.crt": pair.cert, "tls.key": pair.key}.items():
        (world.folder / name).write_bytes(pem)
    installed.join(edge, "edge")
    select(hub, "rewritten", guard="Rewrite")

    def start(*flags):
        shared = "--leader-elect", "--webhook-cert-dir", world.folder
        return world.start(*shared, *flags, host=hub, members=[], owner=None)

    standby = webhook_flags(free_port())
    replicas = [start(*webhook_flags(free_port())[:2], *standby[2:])]
    replicas[0].wait_log("guarding")
    eventually(lambda: edge.get("cm", "rewritten"))
    assert not rewrites_edit(edge, "cm", "rewritten")
    replicas.append(start(*standby))
    eventually(lambda: rewrites_edit(edge, "cm", "rewritten"))
    for replica in reversed(replicas):
        replica.stop()
    hub.delete(POLICY, "rewritten")


def test_a_member_that_serves_no_policies_syncs_and_its_status_says_why(
    installed, hub, module_world, private
):
    off = "--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false"
    flags = (off, "--disable-admission-plugins=ValidatingAdmissionPolicy")
    bare = module_world.site(private.cluster("bare", flags=flags))
    installed.join(bare)
    select(hub, "wanted")
    installed.start()
    eventually(lambda: bare.get("cm", "wanted"))
    condition = installed.wait(POLICY, "wanted", "Degraded", reason="Unguarded")
    assert "does not serve ValidatingAdmissionPolicy" in condition["message"]
    installed.stop_pods()
    bare.close()
