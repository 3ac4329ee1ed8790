"""One benchmark's clusters, and the syncer processes that it measures."""

import asyncio
import socket
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil
import yaml

from syncer.sandbox.cluster import ClusterSpec
from syncer.sandbox.sandbox import Sandbox
from syncer.sandbox.serving import free_port
from tests.bench.bare import Bare, configmaps, encoded
from tests.support import distance
from tests.support.objects import configmap
from tests.support.process import Process

USER = "syncer"
PATIENCE = 600


def sources(count, prefix="item"):
    """ConfigMaps with 1 KiB of data."""
    return [configmap(f"{prefix}-{n}", {"blob": f"{n:08}" * 128}) for n in range(count)]


async def until(condition, pause=0.05):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(pause)


async def last_of(moments):
    async with asyncio.timeout(PATIENCE):
        return max(await asyncio.gather(*moments))


class Lab(AsyncExitStack):
    def __init__(self, folder, rounds):
        super().__init__()
        self.folder = folder
        self.rounds = range(rounds)

    def start(self, members=2, *, controllers=False):
        specs = [ClusterSpec(f"member-{n}", controllers=controllers) for n in range(members)]
        self.sandbox = self.enter_context(
            Sandbox.up(self.folder / "clusters", [ClusterSpec("host"), *specs])
        )
        self.host, *self.members = (self.client(each) for each in self.sandbox.clusters)

    def client(self, cluster, url=None):
        self.push_async_callback((client := Bare(cluster, url)).close)
        return client

    async def delayed(self, member, round_trip):
        """The same member, behind a relay."""
        port, script = free_port(), Path(distance.__file__)
        command = [sys.executable, script, port, member.cluster.port, round_trip / 2]
        self.sandbox.processes.start(f"relay-{port}", command)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        await until(listens)
        return self.client(member.cluster, f"https://127.0.0.1:{port}")

    async def fill(self, namespace, objects, path=configmaps):
        await self.host.make_namespace(namespace)
        await self.host.post_all(path(namespace), encoded(objects))

    async def empty(self, members=None):
        """Every round starts with the same members: new, and warmed up alike."""

        async def renew(member):
            await asyncio.to_thread(member.cluster.wipe)
            await member.post_all(configmaps("default"), encoded(sources(100)))

        await asyncio.gather(*map(renew, members or self.members))

    @asynccontextmanager
    async def watching(self, path, members=None):
        async with AsyncExitStack() as stack:
            yield [
                await stack.enter_async_context(m.watching(path)) for m in members or self.members
            ]

    def config(self, *resources):
        (path := self.folder / "config.yaml").write_text(yaml.safe_dump_all(resources))
        return path

    @asynccontextmanager
    async def syncer(self, *flags, members=None):
        connection = ["--host-kubeconfig", self._kubeconfig(self.host)]
        for member in members or self.members:
            connection += ["--member-kubeconfig", self._kubeconfig(member)]
        run = Run(["run", *connection, *flags], self.folder)
        try:
            yield run
        finally:
            await asyncio.to_thread(run.stop)

    def _kubeconfig(self, client):
        path = client.cluster.write_kubeconfig(self.folder / f"{client.cluster.name}.yaml", USER)
        path.write_text(path.read_text().replace(client.cluster.url, client.url))
        return path


class Run(Process):
    def __init__(self, arguments, folder):
        port = free_port()
        self.started = time.perf_counter()
        listen = ["--metrics-bind-address", f"127.0.0.1:{port}"]
        super().__init__([*arguments, *listen], folder, metrics_port=port)
        self._process = psutil.Process(self.popen.pid)

    @property
    def cpu(self):
        """Seconds. Linux counts nanoseconds here; the portable figure moves in steps of 10 ms."""
        if sys.platform == "linux":
            threads = Path(f"/proc/{self.popen.pid}/task").glob("*/schedstat")
            return sum(int(each.read_text().split()[0]) for each in threads) / 1e9
        return sum(self._process.cpu_times()[:2])

    @property
    def age(self):
        return time.perf_counter() - self.started

    @property
    def memory(self):
        return self._process.memory_info().rss

    async def synced(self, copies):
        await asyncio.sleep(0.3)

        def reached():
            try:
                return self.metric("syncer_copies", state="Synced") == copies
            except AssertionError:
                return False

        await until(reached, pause=0.25)
