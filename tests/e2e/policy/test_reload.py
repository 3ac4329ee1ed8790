"""Editing a running config: what it costs, and what a bad edit leaves alone."""

from tests.support.objects import configmap, deployment, member_cluster, policy, secret, service
from tests.support.reloading import copies, written
from tests.support.waiting import eventually


def keeping(*paths):
    return [{"resources": [{"kinds": ["*"]}], "paths": list(paths)}]


def test_edits_that_change_no_copy_cost_no_write(config, host, member, namespace):
    for obj in (deployment("web", replicas=0), service("web", "NodePort"), secret("db")):
        host.create(obj)
    kinds = ["Deployment", "Service", "Secret"]
    # The member then fills in a default, so its copy never hashes like the desired one.
    defaulted = {"resources": [{"kinds": ["deploy"]}], "mergePatch": {"spec": {"strategy": None}}}
    idle = {"images": [{"from": "unused.example.com/", "to": "${member.name}/"}]}
    base = {"overrides": [defaulted]}
    run = config.start(policy(namespace, kinds, **base))
    run.wait_copies(policy="test", Synced=3)
    member.forget_requests()
    for edit in (
        {},
        {"priority": 5, "deleteLimit": 7, "onConflict": "Adopt", "exclude": [{"names": ["x"]}]},
        {"overrides": [idle, defaulted], "followReferences": ["*"]},
        {"keepOnMember": keeping("/spec/replicas", "/spec/ports/*/port", "/data/password")},
        {"keepOnMember": keeping("/spec/strategy", "/metadata/annotations/*")},
        {"resources": [{"kinds": ["deploy", "svc", "secrets", "sa"], "namespaces": [namespace]}]},
    ):
        config.edit(policy(namespace, kinds, **base | edit))
        config.settle()
        run.wait_copies(policy="test", Synced=3)
        assert member.writes() == [], edit


def test_after_an_invalid_edit_the_last_good_config_still_repairs(config, host, member, namespace):
    def is_repaired():
        member.delete("cm", "menu")
        return eventually(lambda: member.get("cm", "menu"))

    host.create(configmap("menu"))
    host.create(secret("db"))
    run = config.start(policy(namespace))
    run.wait_copies(policy="test", Synced=1)
    both = ["ConfigMap", "Secret"]

    path = config.write(policy(namespace, both, onDrfit="Report"))
    error = str(run.wait_log("the last good one stays", level="error"))
    assert str(path) in error and "spec.onDrfit" in error and "onDrift" in error
    assert is_repaired()
    path.unlink()
    run.wait_log("cannot be read", level="error")
    assert is_repaired()
    # Only the host's list of kinds shows that this is a typo and not a custom kind.
    config.edit(policy(namespace, both, exclude=[{"kinds": ["Secrte"]}]))
    run.wait_log("Did you mean Secret?", level="error", policy="test")
    assert is_repaired()
    config.settle()
    assert copies(member, "Secret") == set()

    config.edit(policy(namespace, both))
    eventually(lambda: copies(member, "Secret"), {"db"})


def test_a_bad_override_fails_only_its_copy_and_leaves_it_as_it_was(
    config, host, member, namespace
):
    def only(name, **edit):
        return {"resources": [{"names": [name]}], **edit}

    def data():
        return {name: member.get("cm", name)["data"] for name in names}

    names = ("patched", "variable", "plain")
    for name in names:
        host.create(configmap(name, {"a": "1"}))
    run = config.start(policy(namespace), member_cluster(member), members=[])
    run.wait_copies(policy="test", Synced=3)
    member.forget_requests()
    shop = policy(
        namespace,
        overrides=[
            {"mergePatch": {"data": {"a": "${member.name}"}}},
            only("patched", jsonPatch=[{"op": "replace", "path": "/data/b", "value": "new"}]),
            only("variable", mergePatch={"data": {"b": "${member.labels.zone}"}}),
        ],
    )
    config.edit(shop, member_cluster(member))
    run.wait_copies(policy="test", Synced=1, Failed=2)
    run.wait_log("spec.overrides[1].jsonPatch[0] (replace /data/b) does not apply")
    run.wait_log("has no label zone")
    config.settle()
    assert data() == {"patched": {"a": "1"}, "variable": {"a": "1"}, "plain": {"a": member.name}}
    assert written(member) == [("update", "plain")]

    host.patch("cm", "patched", {"data": {"b": "old"}})
    config.edit(shop, member_cluster(member, labels={"zone": "new"}))
    run.wait_copies(policy="test", Synced=3)
    assert data()["patched"] == data()["variable"] == {"a": member.name, "b": "new"}


def test_a_suspended_policy_or_member_is_left_alone_and_then_catches_up(
    config, host, members, namespace
):
    paused, other = members

    def resources(*, policy_off=False, member_off=False):
        cluster = member_cluster(paused)
        cluster["spec"]["suspend"] = member_off
        return policy(namespace, suspend=policy_off), cluster, member_cluster(other)

    def data(member):
        return {name: member.get("cm", name)["data"]["key"] for name in copies(member, "cm")}

    for name in ("edited", "drifted", "deleted"):
        host.create(configmap(name))
    run = config.start(*resources(), members=[])
    run.wait_copies(policy="test", Synced=6)
    config.edit(*resources(policy_off=True))
    run.wait_copies(policy="test", Suspended=6)
    paused.forget_requests()
    host.patch("cm", "edited", {"data": {"key": "new"}})
    host.delete("cm", "deleted")
    host.create(configmap("added"))
    paused.patch("cm", "drifted", {"data": {"key": "hot-fix"}})
    config.settle(members=members)
    assert paused.writes() == []

    current = {"edited": "new", "drifted": "value", "added": "value"}
    config.edit(*resources(member_off=True))
    eventually(lambda: data(other), current)
    assert paused.writes() == []
    config.edit(*resources())
    eventually(lambda: data(paused), current)
