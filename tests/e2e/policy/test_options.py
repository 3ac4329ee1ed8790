"""The on* options, from a file and from flags; keepOnMember; and the source annotations."""

import pytest

from syncer.api import marks
from tests.support.objects import build, configmap, crd, custom, deployment, policy, service, unique
from tests.support.reloading import copies, written
from tests.support.waiting import eventually

OPTIONS = {
    "onDrift": ("--on-drift", "Report"),
    "onConflict": ("--on-conflict", "Adopt"),
    "onImmutable": ("--on-immutable", "Recreate"),
    "onRemove": ("--on-remove", "Release"),
}


def note(**annotations):
    return {"metadata": {"annotations": annotations}}


def upset(run, host, member):
    """Brings about one case for each option. Returns the uids of the member's objects before."""
    member.ensure_namespace()
    member.create(configmap("taken", {"key": "member's"}))
    host.create(configmap("frozen") | {"immutable": True})
    for name in ("drifted", "removed", "taken"):
        host.create(configmap(name))
    eventually(lambda: copies(member, "cm") >= {"frozen", "drifted", "removed"})
    run.wait_copies(Pending=0)
    uids = {each["metadata"]["name"]: each["metadata"]["uid"] for each in member.list("cm")}
    member.patch("cm", "drifted", {"data": {"key": "member's"}})
    # Removals wait for a pause, so the replacement comes in time to count as a change.
    host.delete("cm", "frozen")
    host.create(configmap("frozen", {"key": "new"}) | {"immutable": True})
    host.delete("cm", "removed")
    eventually(lambda: "removed" not in copies(member, "cm"))
    return uids


def values(member):
    found = (each for each in member.list("cm") if "key" in each["data"])
    return {each["metadata"]["name"]: each["data"]["key"] for each in found}


def test_the_defaults_repair_refuse_and_delete(world, host, member, namespace):
    run = world.start("-n", namespace, "--kinds", "cm")
    upset(run, host, member)
    run.wait_copies(Synced=2, Conflict=1)
    assert values(member) == {"drifted": "value", "taken": "member's", "frozen": "new"}
    run.wait_log("set onConflict: Adopt")


@pytest.mark.parametrize("given_in", ["flags", "file"])
def test_each_option_changes_its_case(world, host, member, namespace, given_in):
    if given_in == "flags":
        flags = ["-n", namespace, "--kinds", "cm", *(w for pair in OPTIONS.values() for w in pair)]
    else:
        spec = {field: value for field, (_, value) in OPTIONS.items()}
        flags = ["--config", world.config(policy(namespace, **spec))]
    run = world.start(*flags)
    before = upset(run, host, member)
    run.wait_copies(Synced=2, Drifted=1, Pending=0)
    expected = {"drifted": "member's", "taken": "value", "frozen": "new", "removed": "value"}
    assert values(member) == expected
    replaced = {n for n in expected if member.get("cm", n)["metadata"]["uid"] != before[n]}
    assert replaced == {"frozen"}

    host.patch("cm", "drifted", {"data": {"key": "host's"}})
    eventually(lambda: values(member)["drifted"], "host's")


def test_an_edit_to_what_is_kept_does_not_make_drift_a_host_change(world, host, member, namespace):
    def once(*kept, expect):
        keep = [{"resources": [{"names": [name]}], "paths": ["/data/own"]} for name in kept]
        shop = policy(namespace, onDrift="Report", keepOnMember=keep)
        world.once("--config", world.config(shop), expect=expect)

    names = "now-kept", "once-kept", "reseeded", "changed"
    for name in names:
        host.create(configmap(name, {"key": "value", "own": "seed"}))
    once("once-kept", "reseeded", "changed", expect=0)
    for name in names:
        member.patch("cm", name, {"data": {"key": "hot-fix"}})
    host.patch("cm", "reseeded", {"data": {"own": "later"}})
    host.patch("cm", "changed", {"data": {"key": "new"}})
    member.forget_requests()

    once("now-kept", "reseeded", "changed", expect=1)
    assert written(member) == [("update", "changed")]
    assert values(member) == dict.fromkeys(names, "hot-fix") | {"changed": "new"}


