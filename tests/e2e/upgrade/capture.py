"""Runs the syncer of a git revision, and saves what it leaves as fixtures for the upgrade test.

python -m tests.e2e.upgrade.capture REVISION
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from syncer.api import marks
from syncer.sandbox.processes import Processes
from syncer.sandbox.sandbox import Sandbox
from tests.e2e.upgrade import fleet, snapshot, sources
from tests.support.commands import open_cli
from tests.support.guards import KINDS as GUARD_KINDS
from tests.support.guards import refuses_scale
from tests.support.installation import MEMBER, POLICY
from tests.support.process import ROOT
from tests.support.waiting import eventually
from tests.support.webhook import Webhooks
from tests.support.world import World


@click.command(help=__doc__)
@click.argument("revision")
def main(revision):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tree = _export(revision, folder / "tree")
        sandbox = Sandbox.up(folder / "clusters", fleet.specs(controllers=True))
        stack.enter_context(sandbox)
        records = Processes(folder)
        records.tie_to(os.getpid())
        stack.callback(records.stop_all)
        world = World(sandbox, stack.enter_context(open_cli(folder, records)))
        sites = stack.enter_context(fleet.open_sites(sandbox, folder))
        _sync(world, tree, Webhooks(folder, stack), *sites)
        for site in sites:
            snapshot.save(revision, site, list(_objects(site)))


def _export(revision, tree):
    tree.mkdir()
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    return tree


def _sync(world, tree, webhooks, host, edge, kiosk):
    installed = {"host": host, "members": [], "owner": None, "env": {"PYTHONPATH": tree}}
    host.kubectl("apply", "--server-side", "-f", str(tree / "manifests/rendered/crds.yaml"))
    host.install(sources.DEFINITION)
    host.ensure_namespace()
    narrow = "-n", fleet.NAMESPACE, "--kinds", ",".join(sources.KIOSK_KINDS), "--guard", "Deny"
    for member, flags in ((edge, ("--label", "region=eu")), (kiosk, narrow)):
        admin = "--member-kubeconfig", member.kubeconfig
        world.command("join", member.name, *admin, *flags, **installed)
    for policy in sources.policies():
        host.create(policy)
    run = world.start(**installed)
    eventually(lambda: edge.find("Namespace", fleet.NAMESPACE))
    fleet.add_load_balancer_class(webhooks, edge)
    for source in sources.sources():
        eventually(lambda source=source: host.create(source))
    eventually(lambda: edge.get("pvc", "orders")["status"]["phase"], equals="Bound")
    eventually(lambda: edge.scale("deploy", "elastic", 5))
    edge.patch("cm", "tuned", {"data": {"local-size": "9"}})
    for member in (edge, kiosk):
        eventually(lambda member=member: refuses_scale(member, "web"))
    for name in ("edge", "kiosk"):
        eventually(lambda name=name: host.get(POLICY, name)["status"]["conditions"])
    run.wait_copies(Pending=0, Failed=0, Conflict=0, Suspended=2)
    run.wait_idle()
    run.stop()


def _objects(site):
    """Definitions and namespaces come before what is in them."""
    for kind in fleet.CLUSTER_SCOPED:
        yield from filter(_matters, site.list(kind))
    for kind in fleet.kinds_on(site):
        for obj in site.list(kind):
            if obj["metadata"]["name"] != "kube-root-ca.crt" and not _has_owner(obj):
                yield obj
    for kind in ("ServiceAccount", "Secret", "Role", "RoleBinding"):
        yield from site.list(kind, "", marks.JOINED)
    for kind in GUARD_KINDS:
        yield from site.list(kind, labels=marks.GUARD)
    for kind in (MEMBER, POLICY) if site.name == "host" else ():
        yield from site.list(kind)


def _matters(obj):
    name = obj["metadata"]["name"]
    return name.startswith(("shop", "syncer-")) or name in ("kube-system", fleet.WIDGETS)


def _has_owner(obj):
    return "ownerReferences" in obj["metadata"]


if __name__ == "__main__":
    main()
