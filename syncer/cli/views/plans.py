"""Shows a plan of removals, asks, and reports how it went: for `prune`, `release` and `unjoin`."""

from collections import Counter
from itertools import count, groupby
from typing import Any

from syncer.cli.output import confirm, console, counted, emit, progress
from syncer.cli.terminal import Terminal, text
from syncer.commands.steps import Action, CopyStep, Plan, Removals, Result

_STYLES = {Action.DELETE: "red", Action.RELEASE: "yellow", Action.KEEP: "dim"}


async def ask_and_remove(
    work: Removals, verb: str, *, yes: bool, dry_run: bool, output: str | None
) -> bool:
    """Whether all is well: nothing was declined, skipped or out of reach."""
    plan = work.plan
    # With -o, stdout is for the data alone.
    out, due = console(stderr=bool(output)), bool(plan.removals or plan.guards)
    if not output or (due and not yes and not dry_run):
        show_plan(out, plan)
    show_notes(plan)
    known, agreed = len(plan.problems), True
    if not due:
        outcome = f"Nothing to {verb}{', as far as could be seen' if plan.problems else ''}."
    elif dry_run:
        outcome = f"Would {intended(plan)}. Nothing was changed."
    elif agreed := await confirm(f"{_sentence(intended(plan))}?", yes):
        done, total = count(1), len(plan.removals)
        with progress("Starting") as say:
            await work.carry_out(lambda: say(f"{next(done)} of {counted(total, 'copy', 'copies')}"))
        show_notes(Plan(problems=plan.problems[known:]))
        outcome = achieved(plan)
    else:
        outcome = "Nothing was changed."
    if output:
        emit(as_data(plan, dry_run=dry_run), output)
    else:
        show_leftovers(out, plan)
        out.print(outcome)
    return agreed and not plan.troubled


def show_plan(out: Terminal, plan: Plan) -> None:
    """Every copy, since what is shown is what goes. Those that share a reason are one group."""

    def group_of(step: CopyStep) -> tuple[str, str, bool, str]:
        return step.member, step.policy, step.action is Action.KEEP, step.reason

    for (member, policy, _, reason), group in groupby(sorted(plan.steps, key=group_of), group_of):
        heading = text(f"{member}, policy {policy}", "bold")
        out.print(heading + text(f": {reason}") if reason else heading)
        for step in group:
            action = text(f"  {step.action.lower():<9}", _STYLES[step.action])
            out.print(action + text(step.key), soft_wrap=True)
    for guard in plan.guards:
        out.print(text(f"{guard.member}, policy {guard.policy}", "bold") + text(": lift its guard"))
    if plan.steps or plan.guards:
        out.print()


def show_notes(plan: Plan) -> None:
    err = console(stderr=True)
    for warning in plan.warnings:
        err.print(text("Warning: ", "yellow") + text(warning))
    for _, message in plan.problems:
        err.print(text("Error: ", "red") + text(message))


def show_leftovers(out: Terminal, plan: Plan) -> None:
    for step in plan.steps:
        if step.message:
            result = text(step.result.lower(), "red")
            out.print(result + text(f" {step.key} on {step.member}: {step.message}"))


def intended(plan: Plan) -> str:
    actions = Counter(step.action for step in plan.steps)
    return _listed(("delete", "release", "lift"), actions, len(plan.guards)) or "change nothing"


def achieved(plan: Plan) -> str:
    actions = Counter(step.action for step in plan.steps if step.result is Result.DONE)
    lifted = sum(guard.result is Result.DONE for guard in plan.guards)
    done = _listed(("deleted", "released", "lifted"), actions, lifted) or "no copy was changed"
    left = len(plan.removals) - actions.total()
    return _sentence(done) + (f"; {left} left in place." if left else ".")


def as_data(plan: Plan, *, dry_run: bool) -> dict[str, Any]:
    return {
        "dryRun": dry_run,
        "copies": [
            {
                "member": step.member,
                **step.key._asdict(),
                "uid": step.uid,
                "owner": step.owner,
                "policy": step.policy,
                "action": step.action.value,
                "reason": step.reason,
                "result": step.result.value,
                "message": step.message,
            }
            for step in plan.steps
        ],
        "guards": plan.guards,
        "problems": [{"cluster": name, "message": message} for name, message in plan.problems],
        "warnings": plan.warnings,
    }


def _listed(verbs: tuple[str, str, str], actions: Counter[Action], guards: int) -> str:
    amounts = [
        actions[action] and counted(actions[action], "copy", "copies")
        for action in (Action.DELETE, Action.RELEASE)
    ]
    amounts.append(guards and counted(guards, "guard"))
    said = [f"{verb} {amount}" for verb, amount in zip(verbs, amounts, strict=True) if amount]
    return " and ".join(filter(None, (", ".join(said[:-1]), *said[-1:])))


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
