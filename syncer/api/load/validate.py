"""From plain data to a policy or a member, with every fault named.

Text that a person typed gets checks that an object from an API server has no need of: a field
left blank, and an unquoted value that YAML may have read as another type than was meant.
"""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from syncer.api.builtin import near_miss
from syncer.api.load.findings import ConfigError, ConfigFinding, Fault, faults_of, format_field
from syncer.api.load.yaml import Document, FieldPath
from syncer.api.member import MemberCluster
from syncer.api.model import API_VERSION, CustomResource
from syncer.api.names import nearest, shown
from syncer.api.objects import dig
from syncer.api.policy import ClusterSyncPolicy

MODELS: dict[str, type[ClusterSyncPolicy | MemberCluster]] = {
    "ClusterSyncPolicy": ClusterSyncPolicy,
    "MemberCluster": MemberCluster,
}
# Blank, as when every entry is commented out, these mean "none". A blank filter would mean "all".
_BLANK_MEANS_NONE = {
    "exclude",
    "followReferences",
    "groups",
    "guardExempt",
    "images",
    "jsonPatch",
    "keepOnMember",
    "labels",
    "overrides",
    "users",
}
_FREE_FORM = ("mergePatch", "value")
_NOT_OUR_FIELDS = ("annotations", "labels", "managedFields", "matchLabels", "status")
_NARROWING = ("labelSelector", "members", "namespaceSelector")

R = TypeVar("R", bound=CustomResource)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def parse_policy(obj: Any) -> ClusterSyncPolicy:
    return _parse(ClusterSyncPolicy, obj)


def parse_member(obj: Any) -> MemberCluster:
    return _parse(MemberCluster, obj)


def _parse(model: type[R], obj: Any) -> R:
    resource, faults = _validate(model, obj)
    if resource:
        return resource
    name = dig(obj, "metadata", "name")
    origin = f"{model.__name__} {name[:253]}" if isinstance(name, str) else model.__name__
    raise ConfigError([ConfigFinding(origin, 0, format_field(path), text) for path, text in faults])


def _validate(model: type[R], obj: Any) -> tuple[R | None, list[Fault]]:
    try:
        return model.model_validate(with_applied_nulls(obj), by_name=False), []
    except ValidationError as error:
        return None, faults_of(error, model)


def parse_typed(
    obj: Any, document: Document, at: FieldPath
) -> tuple[ClusterSyncPolicy | MemberCluster | None, list[Fault]]:
    """Parse the object found at `at` in a document. The faults' paths start from the object."""
    if not isinstance(obj, dict):
        return None, [((), f"expected a {' or a '.join(MODELS)}, with apiVersion, kind and spec")]
    # A misspelled kind, or key for it, is reported by the model that it is nearest to.
    kind = obj.get("kind", obj.get(nearest("kind", obj, cutoff=0.7)))
    close = nearest(kind, MODELS, cutoff=0.7) if isinstance(kind, str) else None
    if not close:
        found = f"{shown(kind)} does not belong here" if isinstance(kind, str) else "is required"
        return None, [(("kind",), f"{found}; expected {' or '.join(MODELS)}")]

    faults: list[Fault] = []
    if not nearest("apiVersion", obj, cutoff=0.75):
        faults.append((("apiVersion",), f"is required; write {API_VERSION}"))
    for parent, path in list(_fields(obj, ())):
        name = path[-1]
        if parent[name] is None and name in _BLANK_MEANS_NONE:
            del parent[name]
        elif parent[name] is None and name in _NARROWING:
            faults.append((path, "has no value; indent its fields under it, or remove it"))
        elif name in _FREE_FORM:
            doubts = document.doubts((*at, *path))
            faults += [(where[len(at) :], reason) for where, reason in doubts]
    resource, invalid = _validate(MODELS[close], obj)
    reported = {path for path, _ in faults}
    faults += [(path, message) for path, message in invalid if path not in reported]
    return None if faults else resource, faults


def suspect_kinds(obj: Any) -> Iterator[Fault]:
    """Kinds that look like a slip. They may be custom kinds, so these are only warnings."""
    for parent, path in _fields(obj, ()):
        if path[-1] == "kinds" and isinstance(parent["kinds"], list):
            for index, spelling in enumerate(parent["kinds"]):
                if isinstance(spelling, str) and (meant := near_miss(spelling)):
                    advice = f"{shown(spelling)} is not a built-in kind; did you mean {meant!r}?"
                    yield (*path, index), advice


def _fields(value: Any, at: FieldPath) -> Iterator[tuple[dict[Any, Any], FieldPath]]:
    """Every field that the models name, as its parent map and its path."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _fields(item, (*at, index))
    elif isinstance(value, dict):
        for name, item in value.items():
            yield value, (*at, name)
            if name not in _FREE_FORM and name not in _NOT_OUR_FIELDS:
                yield from _fields(item, (*at, name))


def with_applied_nulls(policy: Any) -> Any:
    """Puts back the nulls that client-side `kubectl apply` drops from a policy's patches.

    In a mergePatch a null removes a field. The CRD keeps it, but apply's own merge does not, and
    says nothing. What the person wrote is still in kubectl's annotation, and is trusted only for
    an override that differs from the stored one by nothing but nulls.
    """
    stored = dig(policy, "spec", "overrides")
    text = dig(policy, "metadata", "annotations", LAST_APPLIED)
    if not isinstance(stored, list) or not isinstance(text, str):
        return policy
    try:
        applied = dig(json.loads(text), "spec", "overrides")
        if not isinstance(applied, list):
            return policy
        overrides = [_restored(*pair) for pair in zip(stored, applied, strict=True)]
    except (ValueError, RecursionError):
        return policy
    return {**policy, "spec": {**policy["spec"], "overrides": overrides}}


def _restored(stored: Any, applied: Any) -> Any:
    if not isinstance(applied, dict) or _without_nulls(applied) != stored:
        return stored
    patches = {"mergePatch", "jsonPatch"} & stored.keys()
    return stored | {patch: applied[patch] for patch in patches}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
