"""A cluster goes back to an older etcd snapshot, and its resourceVersions with it."""

import pytest

from syncer.sandbox.cluster import ClusterSpec
from tests.faults.rig import open_rig
from tests.support.objects import configmap

UPDATES = 200


@pytest.fixture(scope="module")
def restorable(module_private):
    return module_private.sandbox(ClusterSpec("restorable"))


def move_on(rig):
    for number in range(UPDATES):
        rig.host.patch("cm", "busy", {"data": {"key": str(number)}})
    rig.host.create(configmap("late"))
    rig.oracle.check()


def test_a_member_is_restored(world, restorable, recovers):
    with open_rig(world, members=[world.site(restorable.clusters[0])], proxied=False) as rig:
        rig.host.create(configmap("busy"))
        rig.start()
        rig.prepare()
        restorable.etcd.snapshot(snapshot := world.folder / "snapshot")
        move_on(rig)
        restorable.restore(snapshot)
        rig.oracle.storage_replaced(rig.members)
        recovers(rig)
        # The new watch is not waiting for a version that lies in the future.
        rig.prepare()
        rig.stir()
        rig.oracle.check()


def test_the_host_is_restored_and_a_large_loss_is_held(world, restorable, recovers):
    with open_rig(world, host=world.site(restorable.clusters[0]), proxied=False) as rig:
        rig.host.create(configmap("busy"))
        run = rig.start()
        rig.prepare()
        restorable.etcd.snapshot(snapshot := world.folder / "snapshot")
        lost = ["late", *(f"lost-{number}" for number in range(9))]
        for name in lost[1:]:
            rig.host.create(configmap(name))
        move_on(rig)
        rig.member.forget_requests()
        restorable.restore(snapshot)
        rig.oracle.storage_replaced(rig.members)
        run.wait_copies(Held=len(lost))
        assert rig.member.writes(verb="delete") == []
        for name in lost:
            rig.host.create(configmap(name))
        recovers(rig)
        rig.stir()
        rig.oracle.check()
