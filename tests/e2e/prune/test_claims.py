"""No delete takes a claim or an address that the host kept, and each cascades as the host's did."""

import pytest

from syncer.api import marks
from tests.e2e.kinds.samples import claim, database, having, noted, owned_claim, pods_of, uid
from tests.support.objects import configmap, crd, custom, deployment, policy, service
from tests.support.waiting import eventually

GROWS_ONLY = {
    "type": "object",
    "properties": {
        "spec": {
            "type": "object",
            "properties": {
                "size": {
                    "type": "integer",
                    "x-kubernetes-validations": [{"rule": "self >= oldSelf"}],
                }
            },
        }
    },
}


def owned_by(owner, obj):
    reference = {field: owner[field] for field in ("apiVersion", "kind")}
    reference |= {field: owner["metadata"][field] for field in ("name", "uid")}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def stands(site, name, expected):
    metadata = site.get("pvc", name)["metadata"]
    return metadata["uid"] == expected and "deletionTimestamp" not in metadata


def delete_and_wait(site, kind, name, cascade):
    site.delete(kind, name, propagationPolicy=cascade)
    eventually(lambda: site.find(kind, name), equals=None)


@pytest.fixture(scope="module")
def definition(module_world):
    made = crd("Database", schema=GROWS_ONLY)
    for site in (module_world.host, module_world.member):
        site.install(made)
    return made


def test_undoing_drift_deletes_nothing_that_holds_state_or_owns_something(scene, definition):
    host, member, databases = scene.host, scene.member, definition["metadata"]["name"]
    sources = custom(definition, "orders"), service("web"), configmap("parent"), configmap("filled")
    for source in sources:
        host.create(source)
    keep = [{"resources": [{"names": ["filled"]}], "paths": ["/data/theirs"]}]
    scene.select(databases, "svc", "cm", keepOnMember=keep)
    scene.wait(Synced=4)
    data = member.create(owned_by(member.get(databases, "orders"), claim("orders")))
    member.create(owned_by(member.get("cm", "parent"), service("child")))

    member.patch(databases, "orders", {"spec": {"size": 2}})
    for name in ("parent", "filled"):
        member.patch("cm", name, {"data": {"key": "mine", "theirs": "1"}, "immutable": True})
    member.patch("svc", "web", {"spec": {"type": "LoadBalancer", "loadBalancerClass": "a.b/c"}})

    scene.wait(Synced=1, Failed=3)
    said = str(scene.stage.run.logs(policy=scene.name, reason="Immutable"))
    assert "/spec/size" in said and f"would delete Service/{scene.name}/child" in said
    assert scene.deletes() == []
    assert stands(member, "orders", data["metadata"]["uid"])


@pytest.mark.parametrize("on_immutable", ["Fail", "Recreate"])
def test_a_set_replaced_with_orphan_keeps_its_claim_and_its_pod(scene, on_immutable):
    host, member = scene.host, scene.member
    host.create(database())
    scene.select("sts", onImmutable=on_immutable)
    before, pod = owned_claim(member), eventually(lambda: uid(member, "pod", "db-0"))

    delete_and_wait(host, "sts", "db", "Orphan")
    host.create(database("2Gi"))

    eventually(lambda: "2Gi" in str(member.get("sts", "db")["spec"]))
    assert owned_claim(member) == before and stands(member, "data-db-0", before)
    assert uid(member, "pod", "db-0") == pod


@pytest.mark.parametrize("cascade", ["Background", "Foreground"])
def test_a_claim_goes_when_we_saw_the_hosts_go(scene, cascade):
    scene.host.create(database())
    scene.select("sts")
    owned_claim(scene.host), owned_claim(scene.member)

    scene.host.delete("sts", "db", propagationPolicy=cascade)

    scene.wait_gone("pvc", "data-db-0")
    assert scene.stage.run.wait_log("deleted", policy=scene.name)["cascade"] == cascade


def test_a_removal_orphans_what_the_hosts_delete_orphaned(scene):
    scene.host.create(deployment("web"))
    scene.select("deploy")
    pods = eventually(lambda: pods_of(scene.member, "app=web"))

    scene.host.delete("deploy", "web", propagationPolicy="Orphan")

    scene.wait_gone("deploy", "web")
    [left] = scene.member.list("rs")
    assert "ownerReferences" not in left["metadata"]
    assert pods_of(scene.member, "app=web") == pods


