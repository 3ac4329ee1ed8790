"""A test's own corner of the shared clusters, and the syncer that runs between them.

A namespace, an owner id and a user name of its own keep its objects, its copies and its lines
in the audit logs apart from every other test's.
"""

from contextlib import ExitStack, contextmanager

import pytest
import yaml

from syncer.sandbox.serving import free_port
from tests.support.objects import configmap, unique
from tests.support.site import SENTINEL, Site
from tests.support.waiting import eventually


class World:
    """Commands take `host=` and `members=`; by default, the host and the first member.

    `members=[]` passes no member flag, and `owner=None` no --owner-id.
    """

    def __init__(self, sandbox, cli):
        self.cli = cli
        self.folder = cli.folder
        self.namespace = unique("test")
        self.owner = f"owner-{self.namespace}"
        self.user = f"syncer-{self.namespace}"
        self.host, *self.members = (self.site(cluster) for cluster in sandbox.clusters)
        self.member = self.members[0]
        self.host.ensure_namespace()
        self._background = []

    def site(self, cluster):
        """This test's view of any cluster, such as a private one."""
        return Site(cluster, self.folder, self.namespace, self.user)

    def flags(self, *, host=None, members=None, owner=""):
        flags = ["--host-kubeconfig", (host or self.host).syncer_kubeconfig]
        for member in [self.member] if members is None else members:
            flags += ["--member-kubeconfig", f"{member.name}={member.syncer_kubeconfig}"]
        return flags if owner is None else [*flags, "--owner-id", owner or self.owner]

    def command(self, name, *arguments, expect=0, env=None, stdin="", **connection):
        """Run `syncer NAME` to its end, with the connection flags."""
        __tracebackhide__ = True
        flags = self.flags(**connection)
        return self.cli(name, *flags, *arguments, expect=expect, env=env, stdin=stdin)

    def once(self, *arguments, **options):
        __tracebackhide__ = True
        return self.command("run", "--once", *arguments, **options)

    def start(self, *arguments, env=None, **connection):
        """Start `syncer run` in the background, and return once it serves metrics."""
        port = free_port()
        flags = [*self.flags(**connection), "--metrics-bind-address", f"127.0.0.1:{port}"]
        process = self.cli.spawn("run", *flags, *arguments, env=env, metrics_port=port)
        self._background.append(process)
        eventually(process.samples, what="the metrics listener")
        return process

    def config(self, *resources, name="config.yaml"):
        """Write or atomically rewrite a file for --config. A string is written as it is."""
        text = "---\n".join(r if isinstance(r, str) else yaml.safe_dump(r) for r in resources)
        draft = self.folder / f"{name}.draft"
        draft.write_text(text)
        return draft.replace(self.folder / name)

    def settle(self, process, *, host=None, members=None, **metadata):
        """Return once the syncer has dealt with everything so far, echoes included.

        It sends a ConfigMap named `sentinel` through, which the policy must select (pass
        `labels=` if need be). `writes()` leaves it out; `wait_copies` counts it. Each round ends
        with empty queues, and a second one gives the first one's echoes their turn.
        """
        for _ in range(2):
            data = {"round": unique("round")}
            (host or self.host).apply(configmap(SENTINEL, data, **metadata))
            for member in members or [self.member]:
                eventually(
                    lambda member=member: member.get("ConfigMap", SENTINEL)["data"],
                    equals=data,
                    what=f"the sentinel on {member.name}",
                )
            process.wait_idle()

    def close(self):
        """Stop the syncers that still run, which must exit cleanly; then delete what was made."""
        sites = [self.host, *self.members]
        with ExitStack() as steps:
            for site in sites:
                steps.callback(site.close)
                steps.callback(site.clean_up, self.owner, [*self.host.created, *site.created])
            for process in self._background:
                if process.returncode is None:
                    steps.callback(process.stop)


@contextmanager
def open_world(sandbox, cli):
    world = World(sandbox, cli)
    try:
        yield world
    finally:
        world.close()


@pytest.fixture
def world(sandbox, cli):
    with open_world(sandbox, cli) as world:
        yield world


@pytest.fixture(scope="module")
def module_world(sandbox, module_cli):
    """For the tests of a file that share one syncer process."""
    with open_world(sandbox, module_cli) as world:
        yield world


@pytest.fixture
def host(world):
    return world.host


@pytest.fixture
def member(world):
    return world.member


@pytest.fixture
def members(world):
    return world.members


@pytest.fixture
def namespace(world):
    return world.namespace
