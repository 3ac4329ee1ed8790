"""Our own writes, and the member's controllers, never cause another write."""

import time

from tests.support.objects import configmap, deployment, policy, secret, service
from tests.support.waiting import eventually

DROPPED = "syncer_events_dropped_total"


def stamp(value):
    def alter(obj):
        obj["metadata"].setdefault("annotations", {})["stamp"] = value()

    return alter


def change_tea(world, member, times):
    for price in map(str, range(times)):
        world.host.patch("cm", "menu", {"data": {"tea": price}})
        eventually(lambda: member.get("cm", "menu")["data"]["tea"], equals=price)


def test_one_host_change_is_one_write_per_member_and_a_restart_none(world, host, members):
    sources = [configmap("menu"), secret("token"), deployment("web", 2), service("web", "NodePort")]
    for source in sources:
        host.create(source)
    run = world.start("-n", world.namespace, members=members)
    run.wait_copies(Synced=8)
    for member in members:
        eventually(lambda member=member: len(member.list("pods")), equals=2)
    world.settle(run, members=members)
    for member in members:
        created = ["configmaps", "deployments", "namespaces", "secrets", "services"]
        assert sorted(write.resource for write in member.writes()) == created
        member.forget_requests()

    host.kubectl("set", "image", "deploy/web", "app=example.com/app:2")
    for member in members:
        eventually(lambda member=member: len(member.list("rs")), equals=2)
        eventually(lambda member=member: member.get("deploy", "web")["status"]["replicas"], 3)
    world.settle(run, members=members)
    assert [[write.verb for write in each.writes()] for each in members] == [["update"]] * 2
    assert run.metric(DROPPED, reason="hash") > 0
    assert run.metric("syncer_drift_total") == 0

    run.stop()
    for member in members:
        member.forget_requests()
    world.once("-n", world.namespace, members=members)
    for member in members:
        assert member.writes() == member.writes(dry_run=True) == []
        assert member.reads(verb="get", namespace=world.namespace) == []
    assert host.writes() == []


def test_an_echo_is_dropped_by_its_resource_version(world, host, member):
    host.create(configmap("menu", {"tea": "x"}))
    run = world.start("-n", world.namespace, "--kinds", "cm")
    run.wait_copies(Synced=1)

    change_tea(world, member, 3)

    eventually(lambda: run.metric(DROPPED, reason="resource_version") >= 3)
    assert run.metric("syncer_writes_total", verb="update") == 3


def test_a_webhook_that_stamps_the_time_starts_no_loop(world, host, member, webhooks):
    member.ensure_namespace()
    webhooks.mutating(member, stamp(lambda: str(time.time_ns())))
    host.create(configmap("menu", {"tea": "x"}))
    run = world.start("-n", world.namespace, "--kinds", "cm")
    run.wait_copies(Synced=1)

    change_tea(world, member, 20)
    world.settle(run)
    assert len(member.writes()) == 21
    # The receipts explain the stamps; without them, each would take dry runs.
    assert member.writes(dry_run=True) == []
    assert "stamp" in member.get("cm", "menu")["metadata"]["annotations"]

    # Two dry runs disagree on the stamp, so a restart knows that it is not drift.
    run.stop()
    member.forget_requests()
    world.once("-n", world.namespace, "--kinds", "cm")
    assert member.writes() == []
    assert len(member.writes(dry_run=True)) == 2


def test_status_churn_on_a_copy_that_a_webhook_altered_costs_nothing(world, host, member, webhooks):
    member.ensure_namespace()
    webhooks.mutating(member, stamp(lambda: "constant"), resources=["services"])
    host.create(service("gate", "LoadBalancer"))
    run = world.start("-n", world.namespace, "--kinds", "cm,svc")
    run.wait_copies(Synced=1)
    world.settle(run)
    member.forget_requests()

    for address in ("192.0.2.1", "192.0.2.2"):
        dropped = run.metric(DROPPED, reason="hash")
        member.set_status("svc", "gate", {"loadBalancer": {"ingress": [{"ip": address}]}})
        eventually(lambda dropped=dropped: run.metric(DROPPED, reason="hash") > dropped)

    assert member.requests(resource="services") == []


def test_an_addition_that_dry_runs_cannot_explain_costs_no_write(world, host, member, webhooks):
    member.ensure_namespace()

    def stamp_real_writes(obj):
        if not hook.requests[-1]["dryRun"]:
            stamp(lambda: str(time.time_ns()))(obj)

    hook = webhooks.mutating(member, stamp_real_writes)
    host.create(configmap("menu"))
    plain = world.config(policy(world.namespace))
    world.once("--config", plain)
    member.forget_requests()

    world.once("--config", plain)

    assert member.writes() == []
    assert "stamp" in member.get("cm", "menu")["metadata"]["annotations"]
