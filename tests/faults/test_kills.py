"""A kill before and after every write that creates, updates, recreates, releases or prunes."""

from tests.faults.killing import converge_through_kills
from tests.faults.rig import open_rig
from tests.support.objects import configmap, policy


def test_every_write_to_a_copy(world, host, member, namespace):
    def named(name, names, **options):
        rule = {"kinds": ["ConfigMap"], "namespaces": [namespace], "names": names}
        return policy(namespace, name=name, resources=[rule], **options)

    deletes = named("deletes", ["sentinel", "created", "*-copy"], onImmutable="Recreate")
    config = world.config(deletes)
    with open_rig(world, kinds=["configmaps"]) as rig:
        host.create(configmap("created"))
        assert converge_through_kills(rig, "--config", config) == {
            ("POST", "namespaces", namespace),
            ("POST", "configmaps", "created"),
        }
        world.config(deletes, named("releases", ["released", "kept"], onRemove="Release"))
        member.create(configmap("theirs"))
        rig.oracle.protect(member, "configmaps", "theirs")
        for name in ("updated-copy", "pruned-copy", "released", "kept"):
            host.create(configmap(name))
        host.create(configmap("recreated-copy") | {"immutable": True})
        rig.start("--config", config)
        rig.oracle.check()
        rig.run.stop()

        released = member.get("cm", "released")["metadata"]["uid"]
        host.patch("cm", "updated-copy", {"data": {"key": "newer"}})
        for name in ("recreated-copy", "pruned-copy", "released"):
            host.delete("cm", name)
        host.create(configmap("recreated-copy", {"key": "newer"}) | {"immutable": True})
        assert converge_through_kills(rig, "--config", config) == {
            ("PUT", "configmaps", "updated-copy"),
            ("PUT", "configmaps", "recreated-copy"),
            ("DELETE", "configmaps", "recreated-copy"),
            ("POST", "configmaps", "recreated-copy"),
            ("PUT", "configmaps", "released"),
            ("DELETE", "configmaps", "pruned-copy"),
        }
        member.forget_requests()
        rig.start("--config", config)
        rig.oracle.check()
        assert member.writes() == []
        assert member.get("cm", "released")["metadata"]["uid"] == released
        assert member.find("cm", "pruned-copy") is None
