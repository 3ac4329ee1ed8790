"""Takes our marks, copies and guards off one member, for `release` and `unjoin`.

It needs no policy and no source: the marks on the member say what is ours.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

from syncer.api import marks
from syncer.api.catalog import Resource
from syncer.api.objects import Key, Obj, annotations_of, labels_of
from syncer.controller.fleet import steps
from syncer.controller.fleet.contact import labelled
from syncer.controller.fleet.registration import GRANTED
from syncer.controller.fleet.steps import Action, GuardStep, Plan, Result, Skipped, Step
from syncer.controller.preview import KeyFilter
from syncer.controller.session import Session
from syncer.guard.lifting import find_guards, lift
from syncer.kube.cluster import Cluster
from syncer.kube.errors import ApiError, KubeError
from syncer.plan.holds import stored_deletion
from syncer.plan.kinds import table
from syncer.plan.protection import (
    STILL_RUNNING,
    Cause,
    Delete,
    Proposal,
    Release,
    makes_claims,
    objection,
)
from syncer.plan.states import Status
from syncer.sync import deleting
from syncer.sync.remove import release
from syncer.sync.writer import Writer


@dataclass(frozen=True)
class Choice:
    """Which copies, and what becomes of them."""

    owners: frozenset[str]
    action: Action
    policies: Collection[str] | None = None
    filter: KeyFilter = field(default_factory=KeyFilter)


def owners_of(session: Session) -> frozenset[str]:
    """The installed controller's id and the `-local` one, unless --owner-id names another."""
    owner = session.settings.owner
    if session.options.owner_id:
        return frozenset([owner])
    installed = owner.removesuffix(marks.LOCAL_SUFFIX)
    return frozenset([installed, installed + marks.LOCAL_SUFFIX])


def likely_namespaces(session: Session, granted: str) -> set[str]:
    """Where to look when we may not list across the cluster."""
    rules = (
        rule for policy in session.snapshot.policies.values() for rule in policy.spec.resources
    )
    named = {name for rule in rules for name in rule.namespaces} | set(granted.split(","))
    return {name for name in named if name and "*" not in name}


def granted_to(session: Session, member: str) -> str:
    registered = session.inputs.host_members and session.inputs.host_members.objects.get(member)
    return annotations_of(registered).get(GRANTED, "") if registered else ""


