"""A 403 is never evidence of absence, and rights inside one namespace are enough."""

from tests.support.objects import configmap, secret
from tests.support.waiting import eventually

READ = ["get", "list", "watch"]


def test_a_host_that_forbids_a_kind_loses_nothing(world, host, member, namespace):
    host.create(configmap("menu"))
    host.create(secret("token"))
    world.once("-n", namespace, "--kinds", "cm,secret")
    host.delete("cm", "menu")
    host.delete("secret", "token")

    # It may not list Secrets. It may list ConfigMaps, but not confirm that one is gone.
    host.restrict_syncer()
    host.grant(["list", "watch"], ["configmaps"], namespace=namespace)
    run = world.start("-n", namespace, "--kinds", "cm,secret")
    eventually(lambda: len(host.reads(verb="get", name="menu", code=403)) >= 2)
    run.wait_copies(Pending=2)
    assert member.writes(verb="delete") == []

    host.grant(READ, ["configmaps", "secrets"], namespace=namespace)
    eventually(lambda: {write.name for write in member.writes(verb="delete")}, {"menu", "token"})


def test_wide_rights_must_also_show_whether_the_namespace_stands(world, host, member, namespace):
    host.create(configmap("menu"))
    host.restrict_syncer()
    host.grant(READ, ["configmaps"])
    run = world.start("-n", namespace, "--kinds", "cm")
    run.wait_copies(Synced=1)

    host.delete("cm", "menu")
    run.wait_log("Grant get on namespaces", reason="NamespaceUnreadable")
    assert member.writes(verb="delete") == []
    host.grant(["get"], ["namespaces"])
    eventually(lambda: member.find("cm", "menu"), equals=None)


def test_rights_inside_one_member_namespace_are_enough(world, host, member, namespace):
    member.ensure_namespace()
    member.restrict_syncer()
    member.grant(
        [*READ, "create", "update", "delete"], ["configmaps", "secrets"], namespace=namespace
    )
    host.create(configmap("menu", {"tea": "2"}))
    host.create(secret("token"))
    flags = "-n", namespace, "--kinds", "cm,secret"
    world.once(*flags)
    host.delete("secret", "token")
    member.forget_requests()

    run = world.start(*flags)
    eventually(lambda: member.find("secret", "token"), equals=None)
    member.patch("cm", "menu", {"data": {"tea": "9"}})
    eventually(lambda: member.get("cm", "menu")["data"], equals={"tea": "2"})
    host.delete("cm", "menu")
    eventually(lambda: member.find("cm", "menu"), equals=None)

    assert run.stderr.count("cannot read namespace kube-system") == 1
    assert member.writes(code=403) == []
    # Kinds that it has no rights to are tried once cluster-wide and once in the namespace.
    assert len(member.reads(code=403, resource="deployments")) == 2
    assert len(member.reads(code=403, resource="namespaces")) <= 3
    assert len(member.reads(code=403, resource="configmaps")) < 15
