"""Every case goes through one life: arrival, a host change, a repair and a restart.

The clusters are private because they need nodes and default classes. The host is the oldest
version that we support and the member the newest, so their defaults differ too.
"""

from collections import Counter
from types import SimpleNamespace

import pytest
from jsonpointer import resolve_pointer

from syncer.sandbox.cluster import ClusterSpec
from tests.e2e.kinds import local_cases
from tests.e2e.kinds.local_cases import CASES, NAMESPACE
from tests.e2e.kinds.samples import names
from tests.support.objects import build, policy
from tests.support.waiting import eventually

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case.key))


def value(obj, path):
    return resolve_pointer(obj, path, None)


def snapshot(site, required=lambda case: {}):
    """Each case's object, once it has the required values; `...` stands for any."""

    def ready(case):
        obj = site.get(*case.key)
        for path, wanted in required(case).items():
            found = value(obj, path)
            assert found is not None if wanted is ... else found == wanted, (case.key, path, found)
        return obj

    return {case.key: eventually(lambda case=case: ready(case)) for case in CASES}


def touch(site, case, change):
    if isinstance(change, dict) and change.get("kind") == "Binding":
        site.request("POST", site.path(*case.key, subresource="binding"), change)
    elif change:
        site.patch(*case.key, change)


@pytest.fixture(scope="module")
def pair(module_world, module_private):
    specs = ClusterSpec("old", "1.30", controllers=True), ClusterSpec("new", controllers=True)
    host, member = map(module_world.site, module_private.sandbox(*specs).clusters)
    for site, side in ((host, "host"), (member, "member")):
        site.namespace = NAMESPACE
        site.ensure_namespace()
        for obj in local_cases.surroundings(side):
            site.create(obj)
        eventually(lambda site=site: site.get("ServiceAccount", "default"))
    for obj in local_cases.default_classes("member"):
        member.create(obj)
    return host, member


def take_hosts_ports(sources, member):
    """Ports are drawn at random, so the member could otherwise get the same one by chance."""
    allocated = [
        value(sources[case.key], path)
        for case in CASES
        for path in case.hosts
        if path.lower().endswith("nodeport")
    ]
    ports = [{"name": f"p{port}", "port": port, "nodePort": port} for port in allocated]
    spec = {"type": "NodePort", "ports": ports}
    member.create(build("v1", "Service", "squatter", {"namespace": "default"}, spec=spec))


@pytest.fixture(scope="module")
def life(module_world, pair):
    world, (host, member) = module_world, pair
    for case in CASES:
        # Admission learns of a default class a moment after it is made.
        if case.key[1] in ("classless", "lone"):
            eventually(
                lambda case=case: value(host.create(case.source, dryRun="All"), case.hosts[0])
            )
        host.create(case.source)
        touch(host, case, case.on_host)
    sources = snapshot(host, lambda case: dict.fromkeys(case.hosts, ...))
    take_hosts_ports(sources, member)
    by_name = [
        {"kinds": [kind], "names": [name], "namespaces": [NAMESPACE]}
        if name == "token"
        else {"kinds": [kind], "names": [name]}
        for (kind, name), source in sources.items()
        if name == "token" or "namespace" not in source["metadata"]
    ]
    resources = [{"kinds": ["*"], "namespaces": [NAMESPACE]}, *by_name]
    arguments = "--config", world.config(policy(NAMESPACE, resources=resources))
    clusters = {"host": host, "members": [member]}
    run = world.start(*arguments, **clusters)

    def stage(required):
        snapshot(member, required)
        world.settle(run, **clusters)
        run.wait_copies(Synced=len(CASES) + 1)
        # A conflict with the member's controllers stores nothing.
        writes = Counter(write.verb for write in member.writes() if write.code != 409)
        member.forget_requests()
        return SimpleNamespace(copies=snapshot(member), writes=writes)

    arrived = stage(lambda case: {})
    for case in CASES:
        touch(member, case, case.on_member)
    working = stage(lambda case: dict.fromkeys(case.members, ...) | case.expected)
    for case in CASES:
        host.patch(*case.key, {"metadata": {"labels": {"round": "host"}}})
    changed = stage(lambda case: {"/metadata/labels/round": "host"})
    for case in CASES:
        member.patch(*case.key, {"metadata": {"labels": {"round": "member"}}})
    repaired = stage(lambda case: {"/metadata/labels/round": "host"})
    run.stop()
    world.once(*arguments, **clusters)
    return SimpleNamespace(
        sources=sources,
        arrived=arrived,
        working=working,
        changed=changed,
        repaired=repaired,
        later_writes=member.writes() + host.writes(),
    )


