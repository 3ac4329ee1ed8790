"""Hand-made volumes are bound to the same claims on a member as on the host."""

from tests.e2e.kinds.samples import claim, having, volume
from tests.support.objects import policy
from tests.support.waiting import eventually


def select(world):
    resources = [
        {"kinds": ["pvc"], "namespaces": [world.namespace]},
        {"kinds": ["pv"], "names": [f"{world.namespace}-*"]},
    ]
    return "--config", world.config(policy("", resources=resources))


def offer(site, name, size):
    """Its class is the test's own, so no other test's claim takes it."""
    obj = having(volume(f"{site.namespace}-{name}", site.namespace), capacity={"storage": size})
    name = site.create(obj)["metadata"]["name"]
    eventually(lambda: site.get("pv", name)["status"]["phase"], equals="Available")
    return name


def ask(site, name):
    site.create(claim(name, storageClassName=site.namespace))
    return eventually(lambda: site.get("pvc", name)["spec"]["volumeName"])


def test_the_member_has_the_hosts_pairs_though_a_spare_fits_better(world, host, member):
    pairs = {}
    for name, size in (("orders", "3Gi"), ("users", "2Gi")):
        offer(host, name, size)
        pairs[name] = ask(host, name)
    spare = offer(host, "spare", "1Gi")
    world.once(*select(world))

    for name, disk in pairs.items():
        assert member.get("pvc", name)["spec"]["volumeName"] == disk
        assert member.get("pv", disk)["spec"]["claimRef"]["name"] == name
    assert "claimRef" not in member.get("pv", spare)["spec"]


def test_a_new_claim_waits_for_the_hosts_choice(world, host, member):
    offer(host, "one", "2Gi")
    member.ensure_namespace()
    offer(member, "members-own", "1Gi")
    run = world.start(*select(world))
    run.wait_copies(Synced=1)
    disk = ask(host, "orders")
    assert eventually(lambda: member.get("pvc", "orders")["spec"]["volumeName"]) == disk


def test_a_volume_that_another_claim_has_taken_is_reported_and_left_to_it(world, host, member):
    disk = offer(host, "one", "1Gi")
    world.once(*select(world))
    member.ensure_namespace()
    eventually(lambda: member.get("pv", disk)["status"]["phase"], equals="Available")
    assert ask(member, "squatter") == ask(host, "orders") == disk

    assert "spec.claimRef" in world.once(*select(world), expect=1).output
    assert member.get("pv", disk)["spec"]["claimRef"]["name"] == "squatter"
