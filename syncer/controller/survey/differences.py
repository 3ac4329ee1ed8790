"""What a run would do. The preview engine has decided that; this adds how each object changes."""

import asyncio
from dataclasses import dataclass, replace
from enum import StrEnum

from syncer.api.builtin import NAMESPACES
from syncer.api.objects import Key, Obj, labels_of
from syncer.api.pointers import format_pointer
from syncer.controller.preview import Preview
from syncer.controller.survey.findings import (
    NOTHING_SELECTED,
    Finding,
    about_copy,
    general_findings,
)
from syncer.controller.survey.unified import unified
from syncer.kube.errors import ApiError, KubeError
from syncer.plan.content import changed_paths, comparable
from syncer.plan.copy import read_copy
from syncer.plan.holds import stored_deletion
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import WAITING_FOR_HOST
from syncer.plan.protection import Cause, Proposal, objection
from syncer.plan.render import Desired
from syncer.plan.source import portable
from syncer.plan.states import State, Status
from syncer.sync.admission import plan_update, update_body
from syncer.sync.ledger import Record
from syncer.sync.member import Member
from syncer.sync.recreate import names_fields
from syncer.sync.writer import Writer, subresources_for


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    RELEASE = "release"
    HOLD = "hold"
    # It differs, and a run would not or could not change that.
    LEAVE = "leave"


_ACTIONS = {
    "WouldCreate": Action.CREATE,
    "WouldUpdate": Action.UPDATE,
    "WouldDelete": Action.DELETE,
    "WouldRelease": Action.RELEASE,
}
_UNDECIDED = (WAITING_FOR_HOST, "Unproven", "Queued")
_NO_POLICY = "There is no policy, so nothing was compared. Give -n, -A or --config, or apply one."
_NO_DRY_RUN = "You may not make a dry run there, so the member's own defaults can show as changes."


@dataclass(frozen=True)
class Change:
    member: str
    object: str
    policy: str
    action: Action
    reason: str
    message: str = ""
    paths: tuple[str, ...] = ()
    diff: str = ""


@dataclass(frozen=True)
class Differences:
    changes: list[Change]
    # Whatever kept something from being compared, and policies that select nothing.
    problems: list[Finding]

    @property
    def complete(self) -> bool:
        return all(problem.reason == NOTHING_SELECTED for problem in self.problems)


async def differences(preview: Preview) -> Differences:
    problems = general_findings(preview)
    if not problems and not preview.engine.policies:
        problems.append(Finding(NOTHING_SELECTED, _NO_POLICY))
    due: dict[Member, list[Record]] = {}
    for member, record in preview.records():
        if record.policy and not member.problem and not record.status.state.good:
            due.setdefault(member, []).append(replace(record))
    shares = await asyncio.gather(*(_on_member(preview, *each) for each in due.items()))
    found = [each for share in shares for each in share]
    return Differences(
        changes=[each for each in found if isinstance(each, Change)],
        problems=problems + [each for each in found if isinstance(each, Finding)],
    )


async def _on_member(
    preview: Preview, member: Member, records: list[Record]
) -> list[Change | Finding]:
    turns = asyncio.Semaphore(preview.engine.settings.concurrency)

    async def describe(record: Record) -> Change | Finding | None:
        status = record.status
        if status.state is not State.FAILED and status.reason not in _UNDECIDED:
            try:
                async with turns, member.cluster.in_use():
                    return await _change(preview, member, record)
            except KubeError as error:
                status = Status(State.FAILED, "NoAnswer", str(error))
        return about_copy(record.policy or "", member.name, record.key, status)

    described = await asyncio.gather(*map(describe, records))
    return [*await _new_namespaces(member, records), *filter(None, described)]


def _action(record: Record) -> Action:
    status, want = record.status, record.want
    if status.state is State.HELD:
        return Action.HOLD
    drifted = status.state is State.DRIFTED
    if drifted and isinstance(want, Desired) and want.policy.spec.on_drift == "Repair":
        return Action.UPDATE
    return _ACTIONS.get(status.reason, Action.LEAVE)