@each_case
def test_a_copy_has_none_of_the_hosts_values_and_keeps_the_members(life, case):
    source, working = life.sources[case.key], life.working.copies[case.key]
    for path in case.hosts:
        assert value(life.arrived.copies[case.key], path) != value(source, path), path
    for stage in (life.changed, life.repaired):
        for path in ("/metadata/uid", *case.members, *case.expected):
            assert value(stage.copies[case.key], path) == value(working, path), path


def test_an_autoscaled_workload_starts_with_the_hosts_replicas(life):
    assert life.arrived.copies["Deployment", "scaled"]["spec"]["replicas"] == 2


def test_each_change_costs_one_write_and_the_members_own_fields_none(life):
    assert life.arrived.writes.keys() == {"create"}
    assert life.working.writes == {}
    assert life.changed.writes == life.repaired.writes == {"update": len(CASES)}


def test_a_restart_costs_no_write(life):
    assert life.later_writes == []


def test_an_old_hosts_unlabelled_endpoints_are_not_copied(life, pair):
    host, member = pair
    assert "endpoints.kubernetes.io/managed-by" not in str(host.get("Endpoints", "plain"))
    assert "plain" in names(member, "Endpoints")
    assert value(member.get("Endpoints", "plain"), "/metadata/managedFields/0/manager") != "syncer"


def test_what_every_cluster_has_is_not_copied(module_world, life, pair):
    host, member = pair
    cluster_wide = ["ClusterRole", "ClusterRoleBinding", "PriorityClass", "APIService"]
    resources = [
        {"kinds": [*cluster_wide, "FlowSchema", "PriorityLevelConfiguration"]},
        {"kinds": ["*"], "namespaces": ["default", "kube-system"]},
    ]
    made_here = [{"names": ["host", "whole", "extension-apiserver-*", "kube-apiserver-*"]}]
    accounts = [{"kinds": ["ServiceAccount"]}]
    config = policy("", name="built-in", resources=resources, exclude=made_here + accounts)
    member.forget_requests()
    module_world.once("--config", module_world.config(config), host=host, members=[member])
    assert [write.name for write in member.writes()] == ["host-part"]


def test_an_api_service_keeps_the_bundle_injected_on_the_member(module_world, life, pair):
    """Last, because an API without a backend upsets discovery. Its Service does not exist."""
    host, member = pair
    spec = {
        "group": "extra.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": NAMESPACE, "name": "missing"},
        "caBundle": local_cases.HOST_CA,
    }
    name, metadata = "v1.extra.example.com", {"annotations": local_cases.INJECT}
    host.create(build("apiregistration.k8s.io/v1", "APIService", name, metadata, spec=spec))
    config = policy("", name="api", resources=[{"kinds": ["APIService"], "names": [name]}])
    module_world.start("--config", module_world.config(config), host=host, members=[member])
    assert "caBundle" not in eventually(lambda: member.get("APIService", name))["spec"]

    member.patch("APIService", name, {"spec": {"caBundle": local_cases.MEMBER_CA}})
    host.patch("APIService", name, {"spec": {"versionPriority": 7}})
    eventually(lambda: member.get("APIService", name)["spec"]["versionPriority"], equals=7)
    assert member.get("APIService", name)["spec"]["caBundle"] == local_cases.MEMBER_CA
