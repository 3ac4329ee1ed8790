"""A kubeconfig or an address that comes to lead somewhere else."""

from tests.faults.rig import open_rig
from tests.support.fault_proxy import FaultProxy
from tests.support.waiting import eventually


def test_a_member_s_context_is_pointed_at_another_cluster_and_back(world, recovers):
    other = world.members[1]
    with open_rig(world) as rig, FaultProxy(other, world.folder) as elsewhere:
        run = rig.start()
        rig.prepare()
        elsewhere.kubeconfig.replace(rig.proxies[rig.member].kubeconfig)
        rig.stir()
        run.wait_log("now points at another cluster")
        rig.wait_link(rig.member, up=False)
        rig.proxies[rig.member].write_kubeconfig()
        recovers(rig)
    assert other.writes() == []


def test_the_host_s_address_leads_to_another_cluster_with_no_connection_cut(world, recovers):
    """As after a DNS change. The other cluster has the namespace, and none of the sources."""
    other = world.members[1]
    other.ensure_namespace()
    with open_rig(world) as rig:
        run = rig.start("--watch-timeout", "2")
        rig.prepare()
        rig.member.forget_requests()
        rig.proxies[rig.host].lead_to(other)
        rig.wait_link(rig.host, up=False)
        run.wait_log("another cluster")
        assert rig.member.writes() == []
        rig.proxies[rig.host].lead_to(rig.host)
        rig.stir()
        recovers(rig)


def test_a_member_s_address_leads_to_the_host(world, recovers):
    with open_rig(world) as rig:
        run = rig.start("--on-conflict", "Adopt")
        rig.prepare()
        rig.proxies[rig.member].lead_to(rig.host)
        rig.proxies[rig.member].drop_connections()
        run.wait_log(reason="MemberIsHost")
        rig.stir()
        eventually(lambda: run.metric("syncer_copies", state="Pending"))
        rig.proxies[rig.member].lead_to(rig.member)
        recovers(rig)
