"""How commands print and ask. Results go to stdout; progress and questions go to stderr.

Text from objects and servers stays text: nothing here reads markup, and control characters are
escaped. rich is imported only when something is shown, so that `--help` stays quick.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any

import click

from syncer.cli.options import camel, flag
from syncer.errors import InputError

if TYPE_CHECKING:
    from syncer.cli.terminal import Terminal

output_option = flag(
    "-o", "--output", type=click.Choice(["json", "yaml"]), help="Print the result as data."
)
yes_option = flag("-y", "--yes", is_flag=True, help="Go ahead without asking.")
dry_run_option = flag("--dry-run", is_flag=True, help="Show what would be done, and stop.")


def plain(value: Any) -> Any:
    """As JSON's own types. A dataclass's fields are spelled in camelCase, as Kubernetes does."""
    if is_dataclass(value):
        return {camel(field.name): plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {plain(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def serialized(data: Any, output: str) -> str:
    data = plain(data)
    if output == "json":
        import json

        # ASCII only, so no control character gets through.
        return json.dumps(data, indent=2) + "\n"
    from syncer.api.scalars import dump_yaml

    return dump_yaml(data)


def emit(data: Any, output: str) -> None:
    """Prints dataclasses, dicts and lists in the format that `-o` named."""
    click.echo(serialized(data, output), nl=False)


def console(*, stderr: bool = False) -> "Terminal":
    from syncer.cli.terminal import Terminal

    return Terminal(stderr=stderr)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing elsewhere. Call what it gives to change the words."""
    if not sys.stderr.isatty():
        yield lambda doing: None
        return
    from rich.live import Live
    from rich.spinner import Spinner

    from syncer.cli.terminal import text

    spinner = Spinner("dots", text(doing))
    with Live(spinner, console=console(stderr=True), transient=True, redirect_stdout=False):
        yield lambda doing: spinner.update(text=text(doing))


def require_consent(yes: bool) -> None:
    """For a command to call before long work whose result it could not ask about."""
    if not yes and not sys.stdin.isatty():
        raise InputError(
            "there is no terminal to ask on. Add --yes to go ahead, or --dry-run to only look."
        )


async def confirm(question: str, yes: bool) -> bool:
    """The default is no."""
    require_consent(yes)
    return yes or await ask(f"{question} [y/N]") in ("y", "yes")


async def ask(prompt: str) -> str:
    """The answer in lower case. Watches stay fed while the person thinks; Ctrl-C cancels it."""
    import asyncio
    import select

    from syncer.telemetry.text import printable

    sys.stdout.flush()
    click.echo(f"{printable(prompt).rstrip()} ", nl=False, err=True)
    # Polled, since a loop's reader would leave the shell's terminal non-blocking.
    while sys.platform != "win32" and not select.select([sys.stdin], [], [], 0)[0]:
        await asyncio.sleep(0.05)
    return sys.stdin.readline().strip().lower()


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