async def _change(preview: Preview, member: Member, record: Record) -> Change | None:
    """None if the filter leaves it out after all."""
    key, want, status, action = record.key, record.want, record.status, _action(record)
    change = Change(member.name, str(key), record.policy or "", action, status.reason)
    if isinstance(want, Desired) and (action is Action.UPDATE or status.state is State.DRIFTED):
        return await _update(change, member, want, status)
    if isinstance(want, Desired) and action is Action.CREATE:
        return _creation(change, want)
    change = replace(change, message=status.message)
    if isinstance(want, Skip) and (resource := member.place.resource(key.kind)):
        live = await Writer(member.client, resource, key).get()
        if live is None or not preview.shows(key, labels_of(live)):
            return None
        if action in (Action.DELETE, Action.RELEASE):
            change = replace(change, message=want.rule)
        if action is Action.DELETE:
            content: Obj = {"metadata": {}} | portable(key.kind, live)
            return replace(change, diff=unified(key.kind, content, None))
    return change


def _creation(change: Change, want: Desired) -> Change:
    # The kept fields are shown: the host's values seed them.
    return replace(
        change, diff=unified(want.source.key.kind, None, comparable(want.to_create(), ()))
    )


async def _update(change: Change, member: Member, want: Desired, status: Status) -> Change:
    key, local = want.source.key, want.local
    writer = Writer(member.client, want.recipe.resource, key)
    live = await writer.get()
    if live is None:
        action = Action.LEAVE if change.action is Action.LEAVE else Action.CREATE
        return _creation(replace(change, action=action), want)
    notes = [status.message] if status.state is State.DRIFTED else []
    copy = read_copy(live, writer.resource, local)
    result: Obj = want.to_replace(copy)
    try:
        update = await plan_update(writer, want, live, copy)
        result = update_body(want, copy, update.admitted, update.values)
        first, second = [await writer.replace(result, dry_run=True) for _ in range(2)]
    except ApiError as error:
        drifted = status.state is State.DRIFTED
        cause = Cause.DRIFT if drifted else Cause.HOST_CHANGE
        proposal = Proposal(
            key, live, cause, want.policy.spec, stored_deletion(live), want, want.source
        )
        if not (error.code == 422 and subresources_for(writer.resource, live, result)):
            notes.append(_refusal(error, recreates=objection(proposal) is None))
    else:
        # What two dry runs disagree on is a webhook's doing, such as a time stamp.
        result, local = first, (*local, *changed_paths(first, second, local))
    return replace(
        change,
        message=" ".join(notes),
        paths=tuple(map(format_pointer, changed_paths(live, result, local))),
        diff=unified(key.kind, comparable(live, local), comparable(result, local)),
    )


def _refusal(error: ApiError, *, recreates: bool) -> str:
    if error.code == 403 and "cannot update resource" in error.message:
        return _NO_DRY_RUN
    if error.code == 409:
        return "It was changed again while it was being compared."
    note = f"The member refuses this update. {error}"
    if names_fields(error) and recreates:
        note += " If that is safe and it accepts a new object, the copy is deleted and made again."
    return note


async def _new_namespaces(member: Member, records: list[Record]) -> list[Change]:
    """Those that a run makes for its copies, and that are not copies themselves."""
    created = [record for record in records if _action(record) is Action.CREATE]
    needed = {record.key.namespace: record.policy or "" for record in created}
    changes = []
    for name, policy in sorted(needed.items()):
        key = Key(NAMESPACES.id, "", name)
        if not name or member.ledger.get(key):
            continue
        try:
            missing = await member.client.find(NAMESPACES.path(key)) is None
        except KubeError:
            continue  # Rights inside the namespace are enough for a run, too.
        if missing:
            why = "to hold the copies; it gets the host's labels and is not a copy itself"
            changes.append(
                Change(member.name, str(key), policy, Action.CREATE, "NamespaceMissing", why)
            )
    return changes
