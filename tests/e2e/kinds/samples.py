"""Small valid objects of the kinds that have rules of their own."""

from tests.support.objects import build, deployment
from tests.support.waiting import eventually

RBAC = "rbac.authorization.k8s.io/v1"
NETWORKING = "networking.k8s.io/v1"


def having(obj, **spec):
    return obj | {"spec": obj["spec"] | spec}


def noted(annotations):
    return {"metadata": {"annotations": annotations}}


def names(site, kind):
    return {each["metadata"]["name"] for each in site.list(kind)}


def uid(site, kind, name):
    return site.get(kind, name)["metadata"]["uid"]


def pod_spec(image="example.com/app:1"):
    return {"containers": [{"name": "app", "image": image}], "restartPolicy": "Never"}


def pod(name, **spec):
    return build("v1", "Pod", name, spec=pod_spec() | spec)


def job(name, **spec):
    return build("batch/v1", "Job", name, spec={"template": {"spec": pod_spec()}} | spec)


def daemon_set(name):
    spec = deployment(name)["spec"]
    del spec["replicas"]
    return build("apps/v1", "DaemonSet", name, spec=spec)


def stateful_set(name, **spec):
    return build("apps/v1", "StatefulSet", name, spec=deployment(name)["spec"] | spec)


def claim(name, **spec):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return build("v1", "PersistentVolumeClaim", name, spec=wanted | spec)


def volume(name, storage_class, metadata=(), **spec):
    offered = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "storageClassName": storage_class,
    }
    return build("v1", "PersistentVolume", name, metadata, spec=offered | spec)


def storage_class(name, metadata=(), **fields):
    fields = {"provisioner": "disk.example.com"} | fields
    return build("storage.k8s.io/v1", "StorageClass", name, metadata, **fields)


def autoscaler(target):
    name = target["metadata"]["name"]
    reference = {"apiVersion": target["apiVersion"], "kind": target["kind"], "name": name}
    spec = {"scaleTargetRef": reference, "minReplicas": 1, "maxReplicas": 9}
    return build("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)


def pods_of(site, label):
    return [each["metadata"]["name"] for each in site.list("Pod", labels=label)]


def database(size="1Gi", **metadata):
    template = claim("data", resources={"requests": {"storage": size}})
    made = stateful_set(
        "db",
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": template["spec"]}],
        persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"},
    )
    return made | {"metadata": made["metadata"] | metadata}


def owned_claim(site):
    """The uid of the StatefulSet's claim, once the garbage collector would take it."""
    eventually(lambda: site.get("pvc", "data-db-0")["metadata"]["ownerReferences"])
    return uid(site, "pvc", "data-db-0")
