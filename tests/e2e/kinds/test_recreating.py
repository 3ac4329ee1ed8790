"""Changes that a member refuses in place: when a copy is deleted and made again, and when not."""

import signal

import pytest

from tests.e2e.kinds.samples import (
    claim,
    having,
    job,
    pod,
    pods_of,
    storage_class,
    uid,
    volume,
)
from tests.support.objects import build, configmap, policy, secret, service, unique
from tests.support.waiting import eventually

KINDS = ["cm", "svc", "job", "pvc"]
RECREATE = {"policy": "recreate"}


def policies(namespace, **more):
    """Sources labelled RECREATE go by a policy with that option; the rest by the default."""
    labelled = {
        "kinds": KINDS,
        "namespaces": [namespace],
        "labelSelector": {"matchLabels": RECREATE},
    }
    options = {"resources": [labelled], "onImmutable": "Recreate", "priority": 1}
    return policy(namespace, KINDS), policy(namespace, name="recreate", **options, **more)


@pytest.fixture(scope="module")
def world(module_world):
    module_world.member.ensure_namespace()
    return module_world


@pytest.fixture(scope="module")
def run(world):
    return world.start("--config", world.config(*policies(world.namespace)))


def copied(world, source):
    """Create a source, and return its copy's uid."""
    made = world.host.create(source)
    return eventually(lambda: uid(world.member, made["kind"], made["metadata"]["name"]))


def swap(site, obj):
    site.delete(obj["kind"], obj["metadata"]["name"], propagationPolicy="Background")
    site.create(obj)


@pytest.fixture
def swap_at_once(run):
    """Replace an object while syncer is frozen, so that it cannot act on the gap."""

    def swap_at_once(site, obj):
        run.signal(signal.SIGSTOP)
        try:
            swap(site, obj)
        finally:
            run.signal(signal.SIGCONT)

    return swap_at_once


def trouble(run, key, **fields):
    return str(run.wait_log(object=key, level="warning", **fields))


def free_node_port(*sites):
    """From the band that servers leave for those who choose."""
    services = [each for site in sites for each in site.list("Service", "")]
    taken = {port.get("nodePort") for each in services for port in each["spec"].get("ports", ())}
    return next(port for port in range(30085, 30000, -1) if port not in taken)


def test_by_default_an_unseen_immutable_change_fails_and_names_the_option(world):
    world.host.create(secret("sealed") | {"immutable": True})
    arguments = "-n", world.namespace, "--kinds", "secret"
    world.once(*arguments)
    before = uid(world.member, "secret", "sealed")
    swap(world.host, secret("sealed", {"password": "new"}) | {"immutable": True})
    message = world.once(*arguments, expect=1).stdout
    assert "/data/password" in message and "onImmutable: Recreate" in message
    assert uid(world.member, "secret", "sealed") == before


def test_a_recreated_job_leaves_no_pod_behind(world, member, swap_at_once):
    def source(image):
        made = job("migrate")
        made["metadata"]["labels"] = RECREATE
        made["spec"]["template"]["spec"]["containers"][0]["image"] = image
        return made

    copied(world, source("example.com/app:1"))
    eventually(lambda: pods_of(member, "job-name=migrate"))
    swap_at_once(world.host, source("example.com/app:2"))
    eventually(
        lambda: [each["spec"]["containers"][0]["image"] for each in member.list("Pod")],
        equals=["example.com/app:2"],
    )


def test_a_copy_that_a_member_user_sealed_is_recreated_under_any_policy(world, run, member):
    before = copied(world, configmap("open"))
    member.patch("cm", "open", {"data": {"key": "mine"}, "immutable": True})
    eventually(lambda: member.get("cm", "open")["data"], equals={"key": "value"})
    assert uid(member, "cm", "open") != before


def test_a_copy_held_by_a_finalizer_is_waited_for(world, run, member):
    copied(world, configmap("held"))
    hold = {"metadata": {"finalizers": ["example.com/hold"]}}
    member.patch("cm", "held", hold | {"data": {"key": "mine"}, "immutable": True})
    eventually(lambda: member.get("cm", "held")["metadata"]["deletionTimestamp"])
    world.settle(run)
    run.wait_copies(Pending=1)
    assert len(member.writes(name="held", verb="delete")) == 1
    member.patch("cm", "held", {"metadata": {"finalizers": None}})
    eventually(lambda: member.get("cm", "held")["data"], equals={"key": "value"})


def test_a_denial_by_admission_recreates_nothing(world, run, member, webhooks):
    before = copied(world, configmap("vetted", labels=RECREATE))
    hook = webhooks.validating(member, lambda obj: "no" if "bad" in obj.get("data", ()) else None)
    world.host.patch("cm", "vetted", {"data": {"bad": "yes"}})
    trouble(run, f"ConfigMap/{world.namespace}/vetted", reason="Denied")
    hook.remove()
    eventually(lambda: member.get("cm", "vetted")["data"]["bad"])
    assert uid(member, "cm", "vetted") == before


def test_a_copy_is_not_deleted_for_an_object_that_could_not_be_created(world, run, host, member):
    port = free_node_port(host, member)
    ports = [{"name": "http", "port": 80, "nodePort": port}]
    member.create(having(service("squatter", "NodePort"), ports=ports))
    before = copied(world, service("mover", "NodePort", labels=RECREATE))
    host.patch("svc", "mover", {"spec": {"ports": ports}})
    assert "already allocated" in trouble(run, f"Service/{world.namespace}/mover", reason="Invalid")
    assert uid(member, "svc", "mover") == before


