"""`explain` as labelled lines. Members whose story is the same are told together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from syncer.cli.terminal import indented, text
from syncer.cli.views.problems import style_of
from syncer.commands.explain import Explanation, LastChange, OnMember

_Fact = tuple[str, str | Text]


def story_view(story: Explanation) -> RenderableType:
    parts = [text(story.object, "bold"), _facts(_on_host(story))]
    alike: dict[str, list[OnMember]] = {}
    for member in story.members:
        manager = member.last_change and member.last_change.manager
        story_of = repr((replace(member, name="", last_change=None), manager))
        alike.setdefault(story_of, []).append(member)
    for members in alike.values():
        latest = max(members, key=lambda each: each.last_change.time if each.last_change else "")
        names = ", ".join(member.name for member in members)
        parts += ["", text(f"On {names}", "bold"), _facts(_on_member(latest))]
    return Group(*parts)


def _facts(facts: Iterable[_Fact]) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True, min_width=len("Referred to by"))
    grid.add_column(overflow="fold")
    for label, value in facts:
        if value:
            grid.add_row(label, value)
    return indented(grid)


def _on_host(story: Explanation) -> Iterator[_Fact]:
    yield "On the host", "" if story.on_host else text("gone", "yellow")
    yield "Last changed", _change(story.last_change)
    yield "Skipped", text(story.skipped, "yellow")
    if story.on_host and not story.skipped and not story.policies:
        yield "Policy", "there is none"
    for policy in story.policies:
        answer = text("selects it", "green") if policy.selects else text("does not", "yellow")
        yield "Policy", text(f"{policy.name} ") + answer + text(f": {policy.why}")
    yield "Refers to", ", ".join(story.refers_to)
    yield "Referred to by", ", ".join(story.referred_by)


def _on_member(member: OnMember) -> Iterator[_Fact]:
    if member.state:
        state = text(member.state, style_of(member.state))
        state += text(f" ({member.reason})" if member.reason else "")
    elif member.reason:
        state = text(f"not known ({member.reason})", "red")
    else:
        state = text("no copy is due" if member.selected else "not selected", "yellow")
    health = {True: ", healthy", False: ", not healthy", None: ""}[member.healthy]
    yield "State", state + text(health)
    yield "", member.message
    yield "Policy", member.policy
    for override in member.overrides:
        changed = ", ".join(override.paths) or "nothing"
        yield "Override", f"spec.overrides[{override.index}] changes {changed}"
    yield "Member's own", ", ".join(member.local)
    yield "Last changed", _change(member.last_change)


def _change(change: LastChange | None) -> str:
    return f"{change.time} by {change.manager or 'unknown'}" if change else ""
