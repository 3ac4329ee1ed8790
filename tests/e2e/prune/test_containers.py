"""A namespace or a CRD deleted on the host does not take the members' copies along."""

from datetime import UTC, datetime, timedelta

from syncer.api import marks
from syncer.sync.prune.proofs import CLOCK_SKEW
from tests.support.objects import crd, custom
from tests.support.waiting import eventually

ALLOWED = {marks.ALLOW_DELETE: "true"}


def test_deleting_a_namespace_on_the_host_loses_nothing(scene, stage):
    names = scene.fill(3)
    scene.select()
    scene.wait(Synced=3)

    scene.host.kubectl("delete", "namespace", scene.name)
    scene.wait(Held=3)
    assert f"namespace {scene.name} was deleted" in scene.warning("NamespaceGone")["event"]

    # Three unseen removals would pass, so it is the missing namespace that a restart finds.
    restart = stage.world.once("--config", stage.config, expect=1)
    assert restart.stdout.count("Held (NamespaceGone)") == 3
    assert scene.copies() == names
    assert scene.deletes() == []


def test_allow_delete_lets_a_namespace_go_after_its_contents(scene):
    scene.fill(2)
    scene.host.patch("ns", scene.name, {"metadata": {"annotations": ALLOWED}})
    scene.select("Namespace", "ConfigMap")
    scene.wait(Synced=3)

    scene.host.delete("ns", scene.name)
    eventually(
        lambda: [write.resource for write in scene.deletes()],
        equals=["configmaps", "configmaps", "namespaces"],
    )


def test_a_crd_deleted_or_no_longer_served_on_the_host_loses_nothing(scene):
    host, member = scene.host, scene.member
    definitions = crd(), crd()
    for definition in definitions:
        member.install(definition)
        host.install(definition)
        host.create(custom(definition, "one"))
    deleted, hidden = (definition["metadata"]["name"] for definition in definitions)
    scene.fill(1)
    # Under "*" no kind is named, so none is missed as unknown.
    scene.select("*")
    scene.wait(Synced=3)

    host.delete("crd", deleted)
    host.patch(
        "crd", hidden, [{"op": "replace", "path": "/spec/versions/0/served", "value": False}]
    )
    scene.wait(Synced=1, Held=2)
    assert scene.warning("KindGone")["state"] == "Held"
    assert scene.copies(deleted) == scene.copies(hidden) == {"one"}

    host.patch("crd", hidden, [{"op": "replace", "path": "/spec/versions/0/served", "value": True}])
    scene.wait(Synced=2, Held=1)
    assert scene.deletes() == []


def test_a_crd_that_was_made_anew_still_holds_even_for_a_kind_with_rules(world, host, member):
    definition = crd("Route", group="route.openshift.io")
    for site in (member, host):
        routes = site.install(definition)
    host.create(custom(definition, "web"))
    flags = "-n", world.namespace, "--kinds", routes
    world.once(*flags)
    made = datetime.fromisoformat(member.get(routes, "web")["metadata"]["creationTimestamp"])
    eventually(lambda: datetime.now(UTC) > made + CLOCK_SKEW + timedelta(seconds=2))

    host.kubectl("delete", "crd", routes)
    host.install(definition)

    assert "Held (KindGone)" in world.once(*flags, expect=1).stdout


def test_allow_delete_lets_a_crd_go_after_its_objects(scene):
    definition = crd(annotations=ALLOWED)
    widgets = scene.host.install(definition)
    scene.host.create(custom(definition, "one"))
    rules = [{"kinds": ["crd"], "names": [widgets]}]
    scene.select(resources=[*rules, {"kinds": [widgets], "namespaces": [scene.name]}])
    scene.wait(Synced=2)

    scene.host.delete("crd", widgets)
    scene.wait_gone("crd", widgets)
    deleted = scene.member.writes(verb="delete", code=200)
    assert [write.name for write in deleted if write.name in ("one", widgets)] == ["one", widgets]
    scene.wait()
