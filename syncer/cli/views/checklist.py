"""`check` as a list per cluster, and the missing rights as YAML."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from syncer.api.scalars import dump_yaml
from syncer.cli.terminal import indented, text
from syncer.commands.check import ClusterChecks
from syncer.telemetry.text import printable

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def checklist_view(clusters: Sequence[ClusterChecks]) -> RenderableType:
    parts: list[RenderableType] = []
    for cluster in clusters:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True, min_width=len("warning"))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for check in cluster.checks:
            grid.add_row(text(check.result, _STYLES[check.result]), check.name, check.message)
        heading = text(cluster.name, "bold") + text(f" {cluster.server}", "dim")
        parts += ["", heading, indented(grid)]
    return Group(*parts[1:])


def rbac_yaml(cluster: ClusterChecks) -> str:
    if not cluster.rbac:
        return ""
    documents = "".join(f"---\n{dump_yaml(obj)}" for obj in cluster.rbac)
    return f"# Apply on {printable(cluster.name)}:\n{documents}"
