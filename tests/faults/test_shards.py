"""The chart with `shard: true`, over four real, guarded members. Each test builds on the last."""

import threading
import time
from contextlib import ExitStack, closing

import pytest

from syncer.controller.sharding import assigned_to
from syncer.sandbox.cluster import ClusterSpec
from tests.support.guards import guard_objects, refuses_edit, wait_guarded
from tests.support.installation import MEMBER, POLICY, SYSTEM, open_installation
from tests.support.objects import configmap, policy
from tests.support.waiting import eventually

SOURCES = 5


@pytest.fixture(scope="module")
def clusters(module_private):
    return module_private.sandbox(*map(ClusterSpec, ("host", "third", "fourth"))).clusters


@pytest.fixture(scope="module")
def sites(module_world, clusters):
    with ExitStack() as stack:
        private = [stack.enter_context(closing(module_world.site(each))) for each in clusters[1:]]
        yield {site.name: site for site in [*module_world.members, *private]}


@pytest.fixture(scope="module")
def fleet(module_world, clusters, sites):
    with open_installation(module_world, clusters[0]) as fleet:
        fleet.apply_chart(module_world.config({"shard": True}, name="values.yaml"))
        for site in sites.values():
            fleet.join(site)
        for number in range(SOURCES):
            fleet.host.create(configmap(f"cm-{number}"))
        fleet.host.create(policy(module_world.namespace, name="all", guard="Deny"))
        fleet.start()
        yield fleet
        fleet.stop_pods()
        for site in sites.values():
            site.clean_up(owner(fleet), [])
        assert fleet.refused() == []


def owner(fleet):
    return fleet.host.get("Namespace", "kube-system")["metadata"]["uid"]


def running(fleet):
    return {pod.identity: pod for pod in fleet.pods if pod.returncode is None}


def divided(fleet, names):
    """Each member's holder, once the Leases and every status agree with the hash."""
    pods = frozenset(running(fleet))
    everyone = frozenset(each["metadata"]["name"] for each in fleet.host.list(MEMBER))
    due = {name: pod for pod in pods for name in assigned_to(pod, pods, everyone) if name in names}

    def holders():
        leases = {name: fleet.lease(f"syncer-member-{name}")["holderIdentity"] for name in names}
        assert leases == {name: fleet.status(MEMBER, name)["holder"] for name in names}
        return leases

    return eventually(holders, equals=due)


def spread(fleet, sites, value):
    fleet.host.patch("cm", "cm-0", {"data": {"key": value}})
    for site in sites.values():
        eventually(lambda site=site: site.get("cm", "cm-0")["data"], equals={"key": value})


def forget_requests(sites):
    for site in sites.values():
        site.forget_requests()


def assert_only_the_change_was_written(fleet, sites, value):
    spread(fleet, sites, value)
    fleet.wait(POLICY, "all")
    for site in sites.values():
        assert [(write.verb, write.name) for write in site.writes()] == [("update", "cm-0")]
        assert refuses_edit(site, "cm", "cm-0")


def test_scaling_up_moves_members_only_to_the_newcomer_and_writes_nothing(fleet, sites):
    fleet.wait(POLICY, "all")
    before = divided(fleet, sites)
    for name, site in sites.items():
        fleet.pods[0].wait_log("guarding", member=name)
        wait_guarded(site, "cm", "cm-0")
    fleet.wait_renewals(1)
    forget_requests(sites)
    # Identities are random, so a newcomer may win no member; then another is tried.
    while len(running(fleet)) < 3 or len(set(before.values())) < 2:
        if len(running(fleet)) == 3:
            fleet.pods[-1].stop()
            before = divided(fleet, sites)
        newcomer = fleet.start()
        after = divided(fleet, sites)
        assert {after[name] for name in sites if after[name] != before[name]} <= {newcomer.identity}
        before = after
    assert_only_the_change_was_written(fleet, sites, "scaled up")


def test_the_leader_sums_what_the_holders_report(fleet, sites, webhooks):
    leader = fleet.lease()["holderIdentity"]
    name = next(name for name, holder in divided(fleet, sites).items() if holder != leader)
    closed = webhooks.validating(
        sites[name], lambda obj: obj["metadata"]["name"] == "cm-1" and "no"
    )
    labelled = [{"mergePatch": {"metadata": {"labels": {"round": "2"}}}}]
    fleet.host.patch(POLICY, "all", {"spec": {"overrides": labelled}})
    assert f"cm-1 on {name} is Failed" in fleet.wait(POLICY, "all", "Degraded")["message"]

    def counts():
        summary = fleet.status(POLICY, "all")["summary"]
        return summary["members"], summary["synced"], summary["failed"]

    eventually(counts, equals=(4, 4 * SOURCES - 1, 1))
    assert fleet.status(POLICY, "all")["members"][0]["name"] == name
    closed.remove()
    fleet.wait(POLICY, "all")
    for site in sites.values():
        assert len(site.list("cm", labels="round=2")) == SOURCES


