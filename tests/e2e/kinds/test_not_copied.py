"""What `*` leaves out. The audit log tells our writes from those of the member's controllers."""

import pytest

from syncer.api import marks
from tests.e2e.kinds.samples import (
    RBAC,
    claim,
    job,
    names,
    pod,
    pods_of,
    stateful_set,
    uid,
    volume,
)
from tests.support.objects import (
    build,
    configmap,
    deployment,
    policy,
    secret,
    service,
    unique,
)
from tests.support.waiting import eventually

TOKEN = "kubernetes.io/service-account-token"


def finish(site, job_name):
    """Play the kubelet, and wait for the Job controller."""
    [name] = eventually(lambda: pods_of(site, f"job-name={job_name}"))
    site.set_status("Pod", name, {"phase": "Succeeded"})
    eventually(lambda: site.get("Job", job_name)["status"]["completionTime"])


def created(member):
    return {f"{write.resource}/{write.name}" for write in member.writes(verb="create", code=201)}


def make_what_needs_a_name(host):
    host.create(build("v1", "ServiceAccount", "robot"))
    account = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    host.create(build("v1", "Secret", "token", account, type=TOKEN))
    host.create(secret("edge-kubeconfig", labels={"cluster.x-k8s.io/cluster-name": "edge"}))
    host.create(secret("argo", labels={"argocd.argoproj.io/secret-type": "cluster"}))
    eventually(lambda: host.create(pod("done")))
    host.set_status("Pod", "done", {"phase": "Succeeded"})
    host.create(job("done"))
    finish(host, "done")


def make_what_is_never_copied(host):
    for name in ("istio-ca-root-cert", "openshift-service-ca.crt"):
        host.create(configmap(name))
    host.create(secret("release") | {"type": "helm.sh/release.v1"})
    host.create(secret("joined", labels={marks.JOINED: "edge"}))
    host.create(secret("robot-dockercfg-x", annotations={"openshift.io/token-secret.name": "t"}))
    host.create(build("coordination.k8s.io/v1", "Lease", "leader"))
    bootstrap = {"labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}
    host.create(build(RBAC, "Role", "bootstrap", bootstrap))


def test_everything_means_only_what_the_member_would_not_make_itself(world, host, member):
    make_what_is_never_copied(host)
    make_what_needs_a_name(host)
    template = {"metadata": {"name": "data"}, "spec": claim("data")["spec"]}
    host.create(claim("data-db-7"))
    host.create(stateful_set("db", volumeClaimTemplates=[template]))
    host.create(deployment("web"))
    host.create(service("web"))
    host.create(build("v1", "Service", "outside", spec={"ports": [{"port": 80}]}))
    subsets = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]
    host.create(build("v1", "Endpoints", "outside", subsets=subsets))
    by_hand, provisioned = unique("by-hand"), unique("provisioned")
    host.create(volume(by_hand, by_hand))
    dynamic = {"annotations": {"pv.kubernetes.io/provisioned-by": "disk.example.com"}}
    host.create(volume(provisioned, by_hand, dynamic))
    for made in (
        lambda: pods_of(host, "app=web") and pods_of(host, "app=db"),
        lambda: len(host.list("EndpointSlice")) == 2 and host.list("Event"),
        lambda: host.get("Endpoints", "web") and host.get("cm", "kube-root-ca.crt"),
    ):
        eventually(made)
    resources = [
        {"kinds": ["*"], "namespaces": [world.namespace]},
        {"kinds": ["pv"], "names": [by_hand, provisioned]},
    ]
    world.once("--config", world.config(policy("", resources=resources)))

    assert created(member) == {
        f"namespaces/{world.namespace}",
        f"persistentvolumes/{by_hand}",
        "serviceaccounts/robot",
        "statefulsets/db",
        "deployments/web",
        "services/web",
        "services/outside",
        "endpoints/outside",
    }
    eventually(lambda: pods_of(member, "app=web") and member.get("pvc", "data-db-0"))
    eventually(lambda: len(member.list("EndpointSlice")), equals=2)


def test_some_objects_are_copied_only_by_their_full_names(world, host, member, namespace):
    make_what_needs_a_name(host)
    host.patch("sa", "default", {"imagePullSecrets": [{"name": "registry"}]})
    member.ensure_namespace()
    eventually(lambda: member.get("sa", "default"))

    def select(*patterns):
        rule = {"kinds": ["sa", "secret", "job", "pod"], "namespaces": [namespace]}
        resources = [rule | {"names": ["robot", *patterns]}]
        return world.config(policy(namespace, resources=resources, onConflict="Adopt"))

    world.once("--config", select("t*", "*-kubeconfig", "a*", "d*"))
    assert [write.name for write in member.writes()] == ["robot"]

    world.once("--config", select("token", "edge-kubeconfig", "argo", "done", "default"))
    assert names(member, "Secret") == {"token", "edge-kubeconfig", "argo"}
    assert "done" in names(member, "Job") & names(member, "Pod")
    assert member.get("sa", "default")["imagePullSecrets"] == [{"name": "registry"}]

    before = uid(member, "sa", "default")
    world.once("--config", select("token", "edge-kubeconfig", "argo", "done"))
    released = member.get("sa", "default")["metadata"]
    assert released["uid"] == before
    assert marks.OWNER not in released.get("labels", {})


@pytest.fixture(scope="module")
def run(module_world):
    return module_world.start("-n", module_world.namespace, "--kinds", "cm,job,pod")


def test_a_job_runs_once_and_its_copy_outlasts_its_finishing_on_the_host(module_world, run):
    host, member = module_world.host, module_world.member
    host.create(job("migrate", suspend=True, ttlSecondsAfterFinished=3600))
    before = eventually(lambda: uid(member, "Job", "migrate"))
    host.patch("Job", "migrate", {"spec": {"suspend": False}})
    finish(member, "migrate")
    finish(host, "migrate")
    module_world.settle(run)
    assert uid(member, "Job", "migrate") == before
    # With a TTL the member would delete it, and we would run it again.
    assert "ttlSecondsAfterFinished" not in member.get("Job", "migrate")["spec"]
    assert [write.verb for write in member.writes(name="migrate") if write.code < 300] == [
        "create",
        "update",
    ]


def test_a_terminating_source_keeps_its_copy_until_it_is_gone(module_world, run):
    host, member = module_world.host, module_world.member
    host.create(configmap("slow", finalizers=["example.com/hold"]))
    eventually(lambda: member.get("cm", "slow"))
    host.delete("cm", "slow")
    host.patch("cm", "slow", {"data": {"key": "late"}})
    eventually(lambda: member.get("cm", "slow")["data"], equals={"key": "late"})
    host.patch("cm", "slow", {"metadata": {"finalizers": None}})
    eventually(lambda: member.find("cm", "slow"), equals=None)


def test_an_ephemeral_container_stays_on_the_host(module_world, run):
    host, (member, late) = module_world.host, module_world.members
    eventually(lambda: host.create(pod("lone")))
    before = eventually(lambda: uid(member, "Pod", "lone"))
    debug = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "example.com/sh"}]}}
    host.patch("Pod", "lone", debug, subresource="ephemeralcontainers")
    module_world.settle(run)
    module_world.once("-n", module_world.namespace, "--kinds", "pod", members=[late])
    assert uid(member, "Pod", "lone") == before
    assert member.writes(name="lone", verb="update") == []
    assert "ephemeralContainers" not in late.get("Pod", "lone")["spec"]
