"""`syncer demo`: syncing, repair and the guard, on real local clusters."""

import click

from syncer.sandbox import require_extra


@click.command("demo")
def command() -> None:
    """Start a host and two members, and show a small app being synced and defended.

    It needs no input, checks each claim, and cleans up after itself. The first run fetches about
    160 MB from conda-forge.

    \b
    Example:
      syncer demo
    """
    require_extra()
    from syncer.sandbox.demo import staged, tell

    with staged() as stage:
        tell(stage)
