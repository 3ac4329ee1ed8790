"""A hold lasts until the source is back or `prune` is run, and holds nothing else."""

import json
import shutil
import signal

from syncer.api import marks
from tests.support.objects import configmap, member_cluster, policy, secret, unique
from tests.support.waiting import eventually


def holds(site, namespace=None):
    copies = (each["metadata"] for each in site.list("cm", namespace, labels=marks.OWNER))
    marked = (each for each in copies if marks.HELD in each["annotations"])
    return {each["name"]: json.loads(each["annotations"][marks.HELD])["reason"] for each in marked}


def make_anew(host, name):
    host.kubectl("delete", "namespace", name)
    host.ensure_namespace(name)


def test_a_hold_outlasts_new_credentials_and_a_restart(world, host, member, namespace):
    lost = host.ensure_namespace(unique("lost"))["metadata"]["name"]
    for name in ("a", "b"):
        host.create(configmap(name, namespace=lost))
    shop = policy(namespace, resources=[{"kinds": ["cm"], "namespaces": [namespace, lost]}])
    edge = member_cluster(member)
    config = "--config", world.config(shop, edge)
    run = world.start(*config, members=[])
    run.wait_copies(Synced=2)
    make_anew(host, lost)
    run.wait_copies(Held=2)
    eventually(lambda: holds(member, lost), equals=dict.fromkeys("ab", "NamespaceGone"))

    member.patch("cm", "a", {"metadata": {"annotations": {marks.HELD: None}}}, lost)
    eventually(lambda: len(holds(member, lost)), equals=2)
    member.patch("cm", "b", {"metadata": {"labels": None}}, lost)
    eventually(lambda: len(holds(member, lost)), equals=2)
    rotated = shutil.copy(member.syncer_kubeconfig, world.folder / "rotated.yaml")
    world.config(shop, edge | {"spec": {"kubeconfig": {"path": str(rotated)}}})
    eventually(lambda: len(run.logs(event="connected")), equals=2)
    world.settle(run)
    run.wait_copies(Held=2, Pending=0)
    run.stop()
    assert world.once(*config, members=[], expect=1).stdout.count("Held (NamespaceGone)") == 2
    assert member.writes(verb="delete") == []

    host.create(configmap("a", namespace=lost))
    world.once(*config, members=[], expect=1)
    assert holds(member, lost) == {"b": "NamespaceGone"}
    world.command("prune", *config, "--yes", members=[])
    assert [write.name for write in member.writes(verb="delete")] == ["b"]


def test_a_namespace_that_was_made_anew_before_we_looked_still_holds(
    world, host, member, namespace
):
    host.create(configmap("a"))
    host.create(secret("b"))
    watching = world.start("-n", namespace, "--kinds", "cm")
    watching.wait_copies(Synced=1)
    stopped = "-n", namespace, "--kinds", "secret"
    world.once(*stopped)

    watching.signal(signal.SIGSTOP)
    make_anew(host, namespace)
    watching.signal(signal.SIGCONT)

    assert "Held (NamespaceGone)" in world.once(*stopped, expect=1).stdout
    watching.wait_log(reason="NamespaceGone")
    assert member.writes(verb="delete") == []


def test_holds_count_only_in_their_namespace_also_after_a_restart(world, host, member, namespace):
    other = host.ensure_namespace(unique("other"))["metadata"]["name"]
    for name in "abcdefg":
        host.create(configmap(name, labels={"wave": "first"}))
    host.create(configmap("tail"))
    host.create(configmap("revoked", namespace=other))
    flags = "-n", namespace, "-n", other, "--kinds", "cm", "--delete-limit", "5"
    world.once(*flags)
    host.delete("cm", "", labelSelector="wave=first")
    world.once(*flags, expect=1)

    host.delete("cm", "tail")
    host.delete("cm", "revoked", other)
    world.once(*flags, expect=1)

    assert holds(member) == dict.fromkeys([*"abcdefg", "tail"], "DeleteLimit")
    assert [write.name for write in member.writes(verb="delete")] == ["revoked"]


def test_ending_a_hold_leaves_reported_drift_as_it_is(scene):
    scene.fill(1)
    scene.select(deleteLimit=0, onDrift="Report")
    scene.wait(Synced=1)
    scene.host.delete("cm", "cm-0")
    eventually(lambda: holds(scene.member))
    scene.member.patch("cm", "cm-0", {"data": {"key": "mine"}})

    scene.fill(1)

    scene.wait(Drifted=1)
    eventually(lambda: holds(scene.member), equals={})
    assert scene.member.get("cm", "cm-0")["data"] == {"key": "mine"}


def test_a_member_user_cannot_hold_a_wanted_copy_in_advance(scene):
    scene.fill(1)
    scene.select()
    scene.wait(Synced=1)
    scene.member.patch("cm", "cm-0", {"metadata": {"annotations": {marks.HELD: "mine"}}})
    eventually(lambda: marks.HELD not in scene.member.get("cm", "cm-0")["metadata"]["annotations"])
    scene.host.delete("cm", "cm-0")
    scene.wait_gone("cm", "cm-0")
