"""Removals whose cause we did not see on a source: a policy edit, or a relabelled member."""

import pytest

from tests.support.objects import configmap, member_cluster, policy
from tests.support.waiting import eventually


def rule(scene, **fields):
    return [{"kinds": ["ConfigMap"], "namespaces": [scene.name]} | fields]


@pytest.mark.parametrize(
    "typo",
    [
        {"namespaces": ["no-such-namespace"]},
        {"labelSelector": {"matchLabels": {"tier": "bleu"}}},
    ],
    ids=["namespace", "selector"],
)
def test_a_typo_that_selects_nothing_loses_nothing(scene, typo):
    scene.fill(2)
    scene.select()
    scene.wait(Synced=2)
    scene.member.forget_requests()

    scene.select(resources=rule(scene, **typo))
    scene.wait(Held=2)
    scene.select()
    scene.wait(Synced=2)
    # The hold is put on each, and taken off.
    assert [write.verb for write in scene.member.writes(namespace=scene.name)] == ["update"] * 4


def test_a_misspelt_kind_holds_even_one_copy_among_many(scene):
    scene.fill(1)
    for name in "abcde":
        scene.host.create(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        )
    scene.select("ConfigMap", "ServiceAccount")
    scene.wait(Synced=6)

    scene.select("ConfigMpa", "ServiceAccount")
    scene.wait(Synced=5, Held=1)
    scene.stage.run.wait_log(policy=scene.name, reason="UnknownKind", state="Held")
    assert scene.deletes() == []


def test_an_edit_may_remove_a_few_but_not_many(scene):
    kept = scene.fill(2, "kept") | scene.fill(6, "many")
    scene.fill(5, "few")
    scene.select()
    scene.wait(Synced=13)

    scene.select(exclude=[{"names": ["few-*"]}])
    scene.wait(Synced=8)
    scene.select(exclude=[{"names": ["few-*", "many-*"]}])
    scene.wait(Synced=2, Held=6)
    assert scene.copies() == kept


def test_relabelling_a_namespace_counts_as_seen(scene):
    scene.fill(7)
    scene.host.patch("ns", scene.name, {"metadata": {"labels": {"sync": scene.name}}})
    selector = {"matchLabels": {"sync": scene.name}}
    scene.select(resources=[{"kinds": ["ConfigMap"], "namespaceSelector": selector}])
    scene.wait(Synced=7)

    scene.host.forget_requests()
    scene.host.patch("ns", scene.name, {"metadata": {"labels": {"sync": None}}})
    eventually(scene.copies, equals=set())
    # Each removal asks the host twice: for the namespace's labels, and whether it still stands.
    assert len(scene.host.reads(verb="get", resource="namespaces", name=scene.name)) >= 2 * 7


def test_a_removed_policy_deletes_nothing_even_when_its_sources_go(scene, stage):
    names = scene.fill(2)
    scene.select()
    scene.wait(Synced=2)
    scene.member.forget_requests()

    del stage.policies[scene.name]
    stage.save()
    scene.wait()
    scene.host.delete("cm", "cm-0")
    # A later delete under another policy has been through its whole window.
    stage.world.host.create(configmap("later"))
    eventually(lambda: stage.world.member.find("cm", "later"))
    stage.world.host.delete("cm", "later")
    eventually(lambda: stage.world.member.find("cm", "later"), equals=None)
    stage.settle()

    assert scene.copies() == names
    assert scene.member.writes(namespace=scene.name) == []


def test_a_relabelled_member_is_held_and_a_removed_one_is_left_alone(world, host, members):
    one, two = members
    for name in ("a", "b"):
        host.create(configmap(name))
    shop = policy(world.namespace, members={"labelSelector": {"matchLabels": {"env": "prod"}}})
    prod = [member_cluster(member, labels={"env": "prod"}) for member in members]
    run = world.start("--config", world.config(shop, *prod), members=[])
    run.wait_copies(Synced=4)

    world.config(shop, member_cluster(one, labels={"env": "test"}))
    run.wait_copies(Held=2, Synced=0, Pending=0)
    assert run.wait_log(reason="UnseenRemoval")["member"] == one.name
    run.stop()
    assert one.writes(verb="delete") == two.writes(verb="delete") == []
    assert len(two.list("cm", labels="clustersyncer.io/owner")) == 2
