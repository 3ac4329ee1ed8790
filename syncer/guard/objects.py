"""The admission objects that make up a guard: their kinds, names and marks."""

import hashlib
from dataclasses import dataclass

from syncer.api import marks
from syncer.api.builtin import ADMISSION_BINDINGS, ADMISSION_POLICIES, WEBHOOKS
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of

GUARD_KINDS = (ADMISSION_POLICIES, ADMISSION_BINDINGS, WEBHOOKS)

# An annotation: "host" when the policy is an object on the host, "local" for flags and files.
ORIGIN = f"{marks.PREFIX}origin"
# The two parts of a guard. One finds copies by their marks, the other lists what has no marks.
BY_MARKS, BY_NAME = "marks", "names"


@dataclass(frozen=True)
class GuardObject:
    resource: Resource
    name: str
    owner: str
    policy: str
    from_host: bool = False

    @classmethod
    def of(cls, resource: Resource, obj: Obj) -> "GuardObject":
        notes = annotations_of(obj)
        return cls(
            resource,
            obj["metadata"]["name"],
            labels_of(obj).get(marks.GUARD, ""),
            notes.get(marks.POLICY, ""),
            notes.get(ORIGIN) == "host",
        )

    @property
    def key(self) -> Key:
        return Key(self.resource.id, "", self.name)

    @property
    def path(self) -> str:
        return self.resource.path(self.key)

    @property
    def answers_probes(self) -> bool:
        return self.name.endswith(f"-{BY_NAME}")

    def __str__(self) -> str:
        return f"{self.resource.kind}/{self.name}"


def object_name(owner: str, policy: str, part: str) -> str:
    """A stored format: under another name, the next run would not find the guard."""
    unique = hashlib.sha256(f"{owner}/{policy}".encode()).hexdigest()[:10]
    return f"syncer-{policy.replace('.', '-')[:36]}-{unique}-{part}"


def lift_command(owner: str) -> str:
    plurals = ",".join(kind.plural for kind in GUARD_KINDS)
    return f"kubectl delete {plurals} -l {marks.GUARD}={owner}"
