"""Carries out the removals that a controller is holding, or would make if it ran.

A preview engine says which copies are unwanted, and stays live while the person thinks. Each step
is pinned to the uid that was shown, and needs every proof again at the moment of its write. Only
the holds are set aside: that is what the person has agreed to.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from syncer.api.names import nearest
from syncer.api.objects import Key, labels_of
from syncer.controller.flags import default_policy_name
from syncer.controller.fleet import steps
from syncer.controller.fleet.arguments import NO_MEMBER
from syncer.controller.fleet.steps import Action, Plan, Skipped, Step
from syncer.controller.options import Options
from syncer.controller.preview import Preview, open_preview
from syncer.errors import InputError
from syncer.kube.errors import KubeError
from syncer.plan.kinds.skips import Skip
from syncer.plan.planner import Blocked
from syncer.plan.protection import STILL_RUNNING, Cause, Delete, Release, Verdict
from syncer.plan.states import Problem, State, Status
from syncer.sync.ledger import Record
from syncer.sync.member import Member
from syncer.sync.remove import Remover


@dataclass(frozen=True)
class Pruning:
    preview: Preview
    # From --policy. With none, the policies that the engine runs.
    named: tuple[str, ...]
    plan: Plan

    async def survey(self) -> None:
        engine, plan = self.preview.engine, self.plan
        found: dict[Member, list[Record]] = {}
        known = engine.snapshot.policy_names
        for member in engine.members.values():
            known.update(record.copy.policy for record in member.ledger if record.copy)
        for member, record in self.preview.records():
            if record.copy and (not self.named or record.copy.policy in self.named):
                found.setdefault(member, []).append(record)
        await asyncio.gather(*(self._survey(*each) for each in found.items()))
        plan.steps = steps.in_order(plan.steps)
        self._note_problems()
        if not plan.problems and not known and not self.named:
            plan.warnings.append("no policy was given or found, and no copy has this owner id.")
        for name in self.named if not plan.problems else ():
            if name not in known:
                close = nearest(name, known)
                hint = f" Did you mean {close}?" if close else ""
                plan.warnings.append(f"there is no policy {name}, and no copy of one.{hint}")

    async def carry_out(self, on_step: Callable[[], None]) -> None:
        engine = self.preview.engine
        await asyncio.gather(
            *(
                steps.carry_out(
                    member.client,
                    [step for step in self.plan.steps if step.member == name],
                    self._remove,
                    at_once=engine.settings.concurrency,
                    on_step=on_step,
                )
                for name, member in engine.members.items()
            )
        )
        for step in self.plan.removals:
            if step.member not in engine.members:
                step.result, step.message = steps.Result.SKIPPED, "the member has been removed"

    async def _survey(self, member: Member, records: list[Record]) -> None:
        turns = asyncio.Semaphore(self.preview.engine.settings.concurrency)

        async def look(record: Record) -> None:
            async with turns:
                try:
                    async with member.cluster.in_use():
                        if member.cluster.up and (step := await self._step(member, record)):
                            self.plan.steps.append(step)
                except KubeError as error:
                    self.plan.problems.append((member.name, str(error)))

        await asyncio.gather(*map(look, records))

    async def _step(self, member: Member, record: Record) -> Step | None:
        copy, want = record.copy, record.want
        if copy is None or copy.held_by is not None:
            return None
        if isinstance(want, Blocked) and not want.policy:
            doubt = f"cannot tell whether some copies are still wanted: {want.status.message}"
            self.plan.problems.append((member.name, f"{member.name}: {doubt}"))
        if (remover := self._remover(member, record.key)) is None:
            return None
        live = await remover.look()
        if live is None or not self.preview.shows(record.key, labels_of(live)):
            return None
        if obstacle := self._obstacle(member, remover, copy.policy):
            action, reason = Action.KEEP, obstacle
        else:
            action, reason = _planned(await remover.judge(live, Cause.COMMAND), remover.why)
        if action is not Action.KEEP and record.status.state is State.HELD:
            reason += f" (held: {record.status.reason})"
        uid, owner = live["metadata"]["uid"], self.preview.engine.settings.owner
        return Step(
            member.name, remover.resource, record.key, uid, owner, copy.policy, action, reason
        )

    def _remover(self, member: Member, key: Key) -> Remover | None:
        """None unless, by all that the engine knows now, this is an unwanted copy."""
        engine, record = self.preview.engine, member.ledger.get(key)
        want, resource = engine.want(key, member), member.place.resource(key.kind)
        if not (record and record.copy and resource and isinstance(want, Skip)):
            return None
        policy = engine.policies.get(record.copy.policy)
        return Remover(member.place, record, resource, want, policy)

    def _obstacle(self, member: Member, remover: Remover, policy: str) -> str | None:
        if member.resource.spec.suspend:
            return "the member is suspended"
        # It is not deleted, so its copies may well be wanted.
        if policy in self.preview.engine.snapshot.refused_policies:
            return "the policy is invalid; correct it, or delete it first"
        if remover.policy is None and policy not in self.named:
            return f"not a policy that was given; add --policy {policy} to remove them"
        if remover.policy and remover.policy.suspended:
            return "the policy is suspended"
        return None

    async def _remove(self, step: Step) -> None:
        if (member := self.preview.engine.members.get(step.member)) is None:
            raise Skipped("the member has been removed")
        if member.cluster.error:
            raise member.cluster.error
        async with member.cluster.in_use():
            if (remover := self._remover(member, step.key)) is None:
                if await member.client.find(step.resource.path(step.key)):
                    raise Skipped("it is wanted again, or is no longer our copy")
                return
            if doubt := await remover.doubt() or self._obstacle(member, remover, step.policy):
                raise Skipped(doubt)
            live = await remover.look()
            if live is None or live["metadata"]["uid"] != step.uid:
                if await member.client.find(step.resource.path(step.key)):
                    raise Skipped("it is not the object that was shown")
                return
            if step.action is Action.RELEASE:
                verdict: Verdict = Release()
            elif isinstance(verdict := await remover.judge(live, Cause.COMMAND), Release):
                raise Skipped("it would now be released, not deleted")
            if isinstance(verdict, Status):
                raise Skipped(verdict.message)
            if self._remover(member, step.key) != remover:
                raise Skipped("its source or policy has changed again")
            await remover.carry_out(live, verdict)

    def _note_problems(self) -> None:
        engine, problems = self.preview.engine, self.plan.problems
        if engine.host.cluster.error:
            problems.append(("host", str(engine.host.cluster.error)))
        for name, setup in sorted(engine.setups.items()):
            member = engine.members.get(name)
            problem = member.problem if member else setup.credentials
            if isinstance(problem, Problem):
                problems.append((name, problem.message))
        problems[:] = dict.fromkeys(problems)


def _planned(verdict: Verdict, why: Skip) -> tuple[Action, str]:
    if verdict is STILL_RUNNING:
        return Action.KEEP, STILL_RUNNING.message
    if isinstance(verdict, Delete) and verdict.note:
        return Action.DELETE, f"{why.rule}; {verdict.note}"
    # What is not empty, or still in use, may be free by its turn.
    return Action.RELEASE if isinstance(verdict, Release) else Action.DELETE, why.rule


@asynccontextmanager
async def open_pruning(
    options: Options, named: tuple[str, ...], say: Callable[[str], None]
) -> AsyncIterator[Pruning]:
    if options.selects and not options.policy_name and default_policy_name(options) in named:
        # A run of these flags made that policy, even if its members were the host's.
        options = replace(options, policy_name=default_policy_name(options))
    async with open_preview(options, say, strict=False) as preview:
        if not preview.engine.setups:
            raise InputError(NO_MEMBER)
        pruning = Pruning(preview, named, Plan())
        say("Looking at the unwanted copies")
        await pruning.survey()
        yield pruning
