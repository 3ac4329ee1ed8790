import pytest

from syncer.plan.kinds import table

THREE = {"replicas": 3}
ROLLED = {"replicas": 3, "updatedReplicas": 3, "availableReplicas": 3}
ONE_UPDATED = {"readyReplicas": 3, "updatedReplicas": 1}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
PARTITIONED = {"updateStrategy": {"rollingUpdate": {"partition": 2}}}
ON_ALL_NODES = {"desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 2}


def condition(name, status="True", **more):
    return {
        "conditions": [{"type": "Other", "status": "True"}, {"type": name, "status": status} | more]
    }


def health(kind, spec, status):
    obj = {
        "metadata": {"generation": 2},
        "spec": spec,
        "status": {"observedGeneration": 2} | status,
    }
    return table.row(kind).health(obj)


UP = [
    ("Deployment.apps", THREE, ROLLED),
    ("Deployment.apps", {"replicas": 0}, {}),
    ("ReplicaSet.apps", THREE, ROLLED),
    ("ReplicationController", THREE, ROLLED),
    ("StatefulSet.apps", THREE | ON_DELETE, ONE_UPDATED),
    ("StatefulSet.apps", THREE | PARTITIONED, ONE_UPDATED),
    ("DaemonSet.apps", {}, ON_ALL_NODES),
    ("DaemonSet.apps", ON_DELETE, ON_ALL_NODES | {"updatedNumberScheduled": 0}),
    ("Widget.example.com", {}, condition("Ready")),
]


@pytest.mark.parametrize(("kind", "spec", "status"), UP)
def test_a_good_status_counts_only_for_the_current_generation(kind, spec, status):
    assert health(kind, spec, status) is True
    assert health(kind, spec, status | {"observedGeneration": 1}) is False


@pytest.mark.parametrize(
    ("kind", "spec", "status", "healthy"),
    [
        ("Deployment.apps", THREE, ROLLED | {"replicas": 4}, False),
        ("Deployment.apps", THREE, ROLLED | {"updatedReplicas": 2}, False),
        ("Deployment.apps", THREE, ROLLED | {"availableReplicas": 2}, False),
        ("ReplicaSet.apps", THREE, {"availableReplicas": 2}, False),
        ("StatefulSet.apps", THREE, ONE_UPDATED, False),
        ("StatefulSet.apps", THREE, {"readyReplicas": 2, "updatedReplicas": 3}, False),
        ("DaemonSet.apps", {}, ON_ALL_NODES | {"numberAvailable": 1}, False),
        ("DaemonSet.apps", {}, ON_ALL_NODES | {"updatedNumberScheduled": 1}, False),
        ("Job.batch", {}, condition("Complete"), True),
        ("Job.batch", {}, condition("Failed"), False),
        ("Job.batch", {}, {"active": 1}, False),
        ("Job.batch", {"suspend": True}, {}, None),
        ("PersistentVolumeClaim", {}, {"phase": "Bound"}, True),
        ("PersistentVolumeClaim", {}, {"phase": "Lost"}, False),
        ("Pod", {}, {"phase": "Succeeded"}, True),
        ("Pod", {}, {"phase": "Pending"}, False),
        ("Widget.example.com", {}, condition("Ready", "Unknown"), False),
        ("Widget.example.com", {}, condition("Ready", observedGeneration=1), False),
        ("Widget.example.com", {}, condition("Available"), None),
        ("Widget.example.com", {}, {"conditions": "fine"}, None),
        ("Widget.example.com", {}, {"conditions": ["Ready", None]}, None),
        ("Deployment.example.com", THREE, {}, None),
    ],
)
def test_health_by_kind(kind, spec, status, healthy):
    assert health(kind, spec, status) is healthy
