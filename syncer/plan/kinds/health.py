"""Whether a copy's workload is up: True, False, or None where the question does not apply.

Generations are the copy's own. The host's say nothing about a member.
"""

from collections.abc import Callable
from typing import Any

from syncer.api.objects import Obj, dig

HealthRule = Callable[[Obj], bool | None]


def _observed(obj: Obj) -> bool:
    return bool(_count(obj, "observedGeneration") >= obj["metadata"].get("generation", 0))


def _count(obj: Obj, field: str) -> int:
    return dig(obj, "status", field) or 0


def _condition(obj: Obj, name: str) -> Obj | None:
    # A custom resource's status can have any shape.
    conditions = dig(obj, "status", "conditions")
    if not isinstance(conditions, list):
        return None
    return next((each for each in conditions if dig(each, "type") == name), None)


def deployment(obj: Obj) -> bool:
    wanted = obj["spec"].get("replicas", 1)
    counts = ("replicas", "updatedReplicas", "availableReplicas")
    return _observed(obj) and all(_count(obj, field) == wanted for field in counts)


def replica_set(obj: Obj) -> bool:
    return _observed(obj) and _count(obj, "availableReplicas") >= obj["spec"].get("replicas", 1)


def _rolls(obj: Obj) -> bool:
    return bool(dig(obj, "spec", "updateStrategy", "type") != "OnDelete")


def stateful_set(obj: Obj) -> bool:
    wanted = obj["spec"].get("replicas", 1)
    partition = dig(obj, "spec", "updateStrategy", "rollingUpdate", "partition") or 0
    updated = not _rolls(obj) or _count(obj, "updatedReplicas") >= wanted - partition
    return _observed(obj) and updated and _count(obj, "readyReplicas") >= wanted


def daemon_set(obj: Obj) -> bool:
    wanted = _count(obj, "desiredNumberScheduled")
    updated = not _rolls(obj) or _count(obj, "updatedNumberScheduled") >= wanted
    return _observed(obj) and updated and _count(obj, "numberAvailable") >= wanted


def job(obj: Obj) -> bool | None:
    if dig(_condition(obj, "Complete"), "status") == "True":
        return True
    # A suspended Job is not meant to run.
    return None if dig(obj, "spec", "suspend") else False


def claim(obj: Obj) -> bool:
    return bool(dig(obj, "status", "phase") == "Bound")


def pod(obj: Obj) -> bool:
    return dig(obj, "status", "phase") == "Succeeded" or bool(ready_condition(obj))


def ready_condition(obj: Obj) -> bool | None:
    if (ready := _condition(obj, "Ready")) is None:
        return None
    observed: Any = ready.get("observedGeneration", dig(obj, "status", "observedGeneration"))
    stale = isinstance(observed, int) and observed < obj["metadata"].get("generation", 0)
    return ready.get("status") == "True" and not stale
