"""Local fields: values that only make sense in the cluster that holds the object.

Each rule is asked twice. On the source, its answer is what to strip. On the rendered copy, it is
what to leave to the member. So a rule must also name a field that is absent.
"""

from collections.abc import Callable, Iterator

from syncer.api.names import matches_pattern
from syncer.api.objects import Obj, annotations_of, dig
from syncer.plan.authorship import chosen
from syncer.plan.paths import Path, Unless, where

LocalRule = Callable[[Obj], Iterator[Path]]

LOAD_BALANCER_NOTES = (
    "cloud.google.com/neg-status",
    "networking.gke.io/target-pool",
    "service.kubernetes.io/backend-service",
    "service.kubernetes.io/firewall-rule*",
    "service.kubernetes.io/healthcheck*",
    "service.kubernetes.io/*-forwarding-rule*",
    "ingress.kubernetes.io/backends",
    "ingress.kubernetes.io/*forwarding-rule",
    "ingress.kubernetes.io/*target-proxy",
    "ingress.kubernetes.io/*url-map",
    "ingress.kubernetes.io/ssl-cert",
    "ingress.kubernetes.io/static-ip",
    "metallb.universe.tf/ip-allocated-from-pool",
    "metallb.io/ip-allocated-from-pool",
    "field.cattle.io/publicEndpoints",
)
PLATFORM_NAMESPACE_NOTES = (
    "openshift.io/sa.scc.*",
    "security.openshift.io/MinimallySufficientPodSecurityStandard",
    "cattle.io/status",
    "field.cattle.io/projectId",
    "lifecycle.cattle.io/*",
)
CA_INJECTION_NOTES = ("cert-manager.io/inject-*", "service.beta.openshift.io/inject-cabundle")
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
TOKEN_SECRET = "kubernetes.io/service-account-token"


def notes(*names: str) -> tuple[Path, ...]:
    return tuple(("metadata", "annotations", name) for name in names)


def _defaulted(obj: Obj, field: str) -> Iterator[Path]:
    """A field of the spec that a cluster fills in from its own default class."""
    path = ("spec", field)
    if dig(obj, *path) is None or not chosen(obj, path):
        yield path


def service(obj: Obj) -> Iterator[Path]:
    spec = obj.get("spec") or {}
    if spec.get("type") == "ExternalName":
        return
    yield "spec", "ipFamilies"
    # Without "None", a headless Service would silently get an address.
    if spec.get("clusterIP") != "None":
        # Nor may a headless copy pass for one whose address is its own.
        yield "spec", Unless("clusterIP", "None")
        yield "spec", "clusterIPs"
    if spec.get("type") == "LoadBalancer" and spec.get("externalTrafficPolicy") == "Local":
        yield "spec", "healthCheckNodePort"
    if spec.get("type") in ("NodePort", "LoadBalancer"):
        for port in spec.get("ports") or ():
            item = where(port=port.get("port"), protocol=port.get("protocol", "TCP"))
            path = ("spec", "ports", item, "nodePort")
            if "nodePort" not in port or not chosen(obj, path):
                yield path


def job(obj: Obj) -> Iterator[Path]:
    if dig(obj, "spec", "manualSelector"):
        return
    yield "spec", "selector"
    for label in ("controller-uid", "job-name"):
        for name in (label, f"batch.kubernetes.io/{label}"):
            yield "metadata", "labels", name
            yield "spec", "template", "metadata", "labels", name


def pod(obj: Obj) -> Iterator[Path]:
    for field in ("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"):
        yield "spec", field
    yield from _defaulted(obj, "priorityClassName")
    yield "spec", "volumes", "kube-api-access-*"
    for containers in ("containers", "initContainers"):
        yield "spec", containers, "*", "volumeMounts", "kube-api-access-*"
    for taint in ("not-ready", "unreachable"):
        default = where(
            key=f"node.kubernetes.io/{taint}", effect="NoExecute", tolerationSeconds=300
        )
        yield "spec", "tolerations", default


def claim(obj: Obj) -> Iterator[Path]:
    if not dig(obj, "spec", "volumeName") or BOUND_BY_CONTROLLER in annotations_of(obj):
        yield "spec", "volumeName"
    yield from _defaulted(obj, "storageClassName")


def ingress(obj: Obj) -> Iterator[Path]:
    return _defaulted(obj, "ingressClassName")


def volume(obj: Obj) -> Iterator[Path]:
    if not dig(obj, "spec", "claimRef") or BOUND_BY_CONTROLLER in annotations_of(obj):
        yield "spec", "claimRef"
    else:
        # The binder fills these in. With the host's uid, the volume would be Released.
        for field in ("uid", "resourceVersion", "kind", "apiVersion"):
            yield "spec", "claimRef", field


def secret(obj: Obj) -> Iterator[Path]:
    """A member must never hold the host's service account token."""
    if obj.get("type") == TOKEN_SECRET:
        yield ("data",)
        yield from notes("kubernetes.io/service-account.uid")
        yield "metadata", "labels", "kubernetes.io/legacy-token-*"


def cluster_role(obj: Obj) -> Iterator[Path]:
    if obj.get("aggregationRule"):
        yield ("rules",)


def _injected(obj: Obj, bundle: object) -> bool:
    names = annotations_of(obj)
    return not bundle or any(matches_pattern(p, name) for p in CA_INJECTION_NOTES for name in names)


def webhooks(obj: Obj) -> Iterator[Path]:
    for webhook in obj.get("webhooks") or ():
        if _injected(obj, dig(webhook, "clientConfig", "caBundle")):
            yield "webhooks", where(name=webhook.get("name")), "clientConfig", "caBundle"


def definition(obj: Obj) -> Iterator[Path]:
    path = ("spec", "conversion", "webhook", "clientConfig", "caBundle")
    if dig(obj, *path[:3]) and _injected(obj, dig(obj, *path)):
        yield path


def api_service(obj: Obj) -> Iterator[Path]:
    if _injected(obj, dig(obj, "spec", "caBundle")):
        yield "spec", "caBundle"