@dataclass(frozen=True)
class Clearing:
    cluster: Cluster
    namespaces: set[str]
    at_once: int
    # The Jobs and Pods that are released because they still run.
    _spared: set[Key] = field(default_factory=set)

    async def survey(self, choice: Choice) -> Plan:
        name, plan = self.cluster.client.name, Plan()
        turns, forbidden, left_out = asyncio.Semaphore(self.at_once), set(), set()
        selector = f"{marks.OWNER} in ({','.join(sorted(choice.owners))})"

        async def look(resource: Resource, namespace: str = "") -> None:
            try:
                async with turns:
                    found = await labelled(self.cluster.client, resource, namespace, selector)
            except KubeError as error:
                if not isinstance(error, ApiError) or error.code not in (403, 404):
                    plan.problems.append((name, str(error)))
                elif error.code == 403 and not namespace:
                    forbidden.add(resource.id)
                    for each in self.namespaces if resource.namespaced else ():
                        await look(resource, each)
                return
            for key, obj in found:
                if step := _step(name, resource, key, obj, choice):
                    if choice.filter.admits(key, labels_of(obj)):
                        plan.steps.append(step)
                        async with turns:
                            await self._foresee(step)
                    else:
                        left_out.add((step.owner, step.policy))

        kinds = self.cluster.catalog.resources()
        await asyncio.gather(*(look(k) for k in kinds if k.syncable and not table.row(k.id).never))
        plan.steps, plan.problems = steps.in_order(plan.steps), list(dict.fromkeys(plan.problems))
        if forbidden:
            places = ", ".join(sorted(self.namespaces)) or "no namespace; name some with -n"
            plan.warnings.append(
                f"{name}: this user's rights are narrowed, so copies of {len(forbidden)} kinds"
                f" were looked for only where it may list, in {places}."
            )
        for group in sorted(self.cluster.catalog.broken_groups):
            plan.warnings.append(f"{name}: {group} does not answer, so its copies are not seen.")
        await self._survey_guards(choice, plan, left_out)
        return plan

    async def carry_out(self, plan: Plan, on_step: Callable[[], None]) -> None:
        """Guards go first, so that none is left over copies that are no longer ours."""
        client = self.cluster.client
        guards = [guard for guard in plan.guards if guard.member == client.name]
        if guards:
            shown = {(guard.owner, guard.policy) for guard in guards}
            try:
                found = await find_guards(client, {guard.owner for guard in guards}, None)
                await lift(client, [each for each in found if (each.owner, each.policy) in shown])
                result = Result.DONE
            except KubeError as error:
                plan.problems.append((client.name, str(error)))
                result = Result.FAILED
            for guard in guards:
                guard.result = result
        own = [step for step in plan.steps if step.member == client.name]
        await steps.carry_out(client, own, self._clear, at_once=self.at_once, on_step=on_step)

    async def _survey_guards(
        self, choice: Choice, plan: Plan, left_out: set[tuple[str, str]]
    ) -> None:
        name = self.cluster.client.name
        try:
            found = await find_guards(self.cluster.client, choice.owners, choice.policies)
        except KubeError as error:
            if isinstance(error, ApiError) and error.code == 403:
                plan.warnings.append(f"{name}: this user may not see guards, so none is lifted.")
            else:
                plan.problems.append((name, str(error)))
            return
        for owner, policy in sorted({(guard.owner, guard.policy) for guard in found}):
            if (owner, policy) in left_out:
                stays = f"the guard of policy {policy} stays on, for its other copies."
                plan.warnings.append(f"{name}: {stays}")
            else:
                plan.guards.append(GuardStep(name, owner, policy))

    async def _clear(self, step: Step) -> None:
        writer, key = Writer(self.cluster.client, step.resource, step.key), step.key
        if (live := await writer.get()) is None or not marks.is_copy(key, live):
            return
        metadata, policy = live["metadata"], annotations_of(live).get(marks.POLICY, "")
        ours = step.owner in marks.owners(key, live)
        if not ours or (metadata["uid"], policy) != (step.uid, step.policy):
            raise Skipped("it is not the object that was shown")
        if step.action is Action.DELETE and (verdict := await self._judge(step, live)):
            await writer.delete(metadata["uid"], metadata["resourceVersion"], verdict.cascade)
            return
        await release(writer, live)
        if (after := await writer.get()) and marks.is_copy(key, after):
            raise Skipped("a running controller or a guard has put its marks back")

    async def _foresee(self, step: Step) -> None:
        """So that the plan shows which running Jobs and which claims are spared."""
        kind = step.key.kind
        if step.action is Action.DELETE and (table.row(kind).run or makes_claims(kind)):
            # Whatever fails here is reported when the step is carried out.
            with suppress(KubeError):
                if live := await self.cluster.client.find(step.resource.path(step.key)):
                    await self._judge(step, live)

    async def _judge(self, step: Step, live: Obj) -> Delete | None:
        """No controller will come back for it, so what cannot be deleted now is released."""
        verdict = await deleting.judge(
            _proposal(step.key, live), self.cluster, None, list(self._spared)
        )
        if verdict is STILL_RUNNING:
            self._spared.add(step.key)
        step.reason = verdict.message if isinstance(verdict, Status) else verdict.note
        if isinstance(verdict, Delete):
            return verdict
        step.action = Action.RELEASE
        return None


def _proposal(key: Key, live: Obj) -> Proposal:
    return Proposal(key, live, Cause.COMMAND, deletion=stored_deletion(live))


def _step(member: str, resource: Resource, key: Key, obj: Obj, choice: Choice) -> Step | None:
    policy = annotations_of(obj).get(marks.POLICY, "")
    if not marks.is_copy(key, obj) or (choice.policies and policy not in choice.policies):
        return None
    action, reason = choice.action, ""
    if action is Action.DELETE and isinstance(verdict := objection(_proposal(key, obj)), Release):
        action, reason = Action.RELEASE, verdict.note
    uid, owner = obj["metadata"]["uid"], labels_of(obj)[marks.OWNER]
    return Step(member, resource, key, uid, owner, policy, action, reason)
