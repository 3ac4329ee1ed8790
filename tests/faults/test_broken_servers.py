"""A real API server that freezes, or comes back empty."""

import pytest

from tests.faults.rig import open_rig


@pytest.fixture(scope="module")
def running_rig(module_world, module_private):
    members = [module_world.site(module_private.cluster("fragile")), module_world.member]
    with open_rig(module_world, members=members, proxied=False) as rig:
        rig.start()
        yield rig


def test_a_member_freezes(rig, recovers):
    rig.member.cluster.pause()
    try:
        rig.stir(member=False)
        rig.oracle.check_unaffected(rig.members[1:])
        rig.wait_link(rig.member, up=False)
    finally:
        rig.member.cluster.resume()
    recovers(rig)


def test_a_member_is_rebuilt_empty_at_the_same_address(rig, recovers):
    rig.member.cluster.wipe()
    rig.oracle.storage_replaced([rig.member])
    recovers(rig)
    rig.run.wait_log("rebuilt", member=rig.member.name)
    rig.prepare()
    rig.stir()
    rig.oracle.check()
