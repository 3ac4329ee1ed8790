"""Objects that a controller makes for another, under a name that the other one gives.

`*_makes` says what an object asks for. `*_makers` gives the objects that might have asked for one
that does not name them itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from syncer.api.objects import Key, Obj, annotations_of, dig
from syncer.plan.kinds.skips import OPENSHIFT_BINDINGS

SERVING_SECRET_NOTES = (
    "service.beta.openshift.io/serving-cert-secret-name",
    "service.alpha.openshift.io/serving-cert-secret-name",
)


@dataclass(frozen=True, slots=True)
class Made:
    kind: str
    name: str
    # There is one for each replica, with its number after the name.
    numbered: bool = False

    def covers(self, key: Key) -> bool:
        stem, _, number = key.name.rpartition("-")
        named = stem == self.name and number.isdigit() if self.numbered else key.name == self.name
        return named and key.kind == self.kind


def endpoints_makers(key: Key) -> Iterator[Key]:
    yield Key("Service", key.namespace, key.name)


def service_makes(key: Key, obj: Obj) -> Iterator[Made]:
    if dig(obj, "spec", "selector"):
        yield Made("Endpoints", key.name)
    for note in SERVING_SECRET_NOTES:
        if name := annotations_of(obj).get(note):
            yield Made("Secret", name)


def account_makers(key: Key) -> Iterator[Key]:
    """For an account that OpenShift has made but left no mark on, as without a registry."""
    for binding, account in OPENSHIFT_BINDINGS.items():
        if account == key.name:
            yield Key("RoleBinding.rbac.authorization.k8s.io", key.namespace, binding)


def role_binding_makes(key: Key, obj: Obj) -> Iterator[Made]:
    if account := OPENSHIFT_BINDINGS.get(key.name):
        yield Made("ServiceAccount", account)


def certificate_makes(key: Key, obj: Obj) -> Iterator[Made]:
    if isinstance(name := dig(obj, "spec", "secretName"), str):
        yield Made("Secret", name)


def claim_makers(key: Key) -> Iterator[Key]:
    *words, ordinal = key.name.split("-")
    if ordinal.isdigit():
        for start in range(1, len(words)):
            yield Key("StatefulSet.apps", key.namespace, "-".join(words[start:]))


def stateful_set_makes(key: Key, obj: Obj) -> Iterator[Made]:
    for template in dig(obj, "spec", "volumeClaimTemplates") or ():
        name = dig(template, "metadata", "name") or ""
        yield Made("PersistentVolumeClaim", f"{name}-{key.name}", numbered=True)
