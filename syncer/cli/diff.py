"""`syncer diff`: what a run would do."""

from typing import TYPE_CHECKING

import click

from syncer.cli.options import with_options
from syncer.cli.output import console, emit, output_option, progress
from syncer.controller.options import Options
from syncer.errors import InputError, SyncerError

if TYPE_CHECKING:
    from syncer.controller.survey.differences import Differences

DIFFERENT, TROUBLE = 1, 2


@click.command("diff")
@output_option
@with_options()
def command(options: Options, output: str | None) -> None:
    """Show what a run would create, change, delete or hold.

    Nothing is stored on any cluster. Without member flags it speaks for the installed controller:
    -n, -l and --kinds then only filter, and --config previews an edit to its policies.

    Exits 0 for no difference, 1 for some, and 2 when something could not be compared.

    \b
    Example:
      syncer diff --member-context edge -n shop
      syncer diff --config policies/shop.yaml
    """
    from syncer.cli.views.changes import show_differences

    found = _compare(options)
    if output:
        emit(found, output)
    else:
        show_differences(console(), console(stderr=True), found)
    if found.changes or not found.complete:
        raise click.exceptions.Exit(DIFFERENT if found.complete else TROUBLE)


def _compare(options: Options) -> "Differences":
    """No failure may end in exit code 1, which a script would take for a result."""
    import structlog

    from syncer.cli.process import run_async
    from syncer.controller.preview import open_preview
    from syncer.controller.survey.differences import differences

    async def compare() -> "Differences":
        with progress("Connecting") as say:
            async with open_preview(options, say, edits=True) as preview:
                return await differences(preview)

    try:
        return run_async(compare())
    except InputError:
        raise
    except SyncerError as error:
        raise InputError(str(error)) from None
    except Exception:
        structlog.get_logger().exception("a bug in syncer stopped the comparison")
        raise click.exceptions.Exit(TROUBLE) from None
