"""Whichever process has the member next keeps its holds."""

import pytest

from tests.support.installation import POLICY, open_installation
from tests.support.objects import configmap, policy
from tests.support.waiting import eventually


@pytest.mark.parametrize("shard", [False, True], ids=["failover", "another shard"])
def test_a_hold_moves_with_its_member(world, member, private, shard):
    with open_installation(world, private.cluster("host")) as fleet:
        fleet.apply_chart(world.config({"shard": shard}, name="values.yaml"))
        fleet.join(member)
        for name in ("held", "kept"):
            fleet.host.create(configmap(name))
        fleet.host.create(policy(world.namespace, deleteLimit=0))
        first = fleet.start()
        fleet.wait(POLICY, "test")
        fleet.host.delete("cm", "held")
        first.wait_log(reason="DeleteLimit")
        # Judged anew, one removal would now pass.
        fleet.host.patch(POLICY, "test", {"spec": {"deleteLimit": 100}})

        second = fleet.start()
        first.stop()

        second.wait_log(reason="DeleteLimit")
        fleet.host.delete("cm", "kept")
        eventually(lambda: member.find("cm", "kept"), equals=None)
        assert [write.name for write in member.writes(verb="delete")] == ["kept"]
