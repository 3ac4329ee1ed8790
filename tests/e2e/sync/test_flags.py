"""The flags that choose sources and members, and that name and limit the policy they make."""

import yaml

from syncer.api import marks
from tests.support.objects import configmap, unique


def policies_of_copies(world):
    found = world.member.list("cm", "", labels=f"{marks.OWNER}={world.owner}")
    metadata = (each["metadata"] for each in found)
    return {(m["namespace"], m["name"]): m["annotations"][marks.POLICY] for m in metadata}


def kubeconfig_with_contexts(path, **sites):
    """One file with a context for each site, and none current."""
    merged = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
    for name, site in sites.items():
        own = yaml.safe_load(site.syncer_kubeconfig.read_text())
        merged["clusters"].append(own["clusters"][0] | {"name": name})
        merged["users"].append(own["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    path.write_text(yaml.safe_dump(merged))
    return path


def test_a_label_selects_across_namespaces_for_members_named_by_context(world, host, members, cli):
    other, reserved = unique("other"), unique("kube-reserved")
    for namespace in (world.namespace, other, reserved):
        host.ensure_namespace(namespace)
        host.create(configmap("menu", namespace=namespace, labels={"test": world.namespace}))
    host.create(configmap("unlabelled"))
    path = world.folder / "contexts.yaml"
    kubeconfig_with_contexts(path, hub=host, east=members[0], west=members[1])

    run = cli(
        *("run", "--once", "--owner-id", world.owner),
        *("--host-kubeconfig", path, "--host-context", "hub"),
        *("--member-context", "east", "--member-context", "far=west"),
        *("-A", "-l", f"test={world.namespace}", "--kinds", "cm"),
    )

    assert set(policies_of_copies(world)) == {(world.namespace, "menu"), (other, "menu")}
    assert members[1].get("cm", "menu", other)
    assert {line["member"] for line in run.logs(why="host change")} == {"east", "far"}


def test_only_a_run_of_the_same_name_prunes_and_only_within_its_limit(world, host, namespace):
    def once(selector, *flags, expect=0):
        return world.once("-n", namespace, "--kinds", "cm", "-l", selector, *flags, expect=expect)

    for name, tier in {"a": "blue", "b": "blue", "c": "green"}.items():
        host.create(configmap(name, labels={"tier": tier}))
    shop = "--policy-name", "shop"
    once("tier in (blue,green)", *shop)
    everything = {(namespace, name): "shop" for name in "abc"}
    assert policies_of_copies(world) == everything

    held = once("tier=green", *shop, "--delete-limit", "1", expect=1)
    assert "2 removals in 10 minutes would pass deleteLimit (1)" in held.stdout
    assert policies_of_copies(world) == everything

    # With no name it is another policy, which takes over what it selects and leaves the rest.
    once("tier=green")
    now = policies_of_copies(world)
    assert now.pop((namespace, "c")).startswith("cli-")
    assert now == {(namespace, "a"): "shop", (namespace, "b"): "shop"}

    # A higher limit ends no hold. Selecting them again does.
    once("tier=green", *shop, "--delete-limit", "2", expect=1)
    once("tier in (blue,green)", *shop)
    once("tier=green", *shop, "--delete-limit", "2")
    assert policies_of_copies(world) == {(namespace, "c"): "shop"}
