"""What a release is given to copy when it is captured."""

from syncer.api import marks
from tests.e2e.kinds.samples import (
    NETWORKING,
    RBAC,
    claim,
    daemon_set,
    having,
    job,
    pod,
    stateful_set,
    storage_class,
    volume,
)
from tests.e2e.upgrade.fleet import CLUSTER_SCOPED, NAMESPACE, NAMESPACED
from tests.support.objects import (
    build,
    configmap,
    crd,
    custom,
    deployment,
    policy,
    secret,
    service,
)
from tests.support.relations import autoscaler, tls_ingress

DEFINITION = crd(group="upgrade.example.com")
KIOSK_KINDS = ("ConfigMap", "Secret", "Service", "Deployment", "StatefulSet", "Job")


def policies():
    resources = [
        {"kinds": list(NAMESPACED), "namespaces": [NAMESPACE]},
        {"kinds": list(CLUSTER_SCOPED), "names": ["shop*", DEFINITION["metadata"]["name"]]},
    ]
    overrides = [
        {"images": [{"from": "example.com/", "to": "${member.labels.region}.example.com/"}]},
        {
            "resources": [{"names": ["menu"]}],
            "mergePatch": {"data": {"served-by": "${member.name}"}},
            "jsonPatch": [{"op": "add", "path": "/metadata/labels/tier", "value": "edge"}],
        },
    ]
    kept = [{"resources": [{"names": ["tuned"]}], "paths": ["/data/local-*"]}]
    options = {"resources": resources, "overrides": overrides, "keepOnMember": kept}
    return [
        policy(NAMESPACE, name="edge", members={"names": ["edge"]}, guard="Deny", **options),
        policy(NAMESPACE, KIOSK_KINDS, "kiosk", members={"names": ["kiosk"]}, guard="Deny"),
    ]


def sources():
    return [*_settings(), *_rights(), *_storage(), *_network(), *_workloads()]


def _settings():
    return [
        configmap("menu", {"tea": "2"}, labels={"app": "shop"}),
        configmap("tuned", {"local-size": "1", "shared": "1"}),
        configmap("hotfix", annotations={marks.SUSPEND: "true"}),
        configmap("sealed") | {"immutable": True},
        secret("password"),
        custom(DEFINITION, "widget"),
    ]


def _rights():
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    subjects = [{"kind": "ServiceAccount", "name": "clerk", "namespace": NAMESPACE}]
    yield build("v1", "ServiceAccount", "clerk", imagePullSecrets=[{"name": "password"}])
    for kind in ("Role", "ClusterRole"):
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": "shop-reader"}
        yield build(RBAC, kind, "shop-reader", rules=rules)
        yield build(RBAC, f"{kind}Binding", "shop-reader", roleRef=role, subjects=subjects)


def _storage():
    scratch = claim("scratch", storageClassName="none")
    scratch["metadata"]["annotations"] = {marks.ALLOW_DELETE: "true"}
    return [
        storage_class("shop-disks"),
        volume("shop-orders", "shop-disks"),
        claim("orders", storageClassName="shop-disks"),
        scratch,
    ]


def _network():
    return [
        service("web"),
        service("public", "LoadBalancer"),
        having(service("db"), clusterIP="None"),
        tls_ingress("web", "password"),
        build(NETWORKING, "NetworkPolicy", "closed", spec={"podSelector": {}}),
    ]


def _workloads():
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    nightly = {"schedule": "0 3 * * *", "suspend": True, "jobTemplate": {"spec": job("")["spec"]}}
    return [
        build("scheduling.k8s.io/v1", "PriorityClass", "shop-first", value=10),
        deployment("web"),
        deployment("standby", replicas=0, annotations={marks.REPLICAS: "1"}),
        autoscaler("elastic", "elastic"),
        deployment("elastic", replicas=2),
        build("policy/v1", "PodDisruptionBudget", "web", spec=budget),
        stateful_set("db", volumeClaimTemplates=[claim("data", storageClassName="none")]),
        daemon_set("agent"),
        job("migrate", ttlSecondsAfterFinished=3600),
        build("batch/v1", "CronJob", "nightly", spec=nightly),
        pod("probe"),
    ]
