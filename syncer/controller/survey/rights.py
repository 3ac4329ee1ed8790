"""Which rights a user lacks on a cluster, as the cluster itself answers, and RBAC to grant them."""

import asyncio
import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from syncer.api.builtin import RBAC
from syncer.api.catalog import Resource
from syncer.api.objects import Obj, dig
from syncer.kube.client import Client
from syncer.plan.kinds import table
from syncer.plan.protection import makes_claims

_SERVICE_ACCOUNT = "system:serviceaccount:"
_AT_ONCE = 16
_OWNED = [("", "persistentvolumeclaims"), ("apps", "statefulsets")]
_OWNED_CLUSTER_WIDE = [
    ("", "namespaces"),
    ("", "persistentvolumes"),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
]


@dataclass(frozen=True, order=True)
class Right:
    """An empty namespace is the whole cluster, and an empty name any object."""

    namespace: str
    group: str
    resource: str
    name: str
    verb: str

    @property
    def what(self) -> str:
        plural, slash, subresource = self.resource.partition("/")
        group = f".{self.group}" if self.group else ""
        return f"{plural}{group}{slash}{subresource} {self.name}".strip()


def rights_to(
    verbs: Iterable[str], resource: Resource, namespace: str = "", name: str = ""
) -> list[Right]:
    return [Right(namespace, resource.group, resource.plural, name, verb) for verb in verbs]


def delegation(plurals: Collection[str]) -> dict[str, list[str]]:
    """By verb, the resources on which writing these RBAC kinds takes a further right.

    RBAC refuses a role, or a binding to one, with rights that its writer does not hold.
    """
    binds = any(plural.endswith("bindings") for plural in plurals)
    further = {
        "escalate": [plural for plural in plurals if plural.endswith("roles")],
        "bind": ["roles", "clusterroles"] if binds else [],
    }
    return {verb: resources for verb, resources in further.items() if resources}


def careful_writing(resource: Resource, namespace: str) -> list[Right]:
    """What copies of a kind take beyond the usual verbs on it."""
    subresources = (name for name, _ in table.row(resource.id).changed_through)
    rights = [
        Right(namespace, resource.group, f"{resource.plural}/{name}", "", "update")
        for name in subresources
    ]
    if makes_claims(resource.id):
        # To see whether a delete would take a claim along, perhaps by way of a StatefulSet.
        owned = _OWNED if resource.namespaced else _OWNED + _OWNED_CLUSTER_WIDE
        rights += [Right(namespace, group, plural, "", "list") for group, plural in owned]
    return rights


def rights_in(rules: Iterable[Obj], namespace: str = "") -> list[Right]:
    return [
        Right(namespace, group, resource, "", verb)
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    ]


@dataclass(frozen=True)
class User:
    name: str
    # None for the user of the connection, who may always ask about itself.
    groups: tuple[str, ...] | None = None

    @classmethod
    def service_account(cls, namespace: str, name: str) -> Self:
        groups = ("system:serviceaccounts", f"system:serviceaccounts:{namespace}")
        return cls(f"{_SERVICE_ACCOUNT}{namespace}:{name}", (*groups, "system:authenticated"))

    @property
    def subject(self) -> Obj:
        if self.name.startswith(_SERVICE_ACCOUNT):
            namespace, _, name = self.name.removeprefix(_SERVICE_ACCOUNT).partition(":")
            return {"kind": "ServiceAccount", "name": name, "namespace": namespace}
        return {"apiGroup": RBAC, "kind": "User", "name": self.name}


async def whoami(client: Client) -> User:
    answer = await _review(client, "authentication", "SelfSubjectReview", {})
    return User(dig(answer, "status", "userInfo", "username") or "")


async def lacking(client: Client, user: User, rights: Iterable[Right]) -> list[Right]:
    """Asks about all resources first, which settles an administrator in a few requests."""
    turns = asyncio.Semaphore(_AT_ONCE)

    async def refused(asked: set[Right]) -> set[Right]:
        async def one(right: Right) -> Right | None:
            async with turns:
                return None if await _allowed(client, user, right) else right

        return set(filter(None, await asyncio.gather(*map(one, asked))))

    broad = {right: replace(right, group="*", resource="*", name="") for right in rights}
    unsure = await refused(set(broad.values()))
    return sorted(await refused({right for right in broad if broad[right] in unsure}))


async def _allowed(client: Client, user: User, right: Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    attributes = vars(right) | {"resource": resource, "subresource": subresource}
    if resource == "namespaces":
        attributes["namespace"] = right.name  # As the server authorizes such a request.
    spec: Obj = {"resourceAttributes": attributes}
    kind = "SelfSubjectAccessReview"
    if user.groups is not None:
        kind, spec = "SubjectAccessReview", spec | {"user": user.name, "groups": user.groups}
    return bool(dig(await _review(client, "authorization", kind, spec), "status", "allowed"))


async def _review(client: Client, group: str, kind: str, spec: Obj) -> Obj:
    version = f"{group}.k8s.io/v1"
    body = {"apiVersion": version, "kind": kind, **({"spec": spec} if spec else {})}
    return await client.request("POST", f"/apis/{version}/{kind.lower()}s", body=body)


def granting(user: User, missing: Sequence[Right]) -> Iterator[Obj]:
    """A role and its binding for each scope."""
    for namespace in sorted({right.namespace for right in missing}):
        rules = _rules([right for right in missing if right.namespace == namespace])
        # Named for its content: under one name, a later grant would replace an earlier one.
        name = "syncer-" + hashlib.sha256(repr((user.name, rules)).encode()).hexdigest()[:10]
        kind = "Role" if namespace else "ClusterRole"
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        head = {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata}
        yield head | {"rules": rules}
        yield head | {
            "kind": f"{kind}Binding",
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [user.subject],
        }


def _rules(rights: Sequence[Right]) -> list[Obj]:
    verbs: dict[tuple[str, str, str], list[str]] = {}
    for right in sorted(rights):
        verbs.setdefault((right.group, right.name, right.resource), []).append(right.verb)
    resources: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for (group, name, resource), needed in verbs.items():
        resources.setdefault((group, name, tuple(needed)), []).append(resource)
    return [
        {
            "apiGroups": [group],
            "resources": plurals,
            **({"resourceNames": [name]} if name else {}),
            "verbs": list(needed),
        }
        for (group, name, needed), plurals in resources.items()
    ]
