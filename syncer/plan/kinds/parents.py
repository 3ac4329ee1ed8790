"""Which objects an object may have been made from, and how sure that is.

An owner reference alone proves little: users set one to have a Job's ConfigMap cleaned up with it,
and some controllers set none.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from syncer.api.builtin_kinds import builtin_kind
from syncer.api.objects import Key, Obj, annotations_of, kind_of
from syncer.plan.authorship import makers_of
from syncer.plan.kinds import table


class Proof(Enum):
    """What else must hold for the parent's controller to have made the child."""

    NONE = auto()
    # The parent asks for a child of this name.
    NAME = auto()
    # Someone other than the parent's author made the child, and the parent does not depend on it.
    AUTHOR = auto()


@dataclass(frozen=True, slots=True)
class Parent:
    kind: str
    name: str
    proof: Proof
    # The child names it as its controller.
    controls: bool = False
    # The field managers that made the child.
    makers: frozenset[str] = frozenset()

    def makes(
        self, child: Key, authors: frozenset[str], names: str | None, needs: tuple[Key, ...]
    ) -> bool:
        """Given the parent's authors, the pattern of the names it asks for, and its references."""
        if self.proof is Proof.NAME:
            return names is None or bool(re.fullmatch(names, child.name))
        if self.proof is Proof.AUTHOR:
            return bool(self.makers) and self.makers.isdisjoint(authors) and child not in needs
        return True


_SECRET_NOTES = (
    ("cert-manager.io/certificate-name", table.CERTIFICATE, Proof.NAME),
    ("service.beta.openshift.io/originating-service-name", "Service", Proof.NONE),
    ("service.alpha.openshift.io/originating-service-name", "Service", Proof.NONE),
)


def is_made_from_owner(kind: str, obj: Obj) -> bool:
    """Whether its controller is of a kind that makes such objects in every cluster."""
    references = obj["metadata"].get("ownerReferences") or ()
    owners = (table.row(kind_of(each)) for each in references if each.get("controller"))
    return any(owner.never or kind in owner.children for owner in owners)


def parents_of(kind: str, obj: Obj) -> tuple[Parent, ...]:
    return (*(_noted(obj) if kind == "Secret" else ()), *_owners(kind, obj))


def _noted(secret: Obj) -> Iterator[Parent]:
    for note, kind, proof in _SECRET_NOTES:
        if name := annotations_of(secret).get(note):
            yield Parent(kind, name, proof)


def _owners(kind: str, obj: Obj) -> Iterator[Parent]:
    for reference in obj["metadata"].get("ownerReferences") or ():
        owner, name = sys.intern(kind_of(reference)), reference["name"]
        controls = bool(reference.get("controller"))
        # Kubernetes' own controllers make only the kinds in `children`; an operator can make any.
        by_operator = not builtin_kind(owner) or not (
            builtin_kind(kind) or table.row(owner).workload
        )
        if controls and by_operator:
            yield Parent(owner, name, Proof.NONE, controls)
        elif (makers := makers_of(obj)) or controls:
            yield Parent(owner, name, Proof.AUTHOR, controls, makers)
