"""Completes the leader's reports with the members that other replicas hold. Pure.

All that the leader knows of such a member is its MemberCluster's status. That counts only if its
present holder wrote it, about this very generation of the policy.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from syncer.api.member import MemberCluster
from syncer.api.objects import Key, Obj, dig, labels_of
from syncer.api.policy import ClusterSyncPolicy
from syncer.plan.states import Problem, State, Status
from syncer.sync.report import PolicyReport, Share


def with_other_shards(
    reports: Mapping[str, PolicyReport],
    policies: Mapping[str, ClusterSyncPolicy],
    elsewhere: Sequence[MemberCluster],
    objects: Mapping[str, Obj],
    holders: Mapping[str, str],
) -> dict[str, PolicyReport]:
    shares = {name: dict(report.members) for name, report in reports.items()}
    for member in elsewhere:
        name, labels = member.metadata.name, member.metadata.labels
        stored = dig(objects.get(name), "status") or {}
        current = name in holders and stored.get("holder") == holders[name]
        current &= stored.get("observedGeneration") == member.metadata.generation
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
            elif policies[policy].spec.members.matches(name, labels):
                shares[policy][name] = Share(known=False)
    return {name: replace(report, members=shares[name]) for name, report in reports.items()}


def with_refused_member(
    reports: Mapping[str, PolicyReport],
    policies: Mapping[str, ClusterSyncPolicy],
    member: Obj,
    problem: Problem,
) -> dict[str, PolicyReport]:
    """No replica runs a member whose spec is invalid, but the policies that select it need it."""
    name, labels = member["metadata"]["name"], labels_of(member)
    return {
        policy: replace(report, members={**report.members, name: Share(down=problem)})
        if policies[policy].spec.members.matches(name, labels)
        else report
        for policy, report in reports.items()
    }


def _down(stored: Obj) -> Problem | None:
    for condition in stored.get("conditions", ()):
        if (condition["type"], condition["status"]) == ("Ready", "False"):
            return Problem(condition["reason"], condition.get("message", ""))
    return None


def _share(entry: Obj, down: Problem | None, *, known: bool) -> Share:
    general = [Problem(p["reason"], p["message"]) for p in entry["problems"] if not p["object"]]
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
    )


def _key(text: str) -> Key:
    kind, _, rest = text.partition("/")
    namespace, _, name = rest.rpartition("/")
    return Key(kind, namespace, name)
