"""A refused policy in a config file: none of it applies, and no other policy gets its copies."""

import pytest

from syncer.api import marks
from tests.e2e.kinds.samples import autoscaler, job
from tests.support.guards import guard_objects, guarded_policies, refuses_edit, wait_guarded
from tests.support.objects import build, configmap, crd, custom, deployment, policy, secret, service
from tests.support.relations import owned_by
from tests.support.reloading import copies, written
from tests.support.waiting import eventually

TYPO = {"exclude": [{"kinds": ["Secert"]}]}
NOBODY = {"members": {"names": ["nobody"]}}


@pytest.fixture
def prod(namespace):
    """Overrides the ConfigMaps whose names start with `menu`."""

    def prod(**spec):
        rule = {"kinds": ["ConfigMap"], "namespaces": [namespace], "names": ["menu*"]}
        override = {"mergePatch": {"data": {"key": "prod"}}}
        good = {"resources": [rule], "priority": 10, "overrides": [override]}
        return policy(namespace, name="prod", **good | spec)

    return prod


@pytest.fixture
def base(namespace):
    return policy(namespace, name="base", onConflict="Adopt")


def values(member):
    return {name: member.get("cm", name)["data"]["key"] for name in copies(member, "cm")}


def test_a_refused_edit_neither_lifts_nor_builds_a_guard(config, world, host, member, prod, base):
    def refused(resource, **spec):
        return resource | {"spec": resource["spec"] | TYPO | spec}

    for name in ("menu", "plain"):
        host.create(configmap(name))
    run = config.start(prod(guard="Deny"), base)
    wait_guarded(member, "cm", "menu")
    config.settle()
    guard = guard_objects(member, world.owner)
    edits = prod(**TYPO, **NOBODY), refused(base, guard="Rewrite", priority=20)

    config.edit(*edits)
    run.wait_log("last good version stays in force", policy="prod", reason="InvalidPolicy")
    host.create(configmap("menu-2"))
    config.settle()
    assert values(member) == {"menu": "prod", "menu-2": "prod", "plain": "value"}
    assert guarded_policies(member, world.owner) == {"prod"}

    run.stop()
    member.forget_requests()
    run = config.start(*edits)
    run.wait_log("No earlier version is known", policy="prod", reason="InvalidPolicy")
    run.wait_copies(Suspended=3)
    config.settle()
    assert member.writes() == []
    assert len(guard_objects(member, world.owner)) == len(guard)
    assert refuses_edit(member, "cm", "menu")


def test_after_a_restart_no_other_policy_gets_the_copies(config, world, host, members, prod, base):
    member, joining = members
    names = ("menu", "menu-deleted", "menu-unlabelled", "menu-gone", "plain")
    for name in names:
        host.create(configmap(name))
    world.once("--config", world.config(prod(), base))
    member.patch("cm", "menu-unlabelled", {"metadata": {"labels": {marks.OWNER: None}}})
    host.delete("cm", "menu-gone")
    host.patch("cm", "plain", {"data": {"key": "new"}})
    member.forget_requests()

    # Read as it stands, it would give up its own copies and take those of `base`.
    rule = {"kinds": ["ConfigMap"], "namespaces": [world.namespace], "names": ["plain", "added"]}
    run = config.start(prod(**TYPO, resources=[rule]), base, members=members)
    run.wait_copies(policy="prod", Suspended=3)
    member.delete("cm", "menu-deleted")
    member.patch("cm", "menu", {"metadata": {"annotations": {marks.POLICY: "base"}}})
    host.create(configmap("added"))
    run.wait_log("belongs to policy prod", member=joining.name, reason="Withheld")
    config.settle(members=members)
    assert written(member) == [("create", "added"), ("update", "plain")]
    assert not {"menu", "menu-deleted"} & copies(joining, "cm")
    assert run.metric("syncer_policy_ready", policy="base") == 0

    path = world.folder / "config.yaml"
    pruned = world.command("prune", "--config", path, "--policy", "prod", "--yes", expect=None)
    assert "the policy is invalid" in pruned.output
    assert member.get("cm", "menu-gone")

    joining.forget_requests()
    config.edit(prod(), base)
    right = dict.fromkeys(names[:3], "prod") | {"plain": "new", "added": "value"}
    eventually(lambda: [values(each) for each in members], equals=[right, right])
    assert [verb for verb, name in written(joining) if name == "menu"] == ["create"]


def test_deleting_the_invalid_policy_lets_the_next_one_win(config, world, host, member, prod, base):
    for name in ("menu", "plain"):
        host.create(configmap(name))
    world.once("--config", world.config(prod(), base))
    refused = world.config(prod(**TYPO), base)
    assert "Did you mean Secret?" in world.once("--config", refused, expect=1).output
    assert values(member)["menu"] == "prod"

    config.start(prod(**TYPO), base).wait_copies(policy="prod", Suspended=1)
    config.edit(base)
    eventually(lambda: values(member)["menu"], equals="value")


def test_an_invalid_policys_owners_and_autoscalers_still_count(world, host, member, namespace):
    definition = crd()
    for site in (host, member):
        site.create(definition)
    owner = eventually(lambda: host.create(custom(definition, "maker")))
    other = owned_by(host.create(service("other")), controller=False)["ownerReferences"]
    host.create(secret("made", ownerReferences=other + owned_by(owner)["ownerReferences"]))
    host.create(deployment("web", replicas=1))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 9}
    host.create(build("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
    kinds = ["hpa", definition["metadata"]["name"]]
    base = policy(namespace, ["Secret", "Deployment"], "base")
    world.once("--config", world.config(policy(namespace, kinds, "prod"), base))
    member.patch("deploy", "web", {"spec": {"replicas": 3}})
    member.forget_requests()

    refused = world.config(policy(namespace, kinds, "prod", **TYPO), base)
    output = world.once("--config", refused, expect=1).output
    assert member.writes() == []
    assert "its owner Widget" in output and "its autoscaler HorizontalPodAutoscaler" in output


def test_an_invalid_policy_withholds_nothing_that_it_does_not_decide(
    world, host, member, namespace
):
    report, web = host.create(job("report", suspend=True)), host.create(deployment("web", 0))
    for name in ("prods", "bases"):
        scaler = autoscaler(web)
        host.create(scaler | {"metadata": {"name": name}})
    rule = {"kinds": ["hpa", "job"], "namespaces": [namespace], "names": ["prods", "report"]}
    world.once("--config", world.config(policy(namespace, name="prod", resources=[rule])))
    host.create(configmap("script", **owned_by(report)))

    base = policy(namespace, ["cm", "deploy", "hpa"], "base")
    world.once("--config", world.config(policy(namespace, name="prod", **TYPO), base), expect=1)
    assert member.get("cm", "script")
    assert member.get("deploy", "web")
