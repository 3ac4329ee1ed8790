"""The objects that give one host its account on a member. No I/O.

Each host has a namespace of its own there, so several can join one member and leave it without
touching each other. The namespace owns the ClusterRole, which owns the rest: one request then
removes everything, which is the only way in which an account can remove itself.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.builtin import (
    ACCOUNTS,
    CLUSTER_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    RBAC,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
)
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.controller.survey.rights import careful_writing, delegation
from syncer.guard.lifting import GUARD_RULES
from syncer.plan.kinds import table
from syncer.plan.kinds.local import TOKEN_SECRET

ACCOUNT_NAME = "syncer"
TOKEN_NAME = "syncer-token"
_COPYING = ("get", "list", "watch", "create", "update", "delete")


@dataclass(frozen=True)
class Part:
    """One object that `join` makes."""

    resource: Resource
    body: Obj

    @property
    def key(self) -> Key:
        metadata = self.body["metadata"]
        return Key(self.resource.id, metadata.get("namespace", ""), metadata["name"])


@dataclass(frozen=True)
class Scope:
    """No namespaces, or no kinds, means all of them."""

    namespaces: tuple[str, ...]
    kinds: tuple[Resource, ...]
    guards: bool


@dataclass(frozen=True)
class Grant:
    # Empty for the whole cluster.
    namespace: str
    rules: list[Obj]


@dataclass(frozen=True)
class Account:
    # Tells this host from others. It is the value of the `joined` label, on both sides.
    host_id: str

    @property
    def name(self) -> str:
        """Of its namespace, its roles and their bindings."""
        return f"syncer-{self.host_id}"

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{self.name}:{ACCOUNT_NAME}"

    @property
    def home(self) -> Part:
        return self.part(NAMESPACES, "", self.name)

    @property
    def token(self) -> Part:
        token = self.part(SECRETS, self.name, TOKEN_NAME, type=TOKEN_SECRET)
        token.body["metadata"]["annotations"] = {"kubernetes.io/service-account.name": ACCOUNT_NAME}
        return token

    def part(self, resource: Resource, namespace: str, name: str, **fields: object) -> Part:
        where = {"namespace": namespace} if namespace else {}
        metadata = {"name": name, **where, "labels": {marks.JOINED: self.host_id}}
        head = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        return Part(resource, head | fields)

    def parts(self, scope: Scope) -> Iterator[Part]:
        """The namespace first, then the ClusterRole, then what that owns."""
        yield self.home
        subjects = [{"kind": ACCOUNTS.kind, "namespace": self.name, "name": ACCOUNT_NAME}]
        for grant in self.grants(scope):
            role = ROLES if grant.namespace else CLUSTER_ROLES
            binding = ROLE_BINDINGS if grant.namespace else CLUSTER_BINDINGS
            bound = {"apiGroup": RBAC, "kind": role.kind, "name": self.name}
            yield self.part(role, grant.namespace, self.name, rules=grant.rules)
            yield self.part(binding, grant.namespace, self.name, roleRef=bound, subjects=subjects)
        yield self.part(ACCOUNTS, self.name, ACCOUNT_NAME, automountServiceAccountToken=False)
        yield self.token

    def grants(self, scope: Scope) -> list[Grant]:
        if not scope.namespaces and not scope.kinds:
            return [Grant("", [*_copying(()), *GUARD_RULES])]
        local = [kind for kind in scope.kinds if kind.namespaced]
        wide = [kind for kind in scope.kinds if not (kind.namespaced and scope.namespaces)]
        rules = list(_copying(wide)) if wide else []
        if scope.namespaces:
            # The uid of kube-system tells one cluster from another.
            rules.append(_rule("", ["namespaces"], ["get"], ["kube-system", *scope.namespaces]))
        else:
            rules.append(_rule("", ["namespaces"], ["get", "create"]))
        rules += GUARD_RULES if scope.guards else ()
        # For `unjoin`: to see that its namespace holds nothing else, and to remove itself.
        rules.append(_rule("", ["namespaces"], ["get", "delete"], [self.name]))
        rules.append(_rule(RBAC, ["clusterroles"], ["get", "delete"], [self.name]))
        grants = [Grant("", rules)]
        if local or not scope.kinds:
            grants += [Grant(namespace, list(_copying(local))) for namespace in scope.namespaces]
        return [*grants, Grant(self.name, [_rule("*", ["*"], ["list"])])]


def _copying(kinds: Iterable[Resource]) -> Iterator[Obj]:
    """What it takes to keep copies of these kinds, or with none given, of all."""
    groups: dict[str, list[str]] = {}
    for kind in (kinds := list(kinds)):
        groups.setdefault(kind.group, []).append(kind.plural)
    for group, plurals in (groups or {"*": ["*"]}).items():
        yield _rule(group, plurals, _COPYING)
    rbac = groups.get(RBAC, []) if kinds else ["roles", "clusterroles", "rolebindings"]
    for verb, resources in delegation(rbac).items():
        yield _rule(RBAC, resources, [verb])
    for right in sorted({right for kind in kinds for right in careful_writing(kind, "")}):
        if right.resource not in groups.get(right.group, ()):
            yield _rule(right.group, [right.resource], [right.verb])
    # A followed reference is kept for as long as a pod uses it.
    if any(table.row(kind.id).workload for kind in kinds) and "pods" not in groups.get("", ()):
        yield _rule("", ["pods"], ["list"])


def _rule(group: str, resources: list[str], verbs: Iterable[str], names: Iterable[str] = ()) -> Obj:
    rule = {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}
    return rule | {"resourceNames": list(names)} if names else rule
