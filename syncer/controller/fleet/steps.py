"""What `prune`, `release` and `unjoin` show first and then do: a step for each copy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.kube.client import Client
from syncer.kube.errors import ApiError, KubeError, Unreachable
from syncer.plan.kinds import table

# Tries for a copy whose status keeps changing between our read and our write.
ATTEMPTS = 5
FINALIZER_SECONDS = 30


class Action(StrEnum):
    DELETE = "Delete"
    RELEASE = "Release"
    KEEP = "Keep"


class Result(StrEnum):
    PLANNED = "Planned"
    DONE = "Done"
    SKIPPED = "Skipped"
    FAILED = "Failed"


class Skipped(Exception):
    """What was shown no longer holds. The text says why."""


@dataclass
class Step:
    member: str
    resource: Resource
    key: Key
    uid: str
    owner: str
    policy: str
    action: Action
    reason: str = ""
    result: Result = Result.PLANNED
    # Why it was skipped or failed.
    message: str = ""


@dataclass
class GuardStep:
    member: str
    owner: str
    policy: str
    result: Result = Result.PLANNED


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    guards: list[GuardStep] = field(default_factory=list)
    # Why the plan may be incomplete: the member, or "host", and a message.
    problems: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Plan") -> None:
        self.steps += other.steps
        self.guards += other.guards
        self.problems += other.problems
        self.warnings += other.warnings

    @property
    def removals(self) -> list[Step]:
        return [step for step in self.steps if step.action is not Action.KEEP]

    @property
    def troubled(self) -> bool:
        amiss = (Result.SKIPPED, Result.FAILED)
        return bool(self.problems) or any(step.result in amiss for step in self.steps)


def in_order(steps: Iterable[Step]) -> list[Step]:
    """By member, and there in the reverse of the order of writes."""
    return sorted(steps, key=lambda step: (step.member, -_rank(step), step.key))


async def carry_out(
    client: Client,
    steps: Iterable[Step],
    act: Callable[[Step], Awaitable[None]],
    *,
    at_once: int,
    on_step: Callable[[], None],
) -> None:
    """One member's steps. Each ends with a result; once the member falls silent, all fail."""
    turns, lost = asyncio.Semaphore(at_once), list[KubeError]()

    async def take(step: Step) -> None:
        async with turns:
            try:
                if lost:
                    raise lost[0].with_traceback(None)
                await _with_retries(act, step)
                step.result = Result.DONE
            except Skipped as why:
                step.result, step.message = Result.SKIPPED, str(why)
            except KubeError as error:
                if isinstance(error, Unreachable):
                    lost.append(error)
                step.result, step.message = Result.FAILED, _explained(error)
        on_step()

    ordered = in_order(step for step in steps if step.action is not Action.KEEP)
    for rank, members in groupby(ordered, key=_rank):
        group = list(members)
        await asyncio.gather(*map(take, group))
        if rank is table.Rank.CUSTOM and group[-1] is not ordered[-1]:
            await _await_finalizers(client, group)


async def _with_retries(act: Callable[[Step], Awaitable[None]], step: Step) -> None:
    for _ in range(ATTEMPTS - 1):
        try:
            return await act(step)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
    return await act(step)


async def _await_finalizers(client: Client, steps: list[Step]) -> None:
    """A custom resource's finalizer needs its operator, and the operator its rights."""
    deleted = [s for s in steps if (s.action, s.result) == (Action.DELETE, Result.DONE)]
    try:
        async with asyncio.timeout(FINALIZER_SECONDS):
            for step in deleted:
                while await client.find(step.resource.path(step.key)):
                    await asyncio.sleep(0.2)
    except (TimeoutError, KubeError):
        return


def _is_guard_refusal(error: KubeError) -> bool:
    return isinstance(error, ApiError) and "ValidatingAdmissionPolicy 'syncer" in error.message


def _explained(error: KubeError) -> str:
    if _is_guard_refusal(error):
        return (
            "the guard refuses this user. Use the controller's credentials or an"
            " administrator's, or add the user to the member's guardExempt."
        )
    return str(error).removeprefix(f"{error.cluster}: ")


def _rank(step: Step) -> table.Rank:
    return table.row(step.key.kind).rank
