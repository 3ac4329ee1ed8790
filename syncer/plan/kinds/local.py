"""Local fields: values that only make sense in the cluster that holds the object.

Each rule is asked twice. On the source, its answer is what to strip. On the rendered copy, it is
what to leave to the member. So a rule must also name a field that is absent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from syncer.api.names import matches_pattern
from syncer.api.objects import Obj, annotations_of, dig, labels_of
from syncer.plan.managed_fields import chosen, managers_of, written_by_tool, written_by_user
from syncer.plan.paths import Generated, Path, Pointing, Significant, Unless, where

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
# With the host's id, a member would take over the host's load balancer, and later delete it.
LOAD_BALANCER_IDS = (
    "kubernetes.digitalocean.com/load-balancer-id",
    "loadbalancer.openstack.org/load-balancer-id",
    "loadbalancer.openstack.org/load-balancer-address",
    "service.beta.kubernetes.io/scw-loadbalancer-id",
    "service.beta.kubernetes.io/vultr-loadbalancer-id",
    "service.beta.kubernetes.io/exoscale-loadbalancer-id",
    "kubernetes.civo.com/loadbalancer-id",
    "kubernetes.civo.com/loadbalancer-name",
)
SERVING_CERTIFICATE_NOTES = (
    "service.*.openshift.io/serving-cert-signed-by",
    "service.*.openshift.io/serving-cert-generation-error*",
)
POD_NETWORK_NOTES = (
    "cni.projectcalico.org/*ID",
    "cni.projectcalico.org/podIP*",
    "k8s.ovn.org/*",
    "k8s.v1.cni.cncf.io/network-status",
    "k8s.v1.cni.cncf.io/networks-status",
)
PLATFORM_NAMESPACE_NOTES = (
    "openshift.io/sa.scc.*",
    "security.openshift.io/MinimallySufficientPodSecurityStandard",
    "cattle.io/status",
    "field.cattle.io/projectId",
    "lifecycle.cattle.io/*",
)
CA_INJECTION_NOTES = ("cert-manager.io/inject-*", "service.*.openshift.io/inject-cabundle")
OPENSHIFT_PULL_SECRET_REFERENCE = "openshift.io/internal-registry-pull-secret-ref"
HOST_GENERATED = "openshift.io/host.generated"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
TOKEN_SECRET = "kubernetes.io/service-account-token"
# A generated name has only the start of an account name that is longer than this.
_WHOLE_NAME = 47
_SURE_PREFIX = 30
# A server's random characters never spell a word.
_RANDOM = frozenset("bcdfghjklmnpqrstvwxz2456789")


def notes(*names: str) -> tuple[tuple[str, ...], ...]:
    return tuple(("metadata", "annotations", name) for name in names)


@dataclass(frozen=True)
class Injection:
    """Fields that a cluster fills in when a label or annotation says "true"."""

    part: str
    request: str
    fields: tuple[Path, ...]

    def asked_by(self, obj: Obj) -> bool:
        return (dig(obj, "metadata", self.part, self.request) or "").lower() == "true"


# The injectors also sign the ConfigMap with two annotations.
_SIGNATURE = notes("openshift.io/owning-component", "openshift.io/description")
CA_BUNDLES = tuple(
    Injection(part, request, (("data", key), *_SIGNATURE))
    for part, request, key in (
        ("annotations", "service.beta.openshift.io/inject-cabundle", "service-ca.crt"),
        ("annotations", "service.alpha.openshift.io/inject-cabundle", "service-ca.crt"),
        ("labels", "config.openshift.io/inject-trusted-cabundle", "ca-bundle.crt"),
    )
)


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
    account = dig(obj, "spec", "serviceAccountName") or "default"
    yield _generated(obj, ("spec", "imagePullSecrets"), account, "dockercfg")
    yield from _merged_label_keys(obj)
    # Binding overwrites these with the node's, so even a user's value only starts a copy off.
    for pattern in ("topology.kubernetes.io/*", "topology.k8s.io/*"):
        labels = [("metadata", "labels", n) for n in labels_of(obj) if matches_pattern(pattern, n)]
        added = [path for path in labels if not written_by_user(obj, path)]
        yield from [("metadata", "labels", pattern)] if added == labels else added


def _merged_label_keys(obj: Obj) -> Iterator[Path]:
    """A server adds these to a new Pod's selectors, and refuses a Pod that has them already."""
    labels = labels_of(obj)
    for at, term in _selecting_terms(obj):
        expressions = (*at, Significant("labelSelector"), "matchExpressions")
        for key in filter(labels.__contains__, term.get("matchLabelKeys") or ()):
            # Whatever the value: the label may have changed, and a user may not repeat this key.
            yield *expressions, where(key=key, operator="In")
        for key in filter(labels.__contains__, term.get("mismatchLabelKeys") or ()):
            yield *expressions, where(key=key, operator="NotIn", values=(labels[key],))


