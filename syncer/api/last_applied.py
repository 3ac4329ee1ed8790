"""Puts back the nulls that client-side `kubectl apply` drops from a policy's patches.

In a mergePatch a null removes a field. The CRD keeps it, but apply's own merge does not, and says
nothing. What the person wrote is still in kubectl's annotation, and is trusted only for an
override that differs from the stored one by nothing but nulls.
"""

import json
from typing import Any

from syncer.api.objects import dig

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def with_applied_nulls(policy: Any) -> Any:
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
