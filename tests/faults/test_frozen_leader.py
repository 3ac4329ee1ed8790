"""A leader that sleeps through its lease, with one write on the wire and another to make."""

import signal
from contextlib import ExitStack

from tests.faults import network
from tests.faults.rig import open_rig
from tests.support.objects import configmap, unique
from tests.support.waiting import eventually

NAMES = ("on-the-wire", "not-yet-sent")


def test_a_woken_leader_does_not_overwrite_its_successor(world, host, member, recovers):
    host.ensure_namespace(system := unique("system"))
    flags = ("--leader-elect", "--system-namespace", system)
    direct = {site: site.syncer_kubeconfig for site in (host, member)}
    with open_rig(world) as rig, ExitStack() as wire:
        for name in NAMES:
            host.create(configmap(name))
        old = rig.start(*flags)
        rig.oracle.check()
        for site, kubeconfig in direct.items():
            site.syncer_kubeconfig = kubeconfig
        new = rig.start(*flags)

        held = wire.enter_context(rig.during(member, network.frozen(network.writes)))
        host.patch("cm", "on-the-wire", {"data": {"key": "stale"}})
        eventually(lambda: held.hits)
        old.signal(signal.SIGSTOP)
        host.patch("cm", "not-yet-sent", {"data": {"key": "stale"}})
        # It wakes to hear of the stale value, and of nothing after it.
        eventually(lambda: new.metric("leader_election_master_status"), equals=1)
        with rig.during(host, network.frozen(network.watches)):
            for name in NAMES:
                host.patch("cm", name, {"data": {"key": "newest"}})
            recovers(rig, "after the takeover")
            copies = [member.get("cm", name) for name in NAMES]
            member.forget_requests()
            wire.close()
            eventually(member.writes)
            old.signal(signal.SIGCONT)
            old.wait_log("lost the lease")
        rig.oracle.check()
        assert [(write.name, write.code) for write in member.writes()] == [("on-the-wire", 409)]
        assert [member.get("cm", name) for name in NAMES] == copies
        assert old.metric("leader_election_master_status") == 0
        old.stop()
