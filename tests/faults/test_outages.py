"""One cluster is out of reach, or slow, or not the one that it was."""

import pytest

from tests.faults import network
from tests.support.objects import configmap
from tests.support.waiting import eventually

FEW_LINES = 5


def test_the_host_is_down_so_we_repair_from_the_cache_and_delete_nothing(rig, recovers):
    for name in ("cached", "doomed"):
        rig.host.create(configmap(name))
    rig.oracle.check()
    rig.member.forget_requests()
    said = len(rig.complaints())
    with rig.during(rig.host, network.down()):
        rig.wait_link(rig.host, up=False)
        rig.host.delete("cm", "doomed")
        rig.member.delete("cm", "cached")
        eventually(lambda: rig.member.find("cm", "cached"))
        assert [write.verb for write in rig.member.writes()] == ["create"]
        rig.stir()
    assert 1 <= len(rig.complaints()) - said <= FEW_LINES
    recovers(rig)
    rig.wait_link(rig.host, up=True)


def test_a_member_is_down_which_takes_a_few_lines_and_delays_no_other(rig, recovers):
    said = len(rig.complaints())
    with rig.during(rig.member, network.down()):
        for number in range(40):
            rig.host.create(configmap(f"missed-{number}"))
        rig.stir()
        rig.wait_link(rig.member, up=False)
        rig.oracle.check_unaffected(rig.members[1:])
        assert rig.run.metric("syncer_member_up", member=rig.members[1].name) == 1
        assert rig.run.metric("syncer_copies", member=rig.member.name, state="Pending") >= 40
    lines = rig.complaints()[said:]
    assert 1 <= len(lines) <= FEW_LINES, lines
    assert {line["member"] for line in lines} == {rig.member.name}
    recovers(rig)
    rig.wait_link(rig.member, up=True)


@pytest.mark.parametrize(
    "fault", [lambda: network.slow(2), lambda: network.frozen(network.writes)], ids=["slow", "hung"]
)
def test_a_member_s_requests_are(rig, recovers, fault):
    with rig.during(rig.member, fault()) as struck:
        rig.stir()
        rig.oracle.check_unaffected(rig.members[1:])
    assert struck.hits
    recovers(rig)


def test_one_kind_fails_on_the_host(rig, recovers):
    with rig.during(rig.host, network.down(lambda call: call.url.name == "secrets")):
        rig.stir()
        rig.oracle.check_unaffected(rig.members, ["configmaps"])
    recovers(rig)
