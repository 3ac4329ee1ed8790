"""The status that each of our resources should have now, for those that this process speaks for."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from syncer.api.catalog import Resource
from syncer.api.model import MEMBERS, POLICIES
from syncer.api.objects import Obj, dig
from syncer.controller import status
from syncer.controller.inputs import Inputs
from syncer.controller.role import Role
from syncer.controller.status import Verdict
from syncer.controller.totals import with_other_shards, with_refused_edit, with_stopped_member
from syncer.inputs.snapshot import Snapshot
from syncer.plan.states import Problem
from syncer.sync import refusals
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
    for name in engine.setups:
        if _is(members.get(name), engine.snapshot.latest_member(name).uid) and role.holds(name):
            yield _member(engine, name, members, reports, role.identity)
    if not role.leads():
        return
    policies = inputs.host_policies.objects if inputs.host_policies else {}
    for name, total in _totals(engine, inputs, role, reports).items():
        if _is(policies.get(name), total.uid):
            known = total.known and all(share.known for share in total.members.values())
            fields, verdicts = status.policy_status(total, slow=name in slow)
            yield Draft(POLICIES, policies[name], total.generation, fields, verdicts, known)
    for name, refusal in _run_by_nobody(inputs.snapshot, role).items():
        latest = inputs.snapshot.latest_member(name)
        if _is(members.get(name), latest.uid):
            fields, verdicts = status.stopped_member_status(refusal)
            yield Draft(MEMBERS, members[name], latest.generation, fields, verdicts)


def _totals(
    engine: Engine, inputs: Inputs, role: Role, reports: Mapping[str, PolicyReport]
) -> Mapping[str, PolicyReport]:
    """The engine's `reports`, over all members."""
    members = inputs.host_members.objects if inputs.host_members else {}
    snapshot = inputs.snapshot
    stopped = _run_by_nobody(snapshot, role)
    elsewhere = sorted(snapshot.member_names - engine.setups.keys() - stopped.keys())
    summed = with_other_shards(reports, snapshot, elsewhere, members, role.holders())
    for name, refusal in snapshot.refused_members.items():
        if name in stopped:
            summed = with_stopped_member(summed, snapshot, name, stopped[name])
        else:
            (problem,) = refusals.explained(refusal, refusals.LAST_GOOD)
            summed = with_refused_edit(summed, name, problem)
    return summed


def _run_by_nobody(snapshot: Snapshot, role: Role) -> dict[str, Problem]:
    """The refused members of which no replica runs a last good version, and why."""
    holders = role.holders()
    return {
        name: refusals.explained(refusal, refusals.STOPPED)[0]
        for name, refusal in snapshot.refused_members.items()
        if name not in holders and not (name in snapshot.members and role.holds(name))
    }


def readiness(
    engine: Engine, inputs: Inputs, role: Role, reports: Mapping[str, PolicyReport]
) -> dict[str, bool]:
    """Of every policy, those that we refuse to run included. Only the leader knows."""
    if not role.leads():
        return {}
    summed = _totals(engine, inputs, role, reports)
    return {name: total.ready for name, total in summed.items()}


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
    cluster = engine.members[name].cluster if name in engine.members else None
    up = bool(cluster and cluster.up)
    # What an earlier process found out stands until we have connected ourselves.
    version = (cluster and cluster.version) or dig(obj, "status", "kubernetesVersion")
    uid = cluster.identity.uid if cluster and cluster.identity else dig(obj, "status", "clusterUID")
    claimed = (dig(other, "status", "clusterUID") for other in members.values() if other is not obj)
    if down and (down.reason in _NOT_ITS_CLUSTER or uid in claimed):
        uid = None
    refusal = refusals.member_refusal(engine.snapshot, name)
    fields, verdicts = status.member_status(name, reports, up=up, down=down, refusal=refusal)
    fields |= {"holder": holder, "kubernetesVersion": version or "", "clusterUID": uid or ""}
    generation = engine.snapshot.latest_member(name).generation
    return Draft(MEMBERS, obj, generation, fields, verdicts, known=up or down is not None)
