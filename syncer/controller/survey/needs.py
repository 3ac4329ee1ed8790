"""The rights that a run of these policies needs on the host and on a member."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from syncer.api.catalog import NAMESPACES, Catalog
from syncer.controller.mirror import MEMBERS, POLICIES, SECRETS
from syncer.controller.preview import Subject
from syncer.controller.roster import LEASES
from syncer.controller.survey.rights import Right, rights_in, rights_to
from syncer.guard.lifting import GUARD_RULES
from syncer.plan.policy import EVERYWHERE, Policy

READ = ("get", "list", "watch")
WRITE = (*READ, "create", "update", "delete")
IDENTIFY = rights_to(["get"], NAMESPACES, name="kube-system")


@dataclass
class Needs:
    required: set[Right] = field(default_factory=set)
    # A run works without these, with less: see `without`.
    optional: set[Right] = field(default_factory=set)
    without: str = ""


def on_host(subject: Subject, policies: Sequence[Policy], *, owner_given: bool) -> Needs:
    session, needs = subject.session, Needs(without='kinds that came with "*" are left out')
    inputs, system = session.inputs, session.settings.system_namespace
    if not owner_given:
        needs.required.update(IDENTIFY)
    for policy in policies:
        for kind, scopes in policy.watches.items():
            resource = session.host.catalog.kinds[kind][0]
            into = needs.required if kind in policy.named_kinds else needs.optional
            into.update(right for scope in scopes for right in rights_to(READ, resource, scope))
        if policy.reads_namespace_labels:
            needs.required.update(rights_to(READ, NAMESPACES))
    for mirror in filter(None, (inputs.host_policies, inputs.host_members)):
        needs.required.update(rights_to(READ, mirror.resource))
    if any(setup.resource.spec.kubeconfig.secret_ref for setup in inputs.members):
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
    needs = Needs(
        optional=set(IDENTIFY),
        without="it is told from other clusters by address alone, or a new kind of source fails",
    )
    for policy in policies:
        for kind, scopes in policy.watches.items():
            if resource := served.preferred(kind):
                idle = kind in unused and kind not in policy.named_kinds
                into = needs.optional if idle else needs.required
                into.update(r for scope in scopes for r in rights_to(WRITE, resource, scope))
                if resource.namespaced and (EVERYWHERE in scopes or scopes & absent):
                    needs.required.update(rights_to(("get", "create"), NAMESPACES))
        # To tell whether a followed copy is still in use.
        for scope in {scope for kind in policy.followed for scope in policy.watches.get(kind, ())}:
            needs.required.add(Right(scope, "", "pods", "", "list"))
        if policy.spec.guard != "None":
            needs.required.update(rights_in(GUARD_RULES))
    return needs
