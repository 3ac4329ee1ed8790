"""The rights that a run of these policies needs on the host and on a member."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from syncer.api.builtin import LEASES, NAMESPACES, RBAC, SECRETS
from syncer.api.catalog import Catalog
from syncer.api.model import MEMBERS, POLICIES
from syncer.controller.preview import Subject
from syncer.controller.survey.rights import Right, careful_writing, delegation, rights_in, rights_to
from syncer.guard.lifting import GUARD_RULES
from syncer.plan.policy import EVERYWHERE, Policy

READ = ("get", "list", "watch")
WRITE = (*READ, "create", "update", "delete")
IDENTIFY = rights_to(["get"], NAMESPACES, name="kube-system")
_LEFT_OUT = 'kinds that came with "*" are left out'
_BY_ADDRESS = "it is told from other clusters by address alone"
_FIRST_FAILS = "the first source of such a kind will fail"
_HELD_OR_FAILED = "a copy that may own a claim is not deleted, and a Pod is not resized"
_NO_DELEGATION = "a role or binding fails if it grants a right that this user does not hold"


@dataclass
class Needs:
    required: set[Right] = field(default_factory=set)
    # A run works without these. Each gives what is then lost.
    optional: dict[Right, str] = field(default_factory=dict)

    def add(self, rights: Iterable[Right], otherwise: str = "") -> None:
        if otherwise:
            self.optional.update(dict.fromkeys(rights, otherwise))
        else:
            self.required.update(rights)


def on_host(subject: Subject, policies: Sequence[Policy], *, owner_given: bool) -> Needs:
    session, needs = subject.session, Needs()
    inputs, system = session.inputs, session.settings.system_namespace
    if not owner_given:
        needs.required.update(IDENTIFY)
    for policy in policies:
        for kind, scopes in policy.watches.items():
            resource = session.host.catalog.kinds[kind][0]
            otherwise = "" if kind in policy.named_kinds else _LEFT_OUT
            for scope in scopes:
                needs.add(rights_to(READ, resource, scope), otherwise)
        if policy.reads_namespace_labels:
            needs.required.update(rights_to(READ, NAMESPACES))
    for mirror in filter(None, (inputs.host_policies, inputs.host_members)):
        needs.required.update(rights_to(READ, mirror.resource))
    if any(each.resource.spec.kubeconfig.secret_ref for each in session.snapshot.members.values()):
        needs.required.update(rights_to(READ, SECRETS, system))
    if subject.installed:
        needs.required.update(
            *(
                [Right("", each.group, f"{each.plural}/status", "", "patch")]
                for each in (POLICIES, MEMBERS)
            ),
            rights_to((*READ, "create", "update"), LEASES, system),
            [Right("", "", "events", "", verb) for verb in ("create", "update")],
        )
    return needs


def on_member(
    policies: Sequence[Policy], served: Catalog, *, unused: set[str], absent: set[str]
) -> Needs:
    """`unused` are kinds with no object on the host; `absent`, namespaces that the member lacks."""
    needs = Needs(optional=dict.fromkeys(IDENTIFY, _BY_ADDRESS))
    for policy in policies:
        for kind, scopes in policy.watches.items():
            if resource := served.preferred(kind):
                idle = kind in unused and kind not in policy.named_kinds
                for scope in scopes:
                    needs.add(rights_to(WRITE, resource, scope), _FIRST_FAILS if idle else "")
                    if not idle:
                        needs.add(careful_writing(resource, scope), _HELD_OR_FAILED)
                    # These are wide rights, so they are not proposed on the off chance.
                    if resource.group == RBAC and not idle:
                        needs.add(_delegating(resource.plural, scope), _NO_DELEGATION)
                if resource.namespaced and (EVERYWHERE in scopes or scopes & absent):
                    needs.required.update(rights_to(("get", "create"), NAMESPACES))
        # To tell whether a followed copy is still in use.
        for scope in {scope for kind in policy.followed for scope in policy.watches.get(kind, ())}:
            needs.required.add(Right(scope, "", "pods", "", "list"))
        if policy.spec.guard != "None":
            needs.required.update(rights_in(GUARD_RULES))
    return needs


def _delegating(plural: str, scope: str) -> list[Right]:
    further = delegation([plural]).items()
    return [Right(scope, RBAC, each, "", verb) for verb, resources in further for each in resources]
