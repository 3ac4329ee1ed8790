"""One object's story: who selects it, where it goes, and how each copy stands.

It names fields and never gives their values, so it is safe for a Secret and its overrides.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson

from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj
from syncer.api.pointers import format_pointer
from syncer.controller.preview import Preview
from syncer.controller.survey.overview import status_of, stored_for, stored_troubles
from syncer.controller.survey.verdicts import Verdict, rule_against, verdicts
from syncer.errors import SyncerError
from syncer.kube.errors import ApiError, KubeError
from syncer.kube.listing import pages
from syncer.plan import paths
from syncer.plan.content import changed_paths, content_of
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.managed_fields import OUR_MANAGER
from syncer.plan.planner import Blocked, Intent
from syncer.plan.render import Desired, render
from syncer.plan.selection import NOT_SELECTED
from syncer.plan.source import read_source
from syncer.plan.states import Status
from syncer.sync.engine import Engine
from syncer.sync.report import member_problem


@dataclass(frozen=True)
class LastChange:
    manager: str
    time: str


@dataclass(frozen=True)
class AppliedOverride:
    # In the policy's spec.overrides.
    index: int
    paths: list[str]


@dataclass(frozen=True)
class OnMember:
    name: str
    selected: bool
    policy: str = ""
    # Empty when there is no copy to speak of, or the member is down.
    state: str = ""
    reason: str = ""
    message: str = ""
    healthy: bool | None = None
    overrides: tuple[AppliedOverride, ...] = ()
    local: tuple[str, ...] = ()
    last_change: LastChange | None = None


@dataclass(frozen=True)
class Explanation:
    object: str
    on_host: bool
    last_change: LastChange | None
    # The rule that keeps it from every policy.
    skipped: str
    policies: list[Verdict]
    refers_to: list[str]
    referred_by: list[str]
    members: list[OnMember]


async def explain(preview: Preview, resource: Resource, key: Key) -> Explanation:
    engine = preview.engine
    obj = await engine.host.cluster.client.find(resource.path(key))
    copied = any(member.ledger.get(key) for member in engine.members.values())
    if obj is None and not copied:
        raise SyncerError(
            f"the host has no {key}, and no member that answered has a copy of it."
            " Check the name and the namespace."
        )
    source = read_source(key, resource.version, obj) if obj else None
    skipped = rule_against(engine, resource, source) if source else ""
    stored = await stored_for(preview)
    troubles = stored_troubles(stored.findings() if stored else [])
    members = (_on_member(engine, name, key, obj, troubles) for name in sorted(engine.setups))
    return Explanation(
        object=str(key),
        on_host=obj is not None,
        last_change=last_change(obj),
        skipped=skipped,
        policies=verdicts(engine, source) if source and not skipped else [],
        refers_to=[str(each) for each in source.references] if source else [],
        referred_by=await _referrers(engine, key),
        members=list(await asyncio.gather(*members)),
    )


def last_change(obj: Obj | None) -> LastChange | None:
    """Times are in whole seconds. In a tie another's edit is the later, or ours had undone it."""
    entries = (obj["metadata"].get("managedFields") or ()) if obj else ()
    edits = [
        LastChange(entry.get("manager", ""), entry["time"])
        for entry in entries
        if entry.get("time") and entry.get("subresource") != "status"
    ]
    return max(edits, key=lambda edit: (edit.time, edit.manager != OUR_MANAGER), default=None)


async def _on_member(
    engine: Engine,
    name: str,
    key: Key,
    on_host: Obj | None,
    troubles: dict[tuple[str, str], Status],
) -> OnMember:
    member = engine.members.get(name)
    record = member.ledger.get(key) if member else None
    want = record.want if record else _want(engine, name, key)
    policy = want.policy.name if isinstance(want, Desired) else getattr(want, "policy", None)
    found = OnMember(name, selected=bool(policy), policy=policy or "")
    live = None
    if down := member_problem(engine, name):
        stored = troubles.get((name, str(key)))
        found = (
            _in(found, stored)
            if stored
            else replace(found, reason=down.reason, message=down.message)
        )
    elif member and record:
        if record.policy:
            status = status_of(name, record, troubles)
            found = replace(_in(found, status), policy=record.policy, healthy=record.healthy)
        elif record.copy:
            left = f"it has a copy of policy {record.copy.policy}, which is not run here."
            found = replace(found, policy=record.copy.policy, message=left)
        if resource := member.place.resource(key.kind):
            with suppress(KubeError):
                live = await member.client.find(resource.path(key))
    elif isinstance(want, Blocked):
        found = _in(found, want.status)
    if isinstance(want, Skip) and not found.message:
        found = replace(found, message=want.rule)
    if isinstance(want, Desired):
        found = replace(found, overrides=_overrides(want), local=_local(want, on_host, live))
    return replace(found, last_change=last_change(live))


def _in(found: OnMember, status: Status) -> OnMember:
    return replace(found, state=status.state.value, reason=status.reason, message=status.message)


def _want(engine: Engine, name: str, key: Key) -> Intent:
    """For a member with no record of it: an unwanted object, or a member with no credentials."""
    if engine.host.cached(key) is None:
        return NOT_SELECTED
    target = engine.planner.selector.target(name, engine.setups[name].resource.metadata.labels)
    return engine.planner.want(key, target)


def _overrides(want: Desired) -> tuple[AppliedOverride, ...]:
    edits = want.recipe.edits
    stages = [
        render(want.source, want.policy, replace(want.recipe, edits=edits[:end])).to_create()
        for end in range(len(edits) + 1)
    ]
    return tuple(
        AppliedOverride(
            orjson.loads(edit)["index"], list(map(format_pointer, changed_paths(before, after, ())))
        )
        for edit, before, after in zip(edits, stages, stages[1:], strict=False)
    )


def _local(want: Desired, *objects: Obj | None) -> tuple[str, ...]:
    """All that the policy keeps, and those of the kind's own that either side has."""
    contents = [content_of(obj) for obj in objects if obj]
    shown = (
        path
        for path in want.local
        if path in want.recipe.kept or any(paths.present(each, path) for each in contents)
    )
    return tuple(dict.fromkeys(format_pointer(tuple(map(str, path))) for path in shown))


async def _referrers(engine: Engine, key: Key) -> list[str]:
    """On the host, whether or not a policy selects them."""
    cluster, found = engine.host.cluster, set[str]()
    for kind in (*table.REFERRERS, *table.AUTOSCALERS) if key.namespace else ():
        if (resource := cluster.catalog.preferred(kind)) is None:
            continue
        with suppress(ApiError):
            async for items, _ in pages(cluster.client, resource.collection(key.namespace), {}):
                for item in items:
                    other = Key(kind, key.namespace, item["metadata"]["name"])
                    if key in read_source(other, resource.version, item).references:
                        found.add(str(other))
    return sorted(found)
