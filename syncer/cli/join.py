"""`syncer join`: make a cluster a member."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from syncer.cli.options import PATH, flag, with_options
from syncer.cli.output import console, emit, output_option, progress, serialized
from syncer.inputs.options import Options

if TYPE_CHECKING:
    from syncer.commands.join import Joining
    from syncer.commands.registration import Token


@click.command("join")
@click.argument("name")
@flag("--label", "labels", multiple=True, metavar="KEY=VALUE", help="Label the member. Repeatable.")
@flag("--server", metavar="URL", help="The member's address as the host sees it. [default: ours]")
@flag("--tls-server-name", metavar="NAME", help="The name in that server's certificate.")
@flag("--certificate-authority", type=PATH, help="Who signed that certificate. [default: as ours]")
@flag("--skip-server-check", is_flag=True, help="Try the token at our address, not at --server.")
@flag("--dry-run", is_flag=True, help="Print the objects as YAML, with no credential, and stop.")
@output_option
@with_options()
def command(
    options: Options,
    *,
    name: str,
    labels: tuple[str, ...],
    server: str | None,
    tls_server_name: str | None,
    certificate_authority: Path | None,
    skip_server_check: bool,
    dry_run: bool,
    output: str | None,
) -> None:
    """Make a cluster the member NAME of the installed controller.

    Makes an account on the cluster that --member-kubeconfig or --member-context reaches, tries its
    token, and registers it on the host. -n and --kinds narrow its rights; add --guard Deny if they
    should cover a guard. Run it again to change them.

    \b
    Example:
      syncer join edge --member-context edge-admin --label env=prod -n shop
    """
    from syncer.cli.process import run_async
    from syncer.commands.join import open_joining, parse_labels, read_authority
    from syncer.commands.registration import ServerAddress

    authority = read_authority(certificate_authority) if certificate_authority else None
    address = ServerAddress(server, tls_server_name, authority)

    async def join() -> None:
        async with AsyncExitStack() as stack:
            with progress("Connecting") as say:
                opening = open_joining(options, name, parse_labels(labels), address)
                joining = await stack.enter_async_context(opening)
                if not dry_run:
                    token = await joining.carry_out(say, check_server=not skip_server_check)
            if dry_run:
                await _print_objects(joining, output)
            else:
                _report(joining, token, output, checked=not skip_server_check)

    run_async(join())


async def _print_objects(joining: "Joining", output: str | None) -> None:
    member = [*await joining.missing_namespaces(), *(part.body for part in joining.member_parts())]
    host = joining.redacted_host_parts()
    if output == "json":
        emit({"member": member, "host": host}, output)
        return
    for where, objects in ((f"member {joining.name}", member), ("host", host)):
        for obj in objects:
            click.echo(f"---\n# On the {where}\n{serialized(obj, 'yaml')}", nl=False)


def _report(joining: "Joining", token: "Token", output: str | None, *, checked: bool) -> None:
    name, account, server = joining.name, joining.account, joining.endpoint["server"]
    grants, err = account.grants(joining.scope), console(stderr=True)
    if output:
        rights = [{"namespace": grant.namespace, "rules": grant.rules} for grant in grants]
        about = {"member": name, "server": server, "user": account.user}
        emit(about | {"tokenExpires": token.expires, "rights": rights}, output)
    else:
        out = console()
        out.print(f"{name} has joined, at {server}.")
        out.print(f"Granted to {account.user}:")
        for grant in grants:
            where = f"In namespace {grant.namespace}" if grant.namespace else "In the whole cluster"
            out.print()
            out.print(where, style="bold")
            for rule in grant.rules:
                _print_rule(rule)
        if not joining.scope.guards:
            out.print()
            out.print("These rights cannot keep a guard. To add those, join with --guard Deny.")
    if token.expires:
        err.print(
            f"Warning: no token controller answered on {name}, so its token ends at"
            f" {token.expires}. Join again before then."
        )
    if not checked:
        err.print(f"Warning: {server} was not tried. See `kubectl get membercluster {name}`.")


def _print_rule(rule: dict[str, list[str]]) -> None:
    from syncer.cli.terminal import indented, text

    (group,), names = rule["apiGroups"], rule.get("resourceNames")
    what = "every resource" if group == "*" else ", ".join(rule["resources"])
    what += f" ({group})" if group not in ("", "*") else ""
    what += f" named {', '.join(names)}" if names else ""
    line = text(", ".join(rule["verbs"]), "cyan") + text(f": {what}")
    console().print(indented(line))
