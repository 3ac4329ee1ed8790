"""A guard's CEL: small pieces, lists of names that can be read back, and who is exempt."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from syncer.api.builtin import ADMISSION_BINDINGS
from syncer.plan.managed_fields import OUR_MANAGER

# A server refuses an expression of more than 100,000 characters. This leaves room for the rest.
LIST_CHARACTERS = 50_000
_LIST = re.compile(r' in (\["(?:[^"\\]|\\.)*"(?:, "(?:[^"\\]|\\.)*")*\])')
# Named one by one, since kube-system's other accounts belong to add-ons. The autoscaler is not
# here: it may scale only the copies whose replicas are the member's, as anyone may.
_CONTROLLERS = (
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "endpoint-controller",
    "expand-controller",
    "generic-garbage-collector",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "service-controller",
    "statefulset-controller",
)
_COMPONENTS = ("system:apiserver", "system:kube-controller-manager", "system:kube-scheduler")
_USER = "request.userInfo.username"
_GROUPS = "request.userInfo.?groups.orValue([])"


_MAY_LIFT = (
    f'authorizer.group("{ADMISSION_BINDINGS.group}")'
    f'.resource("{ADMISSION_BINDINGS.plural}").check("delete").allowed()'
)


def literal(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def any_of(terms: Iterable[str]) -> str:
    return "(" + (" || ".join(terms) or "false") + ")"


def all_of(terms: Iterable[str]) -> str:
    return "(" + (" && ".join(terms) or "true") + ")"


def let(name: str, value: str, body: str) -> str:
    """Match conditions have no variables, but a loop over one item binds a name."""
    return f"[dyn({value})].all({name}, {body})"


def glob_regex(patterns: Iterable[str], star: str = ".*") -> str:
    each = (star.join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return f"(?:{'|'.join(each)})"


def matches(subject: str, regex: str) -> str:
    return f"{subject}.matches({literal(f'^{regex}$')})"


def among(subject: str, names: Iterable[str]) -> Iterator[str]:
    """Tests for being one of the names, as many as it takes for each to fit in an expression."""
    chunk: list[str] = []
    size = 0
    for name in sorted(names):
        chunk.append(name)
        size += len(name) + len('"", ')
        if size >= LIST_CHARACTERS:
            yield f"{subject} in {literal(chunk)}"
            chunk, size = [], 0
    if chunk:
        yield f"{subject} in {literal(chunk)}"


def read_among(expression: str) -> tuple[list[str], str]:
    """The names in the first such test, and the text after it."""
    if not (found := _LIST.search(expression)):
        return [], ""
    try:
        return json.loads(found[1]), expression[found.end() :]
    except ValueError:
        return [], ""


def without(expression: str, names: Set[str]) -> str | None:
    """With these names taken out of its first such test. None if that leaves no name."""
    listed, _ = read_among(expression)
    if names.isdisjoint(listed):
        return expression
    left = [name for name in listed if name not in names]
    return _LIST.sub(lambda _: f" in {literal(left)}", expression, count=1) if left else None


CONTROL_PLANE = any_of(
    [
        f"{_USER} in {literal(list(_COMPONENTS))}",
        matches(_USER, f"system:serviceaccount:kube-system:(?:{'|'.join(_CONTROLLERS)})"),
        f'(request.resource.resource == "pods" && "system:nodes" in {_GROUPS})',
    ]
)
# How our writer's requests look. A delete has no field manager, but ours has both preconditions.
_FROM_SYNCER = let(
    "o",
    "request.options",
    f'o != null && (o.?fieldManager.orValue("") == {literal(OUR_MANAGER)}'
    " || (o.?preconditions.?uid.hasValue() && o.?preconditions.?resourceVersion.hasValue()"
    " && o.?propagationPolicy.hasValue()))",
)


@dataclass(frozen=True)
class Exempt:
    """Whose requests a guard lets through."""

    # The user that we are on this member.
    syncer: str
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @property
    def expression(self) -> str:
        """Our user alone is not enough: whoever shares our kubeconfig is still guarded against.

        Nor is it needed. Syncer run by someone who could lift the guard anyway passes too, so that
        a new identity, a takeover or `syncer prune` is never locked out.
        """
        terms = [f"{_USER} in {literal(sorted(self.users))}"] if self.users else []
        if self.groups:
            terms.append(f"{_GROUPS}.exists(g, g in {literal(sorted(self.groups))})")
        terms.append(f"({_FROM_SYNCER} && ({_USER} == {literal(self.syncer)} || {_MAY_LIFT}))")
        return any_of(terms)