def test_a_claim_that_only_the_member_has_holds_the_removal_unless_allowed(scene, definition):
    host, member, databases = scene.host, scene.member, definition["metadata"]["name"]
    host.create(custom(definition, "kept"))
    host.create(custom(definition, "spare", annotations={marks.ALLOW_DELETE: "true"}))
    scene.select(databases)
    scene.wait(Synced=2)
    # As an operator would, through a StatefulSet.
    member.create(owned_by(member.get(databases, "kept"), database()))
    member.create(owned_by(member.get(databases, "spare"), claim("spare")))
    before = owned_claim(member)

    host.delete(databases, "")

    scene.wait_gone("pvc", "spare")
    scene.wait(Held=1)
    assert "data-db-0" in scene.warning("OwnsClaim")["event"]
    assert stands(member, "data-db-0", before)


def test_one_edit_that_unselects_a_claim_and_withdraws_allow_delete_keeps_it(scene):
    source = claim("data")
    source["metadata"]["annotations"] = {marks.ALLOW_DELETE: "true"}
    scene.host.create(source)
    scene.select("pvc")
    before = eventually(lambda: uid(scene.member, "pvc", "data"))

    scene.host.patch("pvc", "data", noted({marks.ALLOW_DELETE: None, marks.SKIP: "true"}))

    scene.wait()
    assert stands(scene.member, "data", before)


def test_scaling_is_not_undone_where_that_would_delete_a_claim(scene):
    host, member = scene.host, scene.member
    retention = {"whenScaled": "Delete"}
    host.create(having(database(), persistentVolumeClaimRetentionPolicy=retention))
    scene.select("sts")
    scene.wait(Synced=1)

    member.scale("sts", "db", 3)
    scene.warning("WouldLoseClaim")
    host.patch("sts", "db", {"metadata": {"labels": {"tier": "gold"}}})
    scene.stage.settle()
    assert member.get("sts", "db")["spec"]["replicas"] == 3

    # What the host itself scales away goes.
    for replicas in (4, 1):
        host.scale("sts", "db", replicas)
        eventually(lambda: member.get("sts", "db")["spec"]["replicas"], equals=replicas)


def test_a_namespace_that_was_restored_is_no_proof_that_a_claim_may_go(scene):
    host, member = scene.host, scene.member
    host.create(database())
    scene.select("sts")
    _, before = owned_claim(host), owned_claim(member)
    scene.select("sts", suspend=True)
    scene.wait(Suspended=1)
    host.delete("sts", "db")
    host.kubectl("delete", "namespace", scene.name)
    host.ensure_namespace()
    host.create(database("2Gi"))
    scene.stage.settle()

    scene.select("sts")

    eventually(lambda: "2Gi" in str(member.get("sts", "db")["spec"]))
    assert scene.stage.run.wait_log("recreate", policy=scene.name)["cascade"] == "Orphan"
    assert stands(member, "data-db-0", before)


def test_unseen_changes_and_prune_leave_the_claim(world, host, member, namespace):
    host.create(database())
    host.create(configmap("other"))
    config = "--config", world.config(policy(namespace, ["sts", "cm"], onImmutable="Recreate"))
    world.once(*config)
    before = owned_claim(member)

    delete_and_wait(host, "sts", "db", "Background")
    host.create(database("2Gi"))
    world.once(*config)
    assert "2Gi" in str(member.get("sts", "db")["spec"])
    assert owned_claim(member) == before

    delete_and_wait(host, "sts", "db", "Background")
    assert "Held (OwnsClaim)" in world.once(*config, expect=1).stdout
    assert "data-db-0" in world.command("prune", *config, "--yes").stdout
    eventually(lambda: member.find("sts", "db"), equals=None)
    assert stands(member, "data-db-0", before)
    assert "ownerReferences" not in member.get("pvc", "data-db-0")["metadata"]


def test_a_set_stays_while_we_may_not_look_for_its_claims(world, host, member, namespace):
    member.ensure_namespace()
    member.restrict_syncer()
    member.grant(["*"], ["statefulsets"], namespace=namespace)
    host.create(having(database(), replicas=0))
    run = world.start("-n", namespace, "--kinds", "sts")
    run.wait_copies(Synced=1)

    host.delete("sts", "db")
    run.wait_log("Grant list", reason="ClaimsUnreadable")
    assert member.writes(verb="delete") == []

    member.grant(["list"], ["persistentvolumeclaims"], namespace=namespace)
    eventually(lambda: member.find("sts", "db"), equals=None)


def test_an_owner_that_we_may_not_list_hides_no_other_claim(world, host, member, namespace):
    member.ensure_namespace()
    member.restrict_syncer()
    member.grant(["*"], ["deployments"], namespace=namespace)
    member.grant(["list"], ["persistentvolumeclaims"], namespace=namespace)
    host.create(deployment("web", replicas=0))
    run = world.start("-n", namespace, "--kinds", "deploy")
    run.wait_copies(Synced=1)
    member.create(owned_by(member.create(configmap("theirs")), claim("a-first")))
    member.create(owned_by(member.get("deploy", "web"), claim("data")))

    host.delete("deploy", "web")

    run.wait_log("/data", reason="OwnsClaim")
