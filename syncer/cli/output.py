"""How commands print and ask. Results go to stdout; progress and questions go to stderr.

Text from objects and servers stays text: nothing here reads markup, and control characters are
escaped. rich is imported only when something is shown, so that `--help` stays quick.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from syncer.cli.options import flag
from syncer.errors import InputError

if TYPE_CHECKING:
    from syncer.cli.terminal import Terminal

output_option = flag(
    "-o", "--output", type=click.Choice(["json", "yaml"]), help="Print the result as data."
)


def serialized(data: Any, output: str) -> str:
    if output == "json":
        import json

        # ASCII only, so no control character gets through.
        return json.dumps(data, indent=2) + "\n"
    from syncer.api.scalars import dump_yaml

    return dump_yaml(data)


def emit(data: Any, output: str) -> None:
    """Prints plain dicts and lists in the format that `-o` named."""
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
    """The default is no. Watches stay fed while the person thinks, and Ctrl-C cancels it."""
    import asyncio
    import select

    from syncer.telemetry.text import printable

    require_consent(yes)
    if yes:
        return True
    sys.stdout.flush()
    click.echo(f"{printable(question)} [y/N] ", nl=False, err=True)
    # Polled, since a loop's reader would leave the shell's terminal non-blocking.
    while sys.platform != "win32" and not select.select([sys.stdin], [], [], 0)[0]:
        await asyncio.sleep(0.05)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