def test_a_second_name_for_a_cluster_is_refused_on_any_shard(fleet, sites):
    pods, holder = frozenset(running(fleet)), divided(fleet, sites)["third"]
    twins = frozenset(f"a-twin-{number}" for number in range(50))
    twin = min(twins - assigned_to(holder, pods, twins))
    forget_requests(sites)
    fleet.join(sites["third"], twin)
    assert "third" in fleet.wait(MEMBER, twin, value="False", reason="DuplicateMember")["message"]
    assert fleet.status(MEMBER, twin)["holder"] != holder
    fleet.wait(POLICY, "all", value="False", reason="DuplicateMember")
    fleet.wait(MEMBER, "third")
    fleet.host.delete(MEMBER, twin)
    eventually(lambda: fleet.host.find("Lease", f"syncer-member-{twin}", SYSTEM), equals=None)
    assert_only_the_change_was_written(fleet, sites, "no twin")


def test_deleting_a_member_lifts_its_guard_alone(fleet, sites):
    fleet.host.delete(MEMBER, "fourth")
    eventually(lambda: guard_objects(sites["fourth"], owner(fleet)), equals=[])
    assert len(sites["fourth"].list("cm", labels="round=2")) == SOURCES
    assert refuses_edit(sites["third"], "cm", "cm-0")
    wait_guarded(sites["fourth"], "cm", "cm-0", False)
    fleet.add_member("fourth")
    divided(fleet, sites)
    wait_guarded(sites["fourth"], "cm", "cm-0")
    fleet.wait_renewals(2)


def test_a_lease_is_kept_until_the_writes_in_flight_have_ended(fleet, sites, webhooks):
    holder = divided(fleet, sites)["third"]
    pod, arrived, let_go = running(fleet)[holder], threading.Event(), threading.Event()

    def stall(obj):
        arrived.set()
        let_go.wait(25)

    webhooks.validating(sites["third"], stall)
    forget_requests(sites)
    fleet.host.patch("cm", "cm-0", {"data": {"key": "in flight"}})
    assert arrived.wait(60)
    pod.popen.terminate()
    pod.wait_log("stopping")
    # Two, because one may have been under way already.
    fleet.wait_renewals(2, "syncer-member-third")
    assert fleet.lease("syncer-member-third")["holderIdentity"] == holder
    let_go.set()
    pod.wait()
    divided(fleet, sites)
    assert_only_the_change_was_written(fleet, sites, "in flight")


def test_a_killed_replicas_members_are_taken_over(fleet, sites, record_property):
    fleet.start()
    before = divided(fleet, sites)
    forget_requests(sites)
    began, victim = time.monotonic(), before["third"]
    running(fleet)[victim].kill()
    spread(fleet, sites, "killed")
    record_property("seconds from SIGKILL to the next write", time.monotonic() - began)
    after = divided(fleet, sites)
    assert all(after[name] == before[name] for name in sites if before[name] != victim)
    # The victim may have been the leader, and the last status its work.
    fleet.host.patch(POLICY, "all", {"spec": {"deleteLimit": 99}})
    assert_only_the_change_was_written(fleet, sites, "killed")


def test_turning_shards_off_never_gives_a_member_two_writers(fleet, sites, module_world):
    first, last = sorted(running(fleet).values(), key=lambda pod: pod.identity)
    fleet.apply_chart(module_world.config({"shard": False}, name="values.yaml"))
    forget_requests(sites)
    first.stop()
    whole = fleet.start()
    # As if the rollout had ended the leader first, and the new pod had won its Lease.
    fleet.host.patch("Lease", "syncer", {"spec": {"holderIdentity": whole.identity}}, SYSTEM)
    whole.wait_log("waiting for the replicas with --shard")
    for name in sites:
        eventually(lambda name=name: not fleet.lease(f"syncer-member-{name}").get("holderIdentity"))
    assert not whole.logs(event="connected")
    last.stop()
    assert_only_the_change_was_written(fleet, sites, "one again")
    assert [lease["metadata"]["name"] for lease in fleet.host.list("Lease", SYSTEM)] == ["syncer"]
