"""The well-known kinds and their spellings, for checks made without a cluster.

Discovery has the last word: a kind missing here is only taken on trust until then.
"""

import re
from functools import cache
from typing import NamedTuple

from syncer.api.names import nearest


class BuiltinKind(NamedTuple):
    kind: str
    group: str
    namespaced: bool
    names: tuple[str, ...]
    """Lower-case: singular, plural, then short names."""


# Group: (namespaced kinds, cluster-scoped kinds), each with its short names after a colon.
_KINDS = {
    "": (
        "ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits PersistentVolumeClaim:pvc Pod:po "
        "PodTemplate ReplicationController:rc ResourceQuota:quota Secret Service:svc "
        "ServiceAccount:sa",
        "Namespace:ns Node:no PersistentVolume:pv",
    ),
    "admissionregistration.k8s.io": (
        "",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
        "ValidatingWebhookConfiguration",
    ),
    "apiextensions.k8s.io": ("", "CustomResourceDefinition:crd:crds"),
    "apiregistration.k8s.io": ("", "APIService"),
    "apps": (
        "ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts",
        "",
    ),
    "autoscaling": ("HorizontalPodAutoscaler:hpa", ""),
    "batch": ("CronJob:cj Job", ""),
    "coordination.k8s.io": ("Lease", ""),
    "discovery.k8s.io": ("EndpointSlice", ""),
    "flowcontrol.apiserver.k8s.io": ("", "FlowSchema PriorityLevelConfiguration"),
    "networking.k8s.io": ("Ingress:ing NetworkPolicy:netpol", "IngressClass"),
    "node.k8s.io": ("", "RuntimeClass"),
    "policy": ("PodDisruptionBudget:pdb", ""),
    "rbac.authorization.k8s.io": ("Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    "scheduling.k8s.io": ("", "PriorityClass:pc"),
    "storage.k8s.io": ("CSIStorageCapacity", "CSIDriver CSINode StorageClass:sc VolumeAttachment"),
}
VERSION_PATTERN = "v[0-9]+((alpha|beta)[0-9]+)?"


def _plural(singular: str) -> str:
    if singular.endswith("s"):
        return f"{singular}es" if singular.endswith("ss") else singular
    return f"{singular[:-1]}ies" if singular.endswith("y") else f"{singular}s"


@cache
def builtin_kinds() -> tuple[BuiltinKind, ...]:
    return tuple(
        BuiltinKind(kind, group, namespaced, (kind.lower(), _plural(kind.lower()), *short))
        for group, scopes in _KINDS.items()
        for namespaced, entries in zip((True, False), scopes, strict=True)
        for kind, *short in (entry.split(":") for entry in entries.split())
    )


def builtin_kind(spelling: str) -> BuiltinKind | None:
    """The kind that `name[.version][.group]` means, if it is a well-known one."""
    name, _, rest = spelling.lower().removesuffix(".").partition(".")
    group = re.sub(rf"^{VERSION_PATTERN}(\.|$)", "", rest)
    for known in builtin_kinds():
        if name in known.names and group in ("", known.group):
            return known
    return None


def near_miss(spelling: str) -> str | None:
    """The well-known kind that an unknown spelling is probably a slip for."""
    if builtin_kind(spelling):
        return None
    name, _, group = spelling.lower().partition(".")
    by_name = {
        each: known.kind
        for known in builtin_kinds()
        if not group or nearest(group, [known.group], cutoff=0.85)
        for each in known.names
    }
    close = nearest(name, by_name, cutoff=0.82)
    return by_name[close] if close else None
