"""Objects that point at other objects: as their owner, their autoscaler, or by reference."""

from tests.support.objects import build, deployment


def owned_by(owner, *, controller=True):
    """Metadata for an object that `owner` controls, or only owns."""
    metadata = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": controller}
    reference |= {"name": metadata["name"], "uid": metadata.get("uid", "")}
    return {"ownerReferences": [reference]}


def autoscaler(name, target, **metadata):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    spec = {"scaleTargetRef": reference, "minReplicas": 1, "maxReplicas": 9}
    return build("autoscaling/v2", "HorizontalPodAutoscaler", name, metadata, spec=spec)


def using(name, pod_spec, **metadata):
    """A Deployment that runs nothing, with these fields in its pod spec."""
    obj = deployment(name, replicas=0, **metadata)
    obj["spec"]["template"]["spec"] |= pod_spec
    return obj


def mounting(name, *configmaps, **metadata):
    volumes = [{"name": each, "configMap": {"name": each}} for each in configmaps]
    return using(name, {"volumes": volumes}, **metadata)


def tls_ingress(name, secret, **metadata):
    backend = {"service": {"name": name, "port": {"number": 80}}}
    spec = {"defaultBackend": backend, "tls": [{"secretName": secret}]}
    return build("networking.k8s.io/v1", "Ingress", name, metadata, spec=spec)


def _container(name):
    variables = [
        {"name": "A", "valueFrom": {"configMapKeyRef": {"name": f"cm-{name}-env", "key": "key"}}},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": f"secret-{name}-env", "key": "key"}}},
    ]
    sources = [
        {"configMapRef": {"name": f"cm-{name}-from"}},
        {"secretRef": {"name": f"secret-{name}-from"}},
    ]
    return {"name": name, "image": "example.com/app:1", "env": variables, "envFrom": sources}


_PROJECTED = [{"configMap": {"name": "cm-projected"}}, {"secret": {"name": "secret-projected"}}]
# A pod spec with every kind of reference, and the names that it refers to.
EVERY_REFERENCE = {
    "serviceAccountName": "account",
    "imagePullSecrets": [{"name": "secret-pull"}],
    "initContainers": [_container("init")],
    "containers": [_container("app")],
    "volumes": [
        {"name": "a", "configMap": {"name": "cm-volume"}},
        {"name": "b", "secret": {"secretName": "secret-volume"}},
        {"name": "c", "projected": {"sources": _PROJECTED}},
        {"name": "d", "persistentVolumeClaim": {"claimName": "claim"}},
    ],
}
_PLACES = ("volume", "projected", "init-env", "init-from", "app-env", "app-from")
CONFIGMAPS = [f"cm-{place}" for place in _PLACES]
SECRETS = [f"secret-{place}" for place in (*_PLACES, "pull")]
