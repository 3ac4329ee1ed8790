"""The status that each of our resources should have now, for those that this process speaks for."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from syncer.api.catalog import Resource
from syncer.api.objects import Obj, dig
from syncer.controller import status
from syncer.controller.inputs import Inputs
from syncer.controller.mirror import MEMBERS, POLICIES
from syncer.controller.role import Role
from syncer.controller.status import Verdict
from syncer.controller.totals import with_other_shards, with_refused_member
from syncer.sync.engine import Engine
from syncer.sync.report import PolicyReport, member_problem, report

# A member refused for one of these must not keep another from its cluster.
_NOT_ITS_CLUSTER = ("DuplicateMember", "MemberIsHost")


@dataclass(frozen=True)
class Draft:
    resource: Resource
    # As the host's watch last showed it.
    obj: Obj
    generation: int
    fields: Obj
    verdicts: list[Verdict]
    # False while a cluster is still being read.
    known: bool = True

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def stored(self) -> Obj:
        return self.obj.get("status") or {}

    @property
    def progressing(self) -> bool:
        return any(each.type == "Progressing" and each.value for each in self.verdicts)


def drafts(engine: Engine, inputs: Inputs, role: Role, slow: Collection[str]) -> Iterator[Draft]:
    """`slow` names the policies for which the host has been listing too long."""
    reports = report(engine)
    members = inputs.host_members.objects if inputs.host_members else {}
    for name, setup in engine.setups.items():
        if _is(members.get(name), setup.resource.metadata.uid) and role.holds(name):
            yield _member(engine, name, members, reports, role.identity)
    if not role.leads():
        return
    policies = inputs.host_policies.objects if inputs.host_policies else {}
    for name, total in _totals(engine, inputs, role, reports).items():
        if _is(policies.get(name), total.uid):
            known = total.known and all(share.known for share in total.members.values())
            fields, verdicts = status.policy_status(total, slow=name in slow)
            yield Draft(POLICIES, policies[name], total.generation, fields, verdicts, known)
    for resource, objects in ((POLICIES, policies), (MEMBERS, members)):
        for name, obj in objects.items():
            if problem := inputs.invalid.get((resource.kind, name)):
                generation = obj["metadata"]["generation"]
                yield Draft(resource, obj, generation, *status.refused_status(problem))


def _totals(
    engine: Engine, inputs: Inputs, role: Role, reports: Mapping[str, PolicyReport]
) -> Mapping[str, PolicyReport]:
    """The engine's `reports`, over all members."""
    members = inputs.host_members.objects if inputs.host_members else {}
    elsewhere = [each.resource for each in inputs.members if each.name not in engine.setups]
    summed = with_other_shards(reports, engine.resources, elsewhere, members, role.holders())
    for name, obj in members.items():
        if problem := inputs.invalid.get((MEMBERS.kind, name)):
            summed = with_refused_member(summed, engine.resources, obj, problem)
    return summed


def readiness(
    engine: Engine, inputs: Inputs, role: Role, reports: Mapping[str, PolicyReport]
) -> dict[str, bool]:
    """Of every policy, those that we refuse to run included. Only the leader knows."""
    if not role.leads():
        return {}
    refused = {name: False for kind, name in inputs.invalid if kind == POLICIES.kind}
    summed = _totals(engine, inputs, role, reports)
    return {name: total.ready for name, total in summed.items()} | refused


def _is(obj: Obj | None, uid: str) -> bool:
    """The engine hears a moment late of an object that was deleted and made again."""
    return obj is not None and obj["metadata"]["uid"] == uid


def _member(
    engine: Engine,
    name: str,
    members: Mapping[str, Obj],
    reports: Mapping[str, PolicyReport],
    holder: str,
) -> Draft:
    obj, down = members[name], member_problem(engine, name)
    link = engine.members[name].link if name in engine.members else None
    up = bool(link and link.up)
    # What an earlier process found out stands until we have connected ourselves.
    version = (link and link.version) or dig(obj, "status", "kubernetesVersion")
    cluster = link.identity.uid if link and link.identity else dig(obj, "status", "clusterUID")
    claimed = (dig(other, "status", "clusterUID") for other in members.values() if other is not obj)
    if down and (down.reason in _NOT_ITS_CLUSTER or cluster in claimed):
        cluster = None
    fields, verdicts = status.member_status(name, reports, up=up, down=down)
    fields |= {"holder": holder, "kubernetesVersion": version or "", "clusterUID": cluster or ""}
    generation = engine.setups[name].resource.metadata.generation
    return Draft(MEMBERS, obj, generation, fields, verdicts, known=up or down is not None)
