"""Objects that are not copied, because the member makes its own or must not have the host's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.objects import Key, Obj, annotations_of, dig, labels_of
from syncer.plan.authorship import CONTROL_PLANE, managers_of
from syncer.plan.kinds.local import TOKEN_SECRET

HELM_RELEASE = "helm.sh/release.v1"
CLUSTER_CA_MAPS = (
    "kube-root-ca.crt",
    "istio-ca-root-cert",
    "istio-ca-crl",
    "openshift-service-ca.crt",
)
# OpenShift makes such a Secret for each service account. It holds a token for the host.
OPENSHIFT_PULL_SECRET_NOTES = (
    "openshift.io/token-secret.name",
    "openshift.io/internal-registry-auth-token.service-account",
)


@dataclass(frozen=True, slots=True)
class Skip:
    rule: str
    # A policy that spells the object's name in full copies it all the same.
    unless_named: bool = False
    # An existing copy stays and is kept in sync; no new one is made.
    keeps_copy: bool = False
    # A controller on the member wants the object, so an existing copy is released to it.
    releases: bool = False


SkipRule = Callable[[Key, Obj], Skip | None]

BUILT_IN = Skip("every cluster makes its own")
OWNED = Skip("a controller makes it from its owner, on the member too", releases=True)
MADE_FOR_ANOTHER = Skip("a controller makes it for a Service or StatefulSet", releases=True)
FINISHED = Skip("it has finished on the host", unless_named=True, keeps_copy=True)


def _by_control_plane(obj: Obj, *path: str) -> bool:
    return CONTROL_PLANE in managers_of(obj, path)


def config_map(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if key.name in CLUSTER_CA_MAPS else None


def secret(key: Key, obj: Obj) -> Skip | None:
    kind, labels = obj.get("type"), labels_of(obj)
    if kind == HELM_RELEASE:
        return Skip("it is a Helm release: `helm uninstall` on a member would delete the app")
    if any(name in annotations_of(obj) for name in OPENSHIFT_PULL_SECRET_NOTES):
        return BUILT_IN
    if kind == TOKEN_SECRET:
        return Skip("it is a service account token", unless_named=True)
    cluster_api = key.name.endswith("-kubeconfig") and "cluster.x-k8s.io/cluster-name" in labels
    if cluster_api or labels.get("argocd.argoproj.io/secret-type") == "cluster":
        return Skip("it holds the credentials of a cluster", unless_named=True)
    return None


def service_account(key: Key, obj: Obj) -> Skip | None:
    return Skip("every namespace has its own", unless_named=True) if key.name == "default" else None


def service(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if (key.namespace, key.name) == ("default", "kubernetes") else None


def endpoints(key: Key, obj: Obj) -> Skip | None:
    # Servers before 1.33 set no label, and the Service may be gone already.
    managed = labels_of(obj).get("endpoints.kubernetes.io/managed-by") == "endpoint-controller"
    return MADE_FOR_ANOTHER if managed or _by_control_plane(obj) else service(key, obj)


def endpoint_slice(key: Key, obj: Obj) -> Skip | None:
    return MADE_FOR_ANOTHER if obj["metadata"].get("ownerReferences") else service(key, obj)


def claim(key: Key, obj: Obj) -> Skip | None:
    # This outlives the StatefulSet, as its claims do.
    return MADE_FOR_ANOTHER if _by_control_plane(obj, "spec", "accessModes") else None


def volume(key: Key, obj: Obj) -> Skip | None:
    provisioned = "pv.kubernetes.io/provisioned-by" in annotations_of(obj)
    return Skip("it was provisioned for a claim on the host") if provisioned else None


def job(key: Key, obj: Obj) -> Skip | None:
    conditions = dig(obj, "status", "conditions") or ()
    ended = (each for each in conditions if each["type"] in ("Complete", "Failed"))
    return FINISHED if any(each["status"] == "True" for each in ended) else None


def pod(key: Key, obj: Obj) -> Skip | None:
    return FINISHED if dig(obj, "status", "phase") in ("Succeeded", "Failed") else None


def rbac(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if "kubernetes.io/bootstrapping" in labels_of(obj) else None


def priority_class(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if key.name.startswith("system-") else None


def flow_control(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if "apf.kubernetes.io/autoupdate-spec" in annotations_of(obj) else None


def api_service(key: Key, obj: Obj) -> Skip | None:
    return BUILT_IN if "kube-aggregator.kubernetes.io/automanaged" in labels_of(obj) else None


def any_kind(key: Key, obj: Obj) -> Skip | None:
    if marks.is_copy(key, obj):
        return Skip("it is itself a copy")
    if marks.JOINED in labels_of(obj) or marks.GUARD in labels_of(obj):
        return Skip("syncer made it, to reach or guard a cluster")
    if annotations_of(obj).get(marks.SKIP, "").lower() == "true":
        return Skip(f"it is annotated {marks.SKIP}")
    return None


# Some objects are made for another without naming it as their owner. `*_makers` gives the objects
# that might have made one, and `*_makes` a pattern for the names that a maker uses.


def endpoints_makers(key: Key) -> Iterator[Key]:
    yield Key("Service", key.namespace, key.name)


def service_makes(key: Key, obj: Obj) -> str | None:
    return re.escape(key.name) if dig(obj, "spec", "selector") else None


def claim_makers(key: Key) -> Iterator[Key]:
    *words, ordinal = key.name.split("-")
    if ordinal.isdigit():
        for start in range(1, len(words)):
            yield Key("StatefulSet.apps", key.namespace, "-".join(words[start:]))


def stateful_set_makes(key: Key, obj: Obj) -> str | None:
    templates = dig(obj, "spec", "volumeClaimTemplates") or ()
    names = "|".join(re.escape(dig(each, "metadata", "name") or "") for each in templates)
    return rf"({names})-{re.escape(key.name)}-\d+" if names else None
