"""`syncer check`: whether a run would work, and the RBAC that it lacks."""

import click

from syncer.cli.options import flag, with_options
from syncer.cli.output import console, emit, output_option, progress
from syncer.errors import InputError
from syncer.inputs.options import Options


@click.command("check")
@flag(
    "--rbac",
    metavar="CLUSTER",
    help="Print only the RBAC that is missing on this member, or on `host`, for kubectl apply.",
)
@output_option
@with_options()
def command(options: Options, rbac: str | None, output: str | None) -> None:
    """Check connections, versions, kinds, clocks, expiry and rights.

    Missing rights are printed as RBAC, ready to apply. Without member flags it checks the
    installed controller: its service account on the host, and its members' credentials.

    Exits 0 when no check failed, with or without warnings, and 1 when one did.

    \b
    Example:
      syncer check --member-context edge -n shop
      syncer check --rbac edge | kubectl --context edge apply -f -
    """
    if rbac is not None and output:
        raise click.UsageError("--rbac prints YAML for kubectl. Leave out --output.")

    from syncer.cli.process import run_async
    from syncer.cli.views.checklist import checklist_view, rbac_yaml
    from syncer.commands.check import check_up

    with progress("Checking"):
        clusters = run_async(check_up(options))
    if rbac is not None:
        by_name = {cluster.name: cluster for cluster in reversed(clusters)}
        if (chosen := by_name.get(rbac)) is None:
            raise InputError(f"--rbac takes one of: {', '.join(sorted(by_name))}.")
        click.echo(rbac_yaml(chosen), nl=False)
        if chosen.rbac:
            return
        # There is nothing to apply, so say why.
        clusters = [chosen]
        console(stderr=True).show(checklist_view(clusters))
    elif output:
        emit({"ok": not any(each.failed for each in clusters), "clusters": clusters}, output)
    else:
        console().show(checklist_view(clusters))
        for cluster in clusters:
            if cluster.rbac:
                click.echo(f"\n{rbac_yaml(cluster)}", nl=False)
    if any(cluster.failed for cluster in clusters):
        raise click.exceptions.Exit(1)