def test_kept_fields_are_seeded_and_list_items_match_by_name(config, host, member, namespace):
    def rules(resource):
        rule = {"apiGroups": [f"{namespace}.example.com"], "apiVersions": ["v1"], "scope": "*"}
        return [rule | {"operations": ["CREATE"], "resources": [resource]}]

    def hooks():
        found = member.get(kind, name)["webhooks"]
        return [(hook["name"][0], hook["rules"][0]["resources"][0]) for hook in found]

    def own_rules(obj):
        for hook in obj["webhooks"]:
            hook["rules"] = rules(f"own-{hook['name'][0]}")

    kind, name = "ValidatingWebhookConfiguration", unique("hooks")
    hook = {"admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": rules("seed")}
    hook["clientConfig"] = {"url": "https://127.0.0.1:1/never-called"}
    entries = [hook | {"name": f"{letter}.example.com"} for letter in "ab"]
    host.create(build("admissionregistration.k8s.io/v1", kind, name, webhooks=entries))
    host.create(service("web", annotations={"lb.example.com/pool": "seed"}))
    resources = [{"kinds": [kind], "names": [name]}, {"kinds": ["svc"], "namespaces": [namespace]}]
    keep = [
        {"resources": [{"kinds": [kind]}], "paths": ["/webhooks/*/rules"]},
        {"resources": [{"kinds": ["svc"]}], "paths": ["/metadata/annotations/lb.example.com~1*"]},
    ]
    config.start(policy(namespace, resources=resources, keepOnMember=keep))
    eventually(hooks, [("a", "seed"), ("b", "seed")])
    eventually(lambda: member.get("svc", "web")["metadata"]["annotations"]["lb.example.com/pool"])
    member.forget_requests()
    own = {"lb.example.com/pool": "own", "lb.example.com/ip": "own"}
    member.edit(kind, name, own_rules)
    member.patch("svc", "web", note(**own))
    host.patch("svc", "web", note(**{"lb.example.com/pool": "later"}))
    config.settle()
    assert member.writes() == []

    host.edit(kind, name, lambda obj: obj["webhooks"].reverse())
    member.patch("svc", "web", note(other="drift"))
    eventually(hooks, [("b", "own-b"), ("a", "own-a")])
    config.settle()
    assert marks.without_marks(member.get("svc", "web")["metadata"]["annotations"]) == own
    assert written(member) == [("update", name), ("update", "web")]


def test_source_annotations_and_an_unreadable_source(config, host, member, namespace):
    def web():
        copy = member.get("Deployment", "web")
        return copy["spec"]["replicas"], marks.SUSPEND in copy["metadata"]["annotations"]

    definition, deep = crd(), {}
    for _ in range(300):
        deep = {"a": deep}
    kind = host.install(definition)
    member.install(definition)
    host.create(custom(definition, "deep", deep))
    host.create(deployment("web", replicas=0, annotations={marks.REPLICAS: "1"}))
    run = config.start(policy(namespace, ["Deployment", kind]))
    run.wait_copies(policy="test", Synced=1, Failed=1)
    assert web() == (1, False)

    member.patch("Deployment", "web", note(**{marks.SUSPEND: "true"}) | {"spec": {"replicas": 0}})
    eventually(web, (1, False))
    host.patch("Deployment", "web", note(**{marks.SUSPEND: "true"}))
    eventually(web, (1, True))
    member.scale("Deployment", "web", 0)
    host.patch("Deployment", "web", note(**{marks.REPLICAS: "2"}))
    config.settle()
    run.wait_copies(policy="test", Suspended=1)
    assert web() == (0, True)
    host.patch("Deployment", "web", note(**{marks.SUSPEND: None}))
    eventually(web, (2, False))
    assert host.writes() == []
