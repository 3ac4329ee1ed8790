"""Lets go of copies on every chosen member at once, and says who would claim them again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from syncer.api import marks
from syncer.controller.fleet.arguments import NO_MEMBER, without_selection
from syncer.controller.fleet.clearing import (
    Choice,
    Clearing,
    granted_to,
    likely_namespaces,
    owners_of,
)
from syncer.controller.fleet.contact import connected
from syncer.controller.fleet.steps import Action, Plan
from syncer.controller.options import Options
from syncer.controller.preview import key_filter
from syncer.controller.session import Session, open_session
from syncer.errors import InputError
from syncer.inputs.snapshot import MemberSetup
from syncer.kube.errors import KubeError


@dataclass(frozen=True)
class Releasing:
    clearings: list[Clearing]
    plan: Plan

    async def carry_out(self, on_step: Callable[[], None]) -> None:
        await asyncio.gather(*(each.carry_out(self.plan, on_step) for each in self.clearings))


@asynccontextmanager
async def open_releasing(
    options: Options, policies: tuple[str, ...], members: tuple[str, ...]
) -> AsyncIterator[Releasing]:
    """No policies, or no members, means all. The selection flags only filter."""
    if options.policy_name or options.policy_options:
        raise InputError(
            "release makes no policy. Name one with --policy, and leave out --policy-name,"
            " --guard, --delete-limit and --on-*."
        )
    async with AsyncExitStack() as stack:
        opening = open_session(without_selection(options), strict=False)
        session = await stack.enter_async_context(opening)
        narrowed = key_filter(options, session.host.catalog)
        choice = Choice(owners_of(session), Action.RELEASE, policies or None, narrowed)
        whole, clearings = Plan(), []

        async def survey(setup: MemberSetup) -> Plan:
            try:
                cluster = await stack.enter_async_context(
                    connected(session, setup.name, setup.credentials)
                )
            except KubeError as error:
                return Plan(problems=[(setup.name, str(error))])
            granted = ",".join([granted_to(session, setup.name), *options.namespaces])
            clearing = Clearing(
                cluster, likely_namespaces(session, granted), options.member_concurrency
            )
            clearings.append(clearing)
            return await clearing.survey(choice)

        setups = _chosen(session, members)
        for plan in await asyncio.gather(*map(survey, setups)):
            whole.add(plan)
        whole.warnings += dict.fromkeys(_claims(session, setups, whole))
        seen = {step.policy for step in whole.steps} | {guard.policy for guard in whole.guards}
        whole.warnings += [f"found no copy of policy {p}." for p in policies if p not in seen]
        yield Releasing(clearings, whole)


def _chosen(session: Session, names: tuple[str, ...]) -> list[MemberSetup]:
    setups = session.snapshot.members
    if not setups:
        raise InputError(NO_MEMBER)
    for name in names:
        if name not in setups:
            raise InputError(
                f"there is no member {name!r}. Use one of: {', '.join(sorted(setups))}."
            )
    return [setups[name] for name in sorted(set(names) or setups)]


def _claims(session: Session, setups: list[MemberSetup], plan: Plan) -> Iterator[str]:
    """A controller that has known a copy marks it again; under Adopt, any would."""
    policies = session.snapshot.policies.values()
    members = {setup.name: setup.resource for setup in setups}
    for step in plan.steps:
        member = members[step.member]
        for policy in policies:
            if (
                not (policy.suspended or member.spec.suspend)
                and (policy.name == step.policy or policy.spec.on_conflict == "Adopt")
                and policy.spec.members.matches(step.member, member.metadata.labels)
                and policy.may_select(step.key.kind, step.key.namespace)
            ):
                yield (
                    f"a controller that runs policy {policy.name} would claim its copies again."
                    " Stop it, or delete or suspend the policy, first."
                )
        if step.policy in session.snapshot.refused_policies:
            yield (
                f"a controller that runs the last good version of policy {step.policy} would claim"
                " its copies again. Stop it, or delete the policy, first."
            )
        by_flags = step.owner.endswith(marks.LOCAL_SUFFIX) or step.policy.startswith("cli-")
        if by_flags and step.policy not in session.snapshot.policy_names:
            yield (
                f"if the `syncer run` with policy {step.policy} is still running, it would claim"
                " its copies again. Stop it first."
            )
