import pytest

from syncer.api.objects import Key
from syncer.plan.source import read_source


def references(kind, **fields):
    source = read_source(Key(kind, "shop", "x"), "v1", {"metadata": {"name": "x"}, **fields})
    assert all(key.namespace == "shop" for key in source.references)
    return {f"{key.kind}/{key.name}" for key in source.references}


def container(name):
    variables = [
        {"valueFrom": {ref: {"name": f"{name}-env"}}} for ref in ("configMapKeyRef", "secretKeyRef")
    ]
    whole = [{ref: {"name": f"{name}-all"}} for ref in ("configMapRef", "secretRef")]
    return {"name": name, "env": [{"name": "PLAIN", "value": "1"}, *variables], "envFrom": whole}


POD = {
    "serviceAccountName": "robot",
    "imagePullSecrets": [{"name": "pull"}, {}],
    "initContainers": [container("init")],
    "containers": [container("app")],
    "volumes": [
        {"emptyDir": {}},
        {"configMap": {"name": "mounted"}},
        {"secret": {"secretName": "mounted"}},
        {"persistentVolumeClaim": {"claimName": "data"}},
        {"csi": {"nodePublishSecretRef": {"name": "driver"}}},
        {"projected": {"sources": [{"configMap": {"name": "part"}}, {"secret": {"name": "part"}}]}},
    ],
}
TEMPLATED = {"template": {"spec": POD}}


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Pod", POD),
        ("Deployment.apps", TEMPLATED),
        ("StatefulSet.apps", TEMPLATED),
        ("DaemonSet.apps", TEMPLATED),
        ("ReplicaSet.apps", TEMPLATED),
        ("ReplicationController", TEMPLATED),
        ("Job.batch", TEMPLATED),
        ("CronJob.batch", {"jobTemplate": {"spec": TEMPLATED}}),
    ],
)
def test_a_workload_refers_to_all_that_its_pods_need(kind, spec):
    both = ("init-env", "init-all", "app-env", "app-all", "mounted", "part")
    assert references(kind, spec=spec) == {
        *(f"{each}/{name}" for each in ("ConfigMap", "Secret") for name in both),
        "ServiceAccount/robot",
        "Secret/pull",
        "Secret/driver",
        "PersistentVolumeClaim/data",
    }


def test_a_custom_kind_has_no_references_whatever_it_looks_like():
    assert references("Deployment.example.com", spec=TEMPLATED) == set()


def test_an_account_refers_to_its_pull_secrets_but_not_its_tokens():
    found = references("ServiceAccount", imagePullSecrets=[{"name": "a"}], secrets=[{"name": "b"}])
    assert found == {"Secret/a"}


def test_an_ingress_refers_to_its_certificates():
    spec = {"tls": [{"secretName": "site"}, {"hosts": ["default.example.com"]}]}
    assert references("Ingress.networking.k8s.io", spec=spec) == {"Secret/site"}


@pytest.mark.parametrize(
    ("kind", "target", "found"),
    [
        (
            "HorizontalPodAutoscaler.autoscaling",
            {"apiVersion": "db.example.com/v1", "kind": "Cluster", "name": "a"},
            {"Cluster.db.example.com/a"},
        ),
        ("ScaledObject.keda.sh", {"name": "a"}, {"Deployment.apps/a"}),
        ("ScaledObject.keda.sh", {"kind": "StatefulSet", "name": "a"}, {"StatefulSet.apps/a"}),
        ("ScaledObject.keda.sh", "nonsense", set()),
    ],
)
def test_an_autoscaler_refers_to_its_target(kind, target, found):
    assert references(kind, spec={"scaleTargetRef": target}) == found