def test_a_port_that_the_copy_holds_hides_neither_a_conflict_nor_a_valid_object(
    world, run, host, member, swap_at_once
):
    ports = [{"port": 80, "nodePort": free_node_port(host, member)}]

    def gate(balancer):
        source = service("gate", "LoadBalancer", labels=RECREATE)
        return having(source, ports=ports, loadBalancerClass=f"example.com/{balancer}")

    def balancer():
        return member.get("svc", "gate")["spec"]["loadBalancerClass"]

    member.create(gate("theirs"))
    host.create(gate("first"))
    trouble(run, f"Service/{world.namespace}/gate", state="Conflict")
    member.delete("svc", "gate")
    eventually(balancer, equals="example.com/first")
    swap_at_once(host, gate("second"))
    eventually(balancer, equals="example.com/second")
    assert member.get("svc", "gate")["spec"]["ports"][0]["nodePort"] == ports[0]["nodePort"]


def test_a_service_changes_type_in_place(world, run, host, member):
    before = copied(world, service("shifting"))
    for spec in (
        {"type": "NodePort"},
        {"type": "LoadBalancer", "externalTrafficPolicy": "Local"},
        {"type": "LoadBalancer", "externalTrafficPolicy": "Cluster"},
        {"type": "ExternalName", "externalName": "db.example.com"},
        {"type": "ClusterIP", "externalName": None},
    ):
        host.patch("svc", "shifting", {"spec": spec})
        eventually(
            lambda spec=spec: {k: member.get("svc", "shifting")["spec"].get(k) for k in spec},
            equals=spec,
        )
    member.patch("svc", "shifting", {"spec": {"type": "NodePort"}})
    eventually(lambda: member.get("svc", "shifting")["spec"]["type"], equals="ClusterIP")
    assert uid(member, "svc", "shifting") == before


def test_a_headless_service_and_one_with_an_address_are_told_apart(world, member, swap_at_once):
    """A server takes a PUT with no address for a headless Service, and leaves it headless."""

    def is_headless():
        return member.get("svc", "db")["spec"]["clusterIP"] == "None"

    source = service("db", labels=RECREATE)
    copied(world, source)
    marked = {part: member.get("svc", "db")["metadata"][part] for part in ("labels", "annotations")}
    swap_at_once(member, having(service("db", **marked), clusterIP="None"))
    eventually(is_headless, equals=False)
    swap_at_once(world.host, having(source, clusterIP="None"))
    eventually(is_headless, equals=True)
    swap_at_once(world.host, source)
    eventually(is_headless, equals=False)


def test_a_claim_that_grew_on_the_member_is_never_recreated(world, run, host, member):
    name = unique("expanding")
    member.create(storage_class(name, allowVolumeExpansion=True))
    member.create(volume(name, name))
    origin = {"kind": "PersistentVolumeClaim", "name": "origin"}
    source = claim("data", storageClassName=name, dataSource=origin)
    source["metadata"]["labels"] = RECREATE
    before = copied(world, source)
    eventually(lambda: member.get("pvc", "data")["status"]["phase"], equals="Bound")
    member.patch("pvc", "data", {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    host.patch("pvc", "data", {"metadata": {"labels": {"tier": "gold"}}})
    size = "/spec/resources/requests/storage"
    assert size in trouble(run, f"PersistentVolumeClaim/{world.namespace}/data", state="Failed")

    keep = [{"resources": [{"kinds": ["pvc"]}], "paths": [size]}]
    world.config(*policies(world.namespace, keepOnMember=keep))
    eventually(lambda: member.get("pvc", "data")["metadata"]["labels"]["tier"])
    copy = member.get("pvc", "data")
    assert copy["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert copy["spec"]["dataSource"]["name"] == "origin"
    assert copy["metadata"]["uid"] == before
    assert member.writes(name="data", verb="delete") == []


def test_a_restart_keeps_a_pod_that_admission_added_to(world, host, member, webhooks):
    def add_sidecar(obj):
        if obj["kind"] == "Pod":
            obj["spec"]["containers"].append({"name": "proxy", "image": "example.com/proxy"})

    webhooks.mutating(member, add_sidecar, resources=["pods"], operations=["CREATE"])
    limits = [{"type": "Container", "default": {"memory": "64Mi"}}]
    member.create(build("v1", "LimitRange", "limits", spec={"limits": limits}))
    eventually(lambda: host.create(pod("meshed")))
    arguments = "-n", world.namespace, "--kinds", "pod"
    world.once(*arguments)
    assert len(member.get("Pod", "meshed")["spec"]["containers"]) == 2
    world.once(*arguments)
    assert [write.verb for write in member.writes(name="meshed") if write.code < 300] == ["create"]

    host.patch("Pod", "meshed", {"metadata": {"labels": {"tier": "gold"}}})
    added = ["/spec/containers/proxy", "/spec/containers/*/resources"]
    keep = [{"resources": [{"kinds": ["pod"]}], "paths": added}]
    config = policy(world.namespace, ["pod"], name="pods", keepOnMember=keep)
    world.once("--config", world.config(config, name="pods.yaml"))
    assert member.get("Pod", "meshed")["metadata"]["labels"]["tier"] == "gold"
