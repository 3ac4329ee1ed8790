"""A source comes back while a pass that began without it is waiting for the member."""

from tests.faults import network
from tests.faults.rig import open_rig
from tests.support.objects import configmap
from tests.support.waiting import eventually


def reads_the_copy(call):
    return (call.method, call.url.name) == ("GET", "menu")


def test_it_returns_during_the_look_for_its_copy(world, host, member):
    with open_rig(world, kinds=["configmaps"]) as rig:
        host.create(configmap("menu"))
        run = rig.start("--delete-limit", "0")
        run.wait_copies(Synced=1)
        host.delete("cm", "menu")
        run.wait_copies(Held=1)
        world.settle(run)

        with rig.during(member, network.frozen(reads_the_copy)) as look:
            # To the watch, this is the same as losing our label, so the syncer has to look.
            member.delete("cm", "menu")
            eventually(lambda: look.hits)
            host.create(configmap("menu", {"tea": "2"}))
            # It follows the source down one watch, so its arrival shows that both were seen.
            host.create(configmap("later"))
            eventually(lambda: member.find("cm", "later"))

        rig.oracle.check()
        assert run.logs(level="error") == []
