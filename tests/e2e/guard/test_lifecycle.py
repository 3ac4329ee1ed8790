"""A guard beside a running syncer: it follows the copies and the config, and is repaired."""

import pytest

from syncer.api import marks
from tests.support.guards import (
    KINDS,
    guard_objects,
    refusal,
    refuses_edit,
    refuses_scale,
    wait_guarded,
)
from tests.support.objects import configmap, deployment, member_cluster, policy
from tests.support.redis_operator import redis, redis_crd
from tests.support.waiting import eventually


def shop(world, kinds=("cm", "deploy"), **spec):
    return policy(world.namespace, kinds, "shop", **{"guard": "Deny"} | spec)


@pytest.fixture(scope="module")
def run(module_world):
    world = module_world
    world.host.create(configmap("menu"))
    config = world.config(shop(world), member_cluster(world.member))
    return world.start("--config", config, members=[])


@pytest.fixture
def world(module_world, run):
    reconfigure(module_world, run, shop(module_world))
    wait_guarded(module_world.member, "cm", "menu")
    return module_world


def configure(world, *policies):
    return world.config(*policies, member_cluster(world.member))


def reconfigure(world, run, *policies):
    reloads = len(run.logs(event="reloaded the config"))
    before = (world.folder / "config.yaml").read_text()
    if configure(world, *policies).read_text() != before:
        eventually(lambda: len(run.logs(event="reloaded the config")) > reloads)


def test_guard_objects_are_repaired_with_one_write_each(world, member, run):
    def specs():
        return [obj["spec"] for obj in guard_objects(member, world.owner)]

    eventually(lambda: refusal(member.delete, "ns", world.namespace, dryRun="All"))
    before = specs()
    rules, names, binding, _ = (o["metadata"]["name"] for o in guard_objects(member, world.owner))
    member.forget_requests()
    member.patch(KINDS[0], rules, {"spec": {"validations": [{"expression": "true"}]}})
    member.patch(KINDS[0], names, {"metadata": {"labels": None}})
    member.delete(KINDS[1], binding)
    eventually(specs, equals=before)
    world.settle(run)
    # A write can lose a race with the controller that fills in a policy's status.
    stored = [write.verb for write in member.writes() if write.code != 409]
    assert sorted(stored) == ["create", "update", "update"]


def test_suspending_a_source_frees_its_copy_for_that_time(world, host, member):
    host.create(deployment("web", replicas=0))
    for suspend in (None, "true", None):
        host.patch("deploy", "web", {"metadata": {"annotations": {marks.SUSPEND: suspend}}})
        wait_guarded(member, "deploy", "web", not suspend)
        eventually(lambda: refuses_scale(member, "web"), equals=not suspend)


def test_a_released_copy_and_a_namesake_are_free(world, host, member, run):
    reconfigure(world, run, shop(world, onRemove="Release"))
    member.create(deployment("theirs", replicas=0))
    for name in ("theirs", "leaving"):
        host.create(deployment(name, replicas=0))
    run.wait_copies(Conflict=1)
    eventually(lambda: refuses_scale(member, "leaving"))
    assert not refuses_scale(member, "theirs")
    for name in ("theirs", "leaving"):
        host.delete("deploy", name)
    eventually(lambda: refuses_scale(member, "leaving"), equals=False)
    assert not refuses_edit(member, "deploy", "leaving")


def test_a_held_copy_stays_guarded_until_another_user_prunes_it(world, host, member, run):
    reconfigure(world, run, shop(world, deleteLimit=1))
    for name in ("held-1", "held-2"):
        host.create(deployment(name, replicas=0, labels={"held": "yes"}))
    eventually(lambda: refuses_scale(member, "held-2"))
    host.delete("deploy", "", labelSelector="held")
    run.wait_copies(Held=2)
    assert refuses_scale(member, "held-2")
    assert refusal(member.delete, "deploy", "held-2")

    laptop = member_cluster(member)
    laptop["spec"]["kubeconfig"]["path"] = str(member.kubeconfig_for("laptop"))
    config = world.config(shop(world, deleteLimit=1), laptop, name="laptop.yaml")
    world.command("prune", "--config", config, "--yes", members=[])
    assert member.list("deploy", labels="held") == []
    assert refuses_edit(member, "cm", "menu")


def test_an_operator_keeps_working(world, host, member, redis_operator):
    definition = redis_crd()
    kind = host.install(definition)
    member.install(definition)
    kept = [{"resources": [{"kinds": [kind]}], "paths": ["/metadata/annotations/spec"]}]
    configure(world, shop(world, ["cm", "deploy", kind], keepOnMember=kept))
    host.create(redis(definition, "cache"))
    wait_guarded(member, kind, "cache")
    note = {"metadata": {"annotations": {"spec": "{}"}}}
    eventually(lambda: member.patch(kind, "cache", note, dryRun="All"))
    operator = redis_operator(member, kind)
    host.patch(kind, "cache", {"spec": {"replicas": 2}})
    eventually(lambda: member.get("sts", "cache")["spec"]["replicas"], equals=2)
    eventually(
        lambda: '"replicas": 2' in member.get(kind, "cache")["metadata"]["annotations"]["spec"]
    )
    operator.stop()
    assert [error for error in operator.refusals if "guarded" in str(error)] == []
    host.delete(kind, "cache")
    eventually(lambda: member.find(kind, "cache"), equals=None)


@pytest.mark.parametrize("how", ["turned off", "deselected", "policy removed", "member removed"])
def test_the_guard_goes_when_nothing_wants_it(world, member, how):
    other = policy(world.namespace, ["Secret"], "other")
    if how == "member removed":
        world.config(shop(world), member_cluster(world.members[1]))
    elif how == "deselected":
        configure(world, shop(world, members={"names": ["elsewhere"]}, deleteLimit=1))
    else:
        configure(world, other if how == "policy removed" else shop(world, guard="None"))
    eventually(lambda: guard_objects(member, world.owner), equals=[])
    wait_guarded(member, "cm", "menu", False)
    if how == "turned off":
        assert member.writes(name="menu", verb="update") == []
