"""`syncer completion`: the script that completes commands and flags in a shell."""

import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    Load it from your shell's start-up file. For bash it takes version 4.4 or newer.

    \b
    Example:
      source <(syncer completion bash)
      syncer completion fish > ~/.config/fish/completions/syncer.fish
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(completion(context.find_root().command, {}, "syncer", "_SYNCER_COMPLETE").source())
