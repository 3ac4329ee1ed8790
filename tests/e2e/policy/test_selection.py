"""What is selected, for whom, and that a new label anywhere counts without a restart."""

from syncer.api import marks
from tests.support.objects import configmap, member_cluster, policy, secret, unique
from tests.support.reloading import copies, written
from tests.support.waiting import eventually


def labelled(**labels):
    return {"metadata": {"labels": labels}}


def test_wildcards_pass_over_reserved_namespaces_copies_and_exclusions(world, host, member):
    ours = {"test": world.namespace}
    team, passed, named, system = map(unique, ["team", "kube-passed", "kube-named", "system"])
    for name in (team, passed, named, system):
        host.ensure_namespace(name)
        host.create(configmap("menu", namespace=name, labels=ours))
    as_copy = {marks.OWNER: "upstream", marks.SOURCE: f"ConfigMap/{team}/copy"}
    for name, notes in {"copy": as_copy, "skipped": {marks.SKIP: "true"}, "a-local": {}}.items():
        host.create(configmap(name, namespace=team, labels=ours, annotations=notes))
    host.create(configmap("unlabelled", namespace=team))
    rule = {"kinds": ["cm"], "labelSelector": {"matchLabels": ours}}
    rule["namespaces"] = ["*", "kube-*", named, system]
    path = world.config(policy(team, resources=[rule], exclude=[{"names": ["*-local"]}]))
    world.once("--config", path, "--system-namespace", system)
    found = member.list("cm", "", labels=f"{marks.OWNER}={world.owner}")
    assert {each["metadata"]["annotations"][marks.SOURCE] for each in found} == {
        f"ConfigMap/{team}/menu",
        f"ConfigMap/{named}/menu",
    }
    assert host.writes() == []


def test_relabelling_a_namespace_or_a_source_takes_effect(config, host, member, namespace):
    on = {"matchLabels": {"sync": namespace}}
    for name in ("one", "two", "three"):
        host.create(secret(name, labels={"sync": namespace}))
    rule = {"kinds": ["Secret"], "namespaceSelector": on, "labelSelector": on}
    config.start(policy(namespace, resources=[rule]))
    config.settle()
    assert copies(member, "Secret") == set()

    host.patch("Namespace", namespace, labelled(sync=namespace))
    eventually(lambda: copies(member, "Secret"), {"one", "two", "three"})
    host.patch("Secret", "one", labelled(sync=None))
    host.patch("Secret", "two", {"metadata": {"annotations": {marks.SKIP: "true"}}})
    eventually(lambda: copies(member, "Secret"), {"three"})
    host.patch("Namespace", namespace, labelled(sync=None))
    eventually(lambda: member.list("Secret"), [])


def test_members_follow_their_labels_and_can_be_replaced_or_dropped(
    config, host, members, namespace
):
    first, second = members
    host.create(secret("db"))
    stamp = {"mergePatch": labelled(region="${member.labels.region}")}
    prod = {"labelSelector": {"matchLabels": {"env": "prod"}}}
    shop = policy(namespace, ["Secret"], members=prod, overrides=[stamp])

    def fleet(**labels):
        return [member_cluster(each, labels={"env": "prod", **labels}) for each in members]

    def region(member):
        return member.get("Secret", "db")["metadata"]["labels"]["region"]

    config.start(shop, fleet(region="eu")[0], member_cluster(second), members=[])
    config.settle(members=members)
    assert (region(first), copies(second, "Secret")) == ("eu", set())
    config.edit(shop, *fleet(region="us"))
    eventually(lambda: [region(first), region(second)], ["us", "us"])

    # Another kubeconfig makes a new connection and a new cache, and still no write.
    config.settle(members=members)
    first.forget_requests()
    first.syncer_kubeconfig = first.kubeconfig_for(first.syncer_user)
    config.edit(shop, fleet(region="us")[0])
    config.settle()
    config.run.wait_copies(policy="test", member=first.name, Synced=1)
    assert first.reads(verb="list", resource="secrets") and first.writes() == []
    host.patch("Secret", "db", labelled(edited="yes"))
    eventually(lambda: first.get("Secret", "db")["metadata"]["labels"]["edited"])
    config.settle()
    assert "edited" not in second.get("Secret", "db")["metadata"]["labels"]


def test_a_copy_passes_between_policies_without_a_delete(config, host, member, namespace):
    def tier(name, value, **spec):
        rule = {"kinds": ["cm"], "namespaces": [namespace]}
        rule["labelSelector"] = {"matchLabels": {"tier": value}}
        # With a limit of 0, anything that counted as a removal would be Held.
        return policy(namespace, name=name, resources=[rule], deleteLimit=0, **spec)

    def mark():
        return member.get("cm", "menu")["metadata"]["annotations"][marks.POLICY]

    host.create(configmap("menu", labels={"tier": "blue"}))
    config.start(tier("blue", "blue"), tier("green", "green"))
    eventually(mark, "blue")
    uid = member.get("cm", "menu")["metadata"]["uid"]
    member.forget_requests()
    host.patch("cm", "menu", labelled(tier="green"))
    eventually(mark, "green")
    config.edit(tier("blue", "green"), tier("green", "blue"))
    eventually(mark, "blue")
    config.edit(tier("blue", "green"), tier("green", "green", priority=1))
    eventually(mark, "green")
    config.edit(tier("blue", "green"))
    eventually(mark, "blue")
    config.settle()
    config.run.wait_copies(policy="blue", Synced=1, Held=0)
    assert member.get("cm", "menu")["metadata"]["uid"] == uid
    assert written(member) == [("update", "menu")] * 4


def test_a_forbidden_kind_is_left_out_under_a_wildcard_and_fails_when_named(
    world, host, member, namespace
):
    host.create(configmap("menu"))
    host.create(secret("db"))
    host.restrict_syncer()
    host.grant(["get", "list", "watch"], ["configmaps"], [""], namespace=namespace)
    (warning,) = [e for e in world.once("-n", namespace).logs(level="warning") if "kinds" in e]
    assert "Secret" in warning["kinds"] and "ConfigMap" not in warning["kinds"]
    assert (copies(member, "cm"), copies(member, "Secret")) == ({"menu"}, set())

    named = world.once("-n", namespace, "--kinds", "cm,secret", expect=1)
    assert "Secret: host: " in named.stdout and "403" in named.stdout
