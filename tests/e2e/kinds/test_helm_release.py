"""The chart that `helm create` writes, installed and upgraded on the host by Helm itself."""

import subprocess

from syncer.sandbox import binaries
from tests.e2e.kinds.samples import names, pods_of
from tests.support.waiting import eventually

OPTIONS = "fullnameOverride=web,ingress.enabled=true,autoscaling.enabled=true,service.type=NodePort"


def helm(site, folder, *arguments):
    command = [binaries.helm() / "helm", "--kubeconfig", site.kubeconfig, "-n", site.namespace]
    done = subprocess.run(
        [*command, *arguments],
        cwd=folder,
        env={"HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_release_arrives_follows_an_upgrade_and_then_costs_nothing(world, host, member, tmp_path):
    def stored():
        world.settle(run)
        writes = [f"{each.verb} {each.resource}" for each in member.writes() if each.code != 409]
        member.forget_requests()
        return sorted(writes)

    helm(host, tmp_path, "create", "chart")
    helm(host, tmp_path, "install", "web", "./chart", "--set", OPTIONS)
    run = world.start("-n", world.namespace)
    eventually(lambda: pods_of(member, "app.kubernetes.io/instance=web"))
    kinds = "deployments horizontalpodautoscalers ingresses namespaces serviceaccounts services"
    assert stored() == [f"create {kind}" for kind in kinds.split()]
    assert names(host, "Secret") and not names(member, "Secret")
    assert helm(member, tmp_path, "list", "--short") == ""

    member.scale("deploy", "web", 3)
    helm(host, tmp_path, "upgrade", "web", "./chart", "--set", f"{OPTIONS},image.tag=2")
    eventually(lambda: len(member.list("ReplicaSet")), equals=2)
    assert stored() == ["update deployments"]
    assert member.get("deploy", "web")["spec"]["replicas"] == 3

    run.stop()
    world.once("-n", world.namespace)
    assert member.writes() == []