def _selecting_terms(obj: Obj) -> Iterator[tuple[Path, Obj]]:
    lists: list[tuple[tuple[str, ...], tuple[str, ...]]] = [
        (("spec", "topologySpreadConstraints"), ())
    ]
    for affinity in ("podAffinity", "podAntiAffinity"):
        for strength, inside in (("required", ()), ("preferred", ("podAffinityTerm",))):
            terms = f"{strength}DuringSchedulingIgnoredDuringExecution"
            lists.append((("spec", "affinity", affinity, terms), inside))
    for at, within in lists:
        for index, item in enumerate(dig(obj, *at) or ()):
            yield (*at, str(index), *within), dig(item, *within) or {}


def service_account(obj: Obj) -> Iterator[Path]:
    """The Secrets that a cluster makes for an account are local; those that a user lists travel."""
    account = obj["metadata"].get("name", "")
    yield _generated(obj, ("imagePullSecrets",), account, "dockercfg")
    yield _generated(obj, ("secrets",), account, "dockercfg")
    yield _generated(obj, ("secrets",), account, "token")
    for name in _names(obj, ("secrets",)):
        if not chosen(obj, ("secrets", name)):
            yield "secrets", where(name=name)


def _generated(obj: Obj, at: tuple[str, ...], account: str, purpose: str) -> Path:
    """The items of a list that are named as a cluster names an account's Secrets."""
    start = account if len(account) <= _WHOLE_NAME else f"{account[:_SURE_PREFIX]}*"
    words = (name for name in _names(obj, at) if not _RANDOM.issuperset(name[-5:]))
    users = frozenset(name for name in words if written_by_tool(obj, (*at, name)))
    return *at, Generated(f"{start}-{purpose}-", users)


def _names(obj: Obj, at: tuple[str, ...]) -> list[str]:
    return [each.get("name") or "" for each in dig(obj, *at) or ()]


def route(obj: Obj) -> Iterator[Path]:
    generated = annotations_of(obj).get(HOST_GENERATED) == "true"
    if not dig(obj, "spec", "host") or (generated and not _is_renamed(obj)):
        yield "spec", "host"


def _is_renamed(route: Obj) -> bool:
    """The annotation stays when a user replaces the generated name."""
    metadata, host = route["metadata"], str(route["spec"]["host"])
    name = metadata.get("name", "").replace(".", "-")
    if host.startswith(f"{name}-{metadata.get('namespace')}."):
        return False
    if not written_by_user(route, ("spec", "host")):
        return False
    # What the server fills in has no manager.
    if not managers_of(route, *notes(HOST_GENERATED)):
        return True
    # A client wrote the annotation, so a client may have generated the name, in a form of its own.
    return metadata.get("generation") != 1 and not host.startswith((f"{name}-", f"{name}."))


def claim(obj: Obj) -> Iterator[Path]:
    if not dig(obj, "spec", "volumeName") or BOUND_BY_CONTROLLER in annotations_of(obj):
        yield "spec", "volumeName"
    yield from _defaulted(obj, "storageClassName")


def ingress(obj: Obj) -> Iterator[Path]:
    return _defaulted(obj, "ingressClassName")


def volume(obj: Obj) -> Iterator[Path]:
    """Which claim it is for travels with that claim, so that no other can take the volume."""
    if not (reference := dig(obj, "spec", "claimRef")):
        yield "spec", "claimRef"
        return
    # Moving a bound volume to another claim would release it, and perhaps delete its data.
    paired = where(name=reference.get("name"), namespace=reference.get("namespace"))
    # The binder fills these in. With the host's uid, the volume would be Released.
    for field in ("uid", "resourceVersion", "kind", "apiVersion"):
        yield "spec", Pointing("claimRef", paired), field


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
