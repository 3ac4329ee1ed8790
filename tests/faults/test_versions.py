"""The oldest supported Kubernetes against the newest, with a broken aggregated API on the old."""

import pytest

from tests.faults.rig import KINDS, open_rig
from tests.support.objects import build, deployment, policy, service
from tests.support.waiting import eventually

GROUP = "broken.example.com"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@pytest.fixture(scope="module")
def oldest(module_private):
    return module_private.cluster("oldest", "1.30")


def break_an_aggregated_api(site):
    """Its Service does not exist, so the server has nothing to dial."""
    spec = {
        "group": GROUP,
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": site.namespace, "name": "absent"},
    }
    name = f"v1.{GROUP}"
    site.create(build("apiregistration.k8s.io/v1", "APIService", name, spec=spec))

    def freshness():
        groups = site.request("GET", "/apis", None, {"Accept": DISCOVERY})["items"]
        return [g["versions"][0]["freshness"] for g in groups if g["metadata"]["name"] == GROUP]

    eventually(freshness, equals=["Stale"])
    return lambda: site.delete("APIService", name)


@pytest.mark.parametrize("old_side", ["host", "member"])
def test_kubernetes_1_30_with_a_broken_aggregated_api_is_the(world, oldest, recovers, old_side):
    old = world.site(oldest)
    sides = {"host": old} if old_side == "host" else {"members": [old]}
    with open_rig(world, kinds=[*KINDS, "deployments", "services"], proxied=False, **sides) as rig:
        rig.host.create(deployment("web", replicas=0))
        rig.host.create(service("web"))
        rig.add_bystanders()
        everything = ("--config", world.config(policy(world.namespace, ["*"])))
        rig.start(*everything)
        rig.prepare()
        mend = break_an_aggregated_api(old)
        rig.stir()
        rig.host.patch("deploy", "web", {"spec": {"minReadySeconds": 3}})
        rig.member.patch("svc", "web", {"spec": {"selector": {"app": "other"}}})
        recovers(rig)

        rig.run.stop()
        rig.member.forget_requests()
        rig.start(*everything)
        rig.oracle.check()
        # Only a refused create can find an object that our watch does not show.
        assert {(write.name, write.code) for write in rig.member.writes()} <= {("contested", 409)}
        mend()
