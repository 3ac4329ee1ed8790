"""`syncer_copies_unhealthy`, with real controllers and the test playing the kubelet."""

import pytest

from tests.e2e.kinds.samples import claim, daemon_set, job, pod, pods_of, stateful_set, volume
from tests.support.objects import crd, custom, deployment, unique
from tests.support.waiting import eventually

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


@pytest.fixture(scope="module")
def world(module_world):
    return module_world


@pytest.fixture(scope="module")
def run(world):
    return world.start("-n", world.namespace)


def wait_unhealthy(run, count):
    eventually(lambda: run.metric("syncer_copies_unhealthy"), equals=count)


@pytest.mark.parametrize(
    ("source", "label", "status"),
    [
        (deployment("web"), "app=web", READY),
        (stateful_set("db"), "app=db", READY),
        (job("migrate"), "job-name=migrate", {"phase": "Succeeded"}),
        (
            pod("lone") | {"metadata": {"name": "lone", "labels": {"app": "lone"}}},
            "app=lone",
            READY,
        ),
    ],
    ids=["Deployment", "StatefulSet", "Job", "Pod"],
)
def test_a_workload_is_healthy_once_its_pods_are(run, host, member, source, label, status):
    eventually(lambda: host.create(source))
    [name] = eventually(lambda: pods_of(member, label))
    wait_unhealthy(run, 1)
    member.set_status("Pod", name, status)
    wait_unhealthy(run, 0)


def test_a_claim_is_healthy_once_bound(run, host, member):
    name = unique("disk")
    host.create(claim("data", storageClassName=name))
    wait_unhealthy(run, 1)
    member.create(volume(name, name))
    # The binder would otherwise take until its next round to look at the claim again.
    member.patch("pvc", "data", {"spec": {"volumeName": name}})
    wait_unhealthy(run, 0)


def test_a_ready_condition_counts_only_for_the_copys_own_generation(run, host, member):
    definition = crd()
    kind = host.install(definition)
    member.install(definition)
    host.create(custom(definition, "gear"))
    eventually(lambda: member.get(kind, "gear"))

    def report(status, generation):
        condition = {"type": "Ready", "status": status, "observedGeneration": generation}
        member.set_status(kind, "gear", {"conditions": [condition]})

    report("False", 1)
    wait_unhealthy(run, 1)
    report("True", 1)
    wait_unhealthy(run, 0)
    host.patch(kind, "gear", {"spec": {"size": 2}})
    wait_unhealthy(run, 1)
    report("True", 2)
    wait_unhealthy(run, 0)


def test_a_change_is_in_sync_at_once_but_healthy_only_when_observed(world, host, private):
    edge = world.site(cluster := private.cluster("edge", controllers=True))
    host.ensure_namespace(namespace := unique("idle"))
    sources = deployment("idle", 0), stateful_set("idle", replicas=0), daemon_set("idle")

    def set_image(tag):
        path = "/spec/template/spec/containers/0/image"
        for source in sources:
            change = [{"op": "replace", "path": path, "value": f"example.com/app:{tag}"}]
            host.patch(source["kind"], "idle", change, namespace)

    for source in sources:
        host.create(source | {"metadata": {"name": "idle", "namespace": namespace}})
    set_image(2)  # The host's generations are now ahead for good.
    run = world.start("-n", namespace, "--kinds", "deploy,sts,ds", members=[edge])
    run.wait_copies(Synced=3)
    wait_unhealthy(run, 0)
    cluster.pause_controllers()
    set_image(3)
    wait_unhealthy(run, 3)
    run.wait_copies(Synced=3)
    cluster.resume_controllers()
    wait_unhealthy(run, 0)
    run.stop()
