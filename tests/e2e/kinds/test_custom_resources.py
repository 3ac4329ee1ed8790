"""CRDs that come, change and go under one running syncer, which selects `*` and labelled CRDs."""

import pytest

from syncer.api import marks
from tests.e2e.kinds.samples import autoscaler, job, uid
from tests.support.objects import crd, custom, policy, unique
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def world(module_world):
    module_world.member.ensure_namespace()
    return module_world


@pytest.fixture(scope="module")
def run(world):
    resources = [
        {"kinds": ["*"], "namespaces": [world.namespace]},
        {"kinds": ["crd"], "labelSelector": {"matchLabels": {"test": world.namespace}}},
    ]
    return world.start("--config", world.config(policy("", resources=resources)))


def schema(*fields):
    spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    return {"type": "object", "properties": {"spec": spec}}


def copied_crd(world, kind="Widget", **options):
    return crd(kind, labels={"test": world.namespace}, **options)


def test_a_crd_and_its_resources_arrive_in_one_run(world, host, member):
    definitions = crd("Widget"), crd("Region", scope="Cluster")
    kinds = [host.install(each) for each in definitions]
    for each in definitions:
        host.create(custom(each, "first"))
    resources = [{"kinds": ["crd"], "names": kinds}, {"kinds": kinds[1:]}]
    resources.append({"kinds": kinds[:1], "namespaces": [world.namespace]})
    arguments = (
        "--config",
        world.config(policy("", name="once", resources=resources), name="once.yaml"),
    )
    world.once(*arguments)
    assert [member.get(kind, "first")["spec"] for kind in kinds] == [{"size": 1}] * 2
    member.forget_requests()
    world.once(*arguments)
    assert member.writes() == []
    for site in (host, member):
        site.delete(kinds[0], "first")


def test_a_crd_installed_changed_and_removed_on_the_host_is_followed(world, run, host, member):
    definition = copied_crd(world, schema=schema("size"))
    kind = host.install(definition)
    host.create(custom(definition, "first", {"size": "s"}))
    eventually(lambda: member.get(kind, "first"))

    # For some seconds after this edit, an open watch still cuts objects to the old schema.
    wider = crd(schema=schema("size", "colour"))["spec"]["versions"]
    host.patch("crd", kind, {"spec": {"versions": wider}})
    eventually(lambda: host.patch(kind, "first", {"spec": {"colour": "red"}})["spec"]["colour"])
    eventually(lambda: member.get(kind, "first")["spec"], equals={"size": "s", "colour": "red"})

    host.delete("crd", kind)
    eventually(lambda: marks.OWNER not in member.get("crd", kind)["metadata"]["labels"])
    assert member.writes(name=kind, verb="delete") == []
    assert member.get(kind, "first")


def test_rules_for_built_in_kinds_spare_custom_kinds_of_the_same_name(world, run, host, member):
    group, spec = f"{unique('tasks')}.example.com", {"selector": "x", "ttlSecondsAfterFinished": 1}
    kinds = []
    for definition in (copied_crd(world, kind, group=group) for kind in ("Job", "Event")):
        kinds.append(host.install(definition))
        host.create(custom(definition, "nightly", spec))
    host.create(job("nightly"))
    eventually(lambda: [member.get(kind, "nightly")["spec"] for kind in kinds], equals=[spec] * 2)
    eventually(lambda: member.get("jobs.batch", "nightly"))
    host.delete("jobs.batch", "nightly", propagationPolicy="Background")
    eventually(lambda: member.find("jobs.batch", "nightly"), equals=None)
    assert [write.group for write in member.writes(name="nightly", verb="delete")] == ["batch"]


def test_the_host_is_read_in_a_version_that_the_member_serves(world, run, host, member):
    group = f"{unique('versions')}.example.com"
    definition = crd(group=group, versions=("v1", "v1beta1"))
    kind = member.install(crd(group=group, versions=("v1beta1",)))
    host.install(definition)
    host.create(custom(definition, "old"))
    before = eventually(lambda: uid(member, kind, "old"))
    assert any("/v1beta1/" in read.uri for read in host.reads(group=group))

    versions = member.get("crd", kind)["spec"]["versions"]
    alpha = versions[0] | {"name": "v1alpha1", "storage": False}
    member.patch("crd", kind, {"spec": {"versions": [versions[0] | {"served": False}, alpha]}})
    message = str(run.wait_log(reason="NoSharedVersion", state="Pending"))
    assert "v1, v1beta1" in message and "v1alpha1" in message
    path = f"/apis/{group}/v1alpha1/namespaces/{world.namespace}/widgets/old"
    assert eventually(lambda: member.request("GET", path))["metadata"]["uid"] == before
    assert member.writes(group=group, verb="delete") == []


def test_an_older_schema_is_reported_and_never_cuts_a_field(world, run, host, member):
    definition = crd(schema=schema("size", "colour"))
    kind = member.install(crd(group=definition["spec"]["group"], schema=schema("size")))
    host.install(definition)
    spec = {"size": "s", "colour": "red"}
    host.create(custom(definition, "painted", spec))
    assert "spec.colour" in str(run.wait_log("painted", state="Failed", reason="UnknownField"))
    assert member.list(kind) == []
    member.patch("crd", kind, {"spec": {"versions": definition["spec"]["versions"]}})
    eventually(lambda: member.get(kind, "painted")["spec"], equals=spec)


def test_copies_return_with_the_members_own_crd(world, run, host, member):
    definition = crd()
    kind = member.install(definition)
    host.install(definition)
    host.create(custom(definition, "back"))
    eventually(lambda: member.get(kind, "back"))
    member.delete("crd", kind)
    run.wait_log("back", state="Pending", reason="KindNotServed")
    world.settle(run)

    member.create(definition)
    eventually(lambda: member.get(kind, "back"))
    member.patch(kind, "back", {"spec": {"size": 9}})
    eventually(lambda: member.get(kind, "back")["spec"], equals={"size": 1})


def test_a_status_that_is_no_subresource_is_still_the_members(world, run, host, member):
    definition = copied_crd(world)
    del definition["spec"]["versions"][0]["subresources"]
    kind = host.install(definition)
    host.create(custom(definition, "plain") | {"status": {"from": "host"}})
    assert "status" not in eventually(lambda: member.get(kind, "plain"))

    member.patch(kind, "plain", {"status": {"from": "member"}})
    host.patch(kind, "plain", {"status": {"from": "host again"}})
    world.settle(run)
    assert member.writes(name="plain", verb="update") == []
    host.patch(kind, "plain", {"spec": {"size": 2}})
    eventually(lambda: member.get(kind, "plain")["spec"], equals={"size": 2})
    assert member.get(kind, "plain")["status"] == {"from": "member"}


def test_an_autoscaler_owns_the_field_that_the_crd_scales(world, run, host, member):
    definition = copied_crd(world, "Database")
    scale = {"specReplicasPath": ".spec.instances", "statusReplicasPath": ".status.instances"}
    definition["spec"]["versions"][0]["subresources"]["scale"] = scale
    kind = host.install(definition)
    host.create(autoscaler(host.create(custom(definition, "db", {"instances": 2}))))
    eventually(lambda: member.get(kind, "db") and member.get("hpa", "db"))
    world.settle(run)
    member.scale(kind, "db", 5)
    host.patch(kind, "db", {"spec": {"size": 2}})
    eventually(lambda: member.get(kind, "db")["spec"]["size"], equals=2)
    assert member.get(kind, "db")["spec"]["instances"] == 5
