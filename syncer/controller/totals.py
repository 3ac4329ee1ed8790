"""Completes the leader's reports with the members that other replicas hold. Pure.

All that the leader knows of such a member is its MemberCluster's status. That counts only if its
present holder wrote it, about this very generation of the policy.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from syncer.api.objects import Key, Obj, dig
from syncer.controller.status import STOPPED_HERE
from syncer.inputs.snapshot import Snapshot
from syncer.plan.states import Problem, State, Status
from syncer.sync.report import PolicyReport, Share


def with_other_shards(
    reports: Mapping[str, PolicyReport],
    snapshot: Snapshot,
    elsewhere: Collection[str],
    objects: Mapping[str, Obj],
    holders: Mapping[str, str],
) -> dict[str, PolicyReport]:
    shares = {name: dict(report.members) for name, report in reports.items()}
    for name in elsewhere:
        stored = dig(objects.get(name), "status") or {}
        current = name in holders and stored.get("holder") == holders[name]
        current &= stored.get("observedGeneration") == snapshot.latest_member(name).generation
        entries = {entry["name"]: entry for entry in stored.get("policies", ())}
        down = _down(stored)
        for policy, report in reports.items():
            entry = entries.get(policy)
            if entry and entry.get("uid") == report.uid:
                known = current and entry.get("observedGeneration") == report.generation
                try:
                    shares[policy][name] = _share(entry, down, known=known and entry["known"])
                except (KeyError, ValueError):
                    # Written by another version, or by hand. Its holder will write it again.
                    shares[policy][name] = Share(known=False)
            elif _selects(snapshot, policy, name):
                # A holder says nothing of a stopped policy that has no copy there.
                stopped = current and report.refusal is not None
                shares[policy][name] = Share(known=stopped, stopped=stopped)
    return {name: replace(report, members=shares[name]) for name, report in reports.items()}


def with_stopped_member(
    reports: Mapping[str, PolicyReport], snapshot: Snapshot, name: str, refusal: Problem
) -> dict[str, PolicyReport]:
    """No replica runs it, but the policies that select it need it."""
    share = Share(down=refusal)
    return {
        policy: replace(report, members={**report.members, name: share})
        if _selects(snapshot, policy, name)
        else report
        for policy, report in reports.items()
    }


def with_refused_edit(
    reports: Mapping[str, PolicyReport], member: str, refusal: Problem
) -> dict[str, PolicyReport]:
    """The member runs, but not as its spec asks, so its policies are not ready either."""
    return {
        policy: replace(report, faults=(*report.faults, refusal))
        if member in report.members
        else report
        for policy, report in reports.items()
    }


def _selects(snapshot: Snapshot, policy: str, member: str) -> bool:
    running, setup = snapshot.policies.get(policy), snapshot.members.get(member)
    metadata = setup.resource.metadata if setup else snapshot.latest_member(member)
    return running is not None and running.spec.members.matches(member, metadata.labels)


def _down(stored: Obj) -> Problem | None:
    conditions = {each["type"]: each for each in stored.get("conditions", ())}
    if dig(conditions, "Ready", "status") != "False":
        return None
    # A refused member that has a holder runs in its last good version, which may be down too.
    for condition in filter(None, map(conditions.get, ("Ready", "Degraded"))):
        if condition["reason"] != "InvalidSpec":
            return Problem(condition["reason"], condition.get("message", ""))
    return None


def _share(entry: Obj, down: Problem | None, *, known: bool) -> Share:
    general = [Problem(p["reason"], p["message"]) for p in entry["problems"] if not p["object"]]
    stopped = any(problem.reason == STOPPED_HERE.reason for problem in general)
    general = [problem for problem in general if problem.reason != STOPPED_HERE.reason]
    return Share(
        states=+Counter({state: entry[state.lower()] for state in State}),
        healthy=entry["healthy"],
        unhealthy=entry["unhealthy"],
        troubled=tuple(
            (_key(p["object"]), Status(State(p["state"]), p["reason"], p["message"]))
            for p in entry["problems"]
            if p["object"]
        ),
        down=down,
        unguarded=next((problem for problem in general if problem != down), None),
        known=known,
        busy=entry["pending"] > 0,
        stopped=stopped,
    )


def _key(text: str) -> Key:
    kind, _, rest = text.partition("/")
    namespace, _, name = rest.rpartition("/")
    return Key(kind, namespace, name)
