"""A kill before and after every write that puts a guard in place, or lifts it."""

from syncer.sandbox.user import RequestError
from tests.faults.killing import converge_through_kills
from tests.faults.rig import open_rig
from tests.support.objects import configmap
from tests.support.waiting import eventually

GUARD_KINDS = {"validatingadmissionpolicies", "validatingadmissionpolicybindings"}


def is_guarded(member):
    try:
        member.patch("cm", "menu", {"data": {"key": "drift"}}, dryRun="All")
    except RequestError as error:
        assert "guarded by syncer" in error.message
        return True
    return False


def test_every_write_to_a_guard(world, host, member, namespace):
    selection = ("-n", namespace, "--kinds", "configmaps")
    with open_rig(world, kinds=["configmaps"]) as rig:
        host.create(configmap("menu"))
        world.once(*selection)

        killed_at = converge_through_kills(rig, *selection, "--guard", "Deny")
        made = {(kind, name) for method, kind, name in killed_at if method == "POST"}
        assert {kind for kind, _ in made} == GUARD_KINDS
        eventually(lambda: is_guarded(member))

        killed_at = converge_through_kills(rig, *selection, "--guard", "None")
        assert {(kind, name) for method, kind, name in killed_at if method == "DELETE"} == made
        assert not any(member.find(*each) for each in made)
        eventually(lambda: is_guarded(member), equals=False)
        rig.start()
        rig.oracle.check()
