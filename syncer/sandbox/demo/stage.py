"""The demo's clusters and its syncer process, and the checks behind each line that it prints."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console

from syncer.errors import SyncerError
from syncer.sandbox.binaries import kubernetes
from syncer.sandbox.sandbox import Sandbox, host_and_members
from syncer.sandbox.user import RequestError, SandboxUser

NAMESPACE = "shop"
SYNCER = "syncer"
PATIENCE_SECONDS = 60
# Long enough for a loop of echoes to show, at a few milliseconds a turn.
QUIET_SECONDS = 0.5


class Stage:
    def __init__(self, sandbox: Sandbox, console: Console) -> None:
        self.console = console
        self.host, *self.members = (SandboxUser(c, namespace=NAMESPACE) for c in sandbox.clusters)
        self._sandbox = sandbox
        self._logs = [cluster.audit_log() for cluster in sandbox.clusters]
        self._counted = [0] * len(self._logs)

    def start_syncer(self, *flags: str) -> None:
        folder, connection = self._sandbox.folder, []
        for cluster in self._sandbox.clusters:
            path = cluster.write_kubeconfig(folder / f"{SYNCER}-{cluster.name}.yaml", SYNCER)
            role = "host" if cluster.name == self.host.cluster.name else "member"
            connection.append(f"--{role}-kubeconfig={path}")
        command = [sys.executable, "-m", "syncer", "run", "-n", NAMESPACE, *connection, *flags]
        self._sandbox.processes.start(SYNCER, command)

    def stop_syncer(self) -> None:
        self._sandbox.processes.stop(SYNCER)

    def run_once(self, *flags: str) -> None:
        self.start_syncer("--once", *flags)
        self.wait("syncer to finish", lambda: not self._sandbox.processes.find(SYNCER))
        self.check("SYNCED" in self._output(), "the run did not end with its summary")

    def wait(self, what: str, happened: Callable[[], object]) -> float:
        """The seconds until it happened."""
        started = time.monotonic()
        while time.monotonic() - started < PATIENCE_SECONDS:
            with suppress(RequestError):
                if happened():
                    return time.monotonic() - started
            time.sleep(0.001)
        raise self._failure(f"gave up waiting for {what}")

    def writes(self) -> list[int]:
        """What each member has accepted from syncer since we last asked, once all is quiet."""
        time.sleep(QUIET_SECONDS)
        totals = [sum(w.code < 300 for w in log.writes(user=SYNCER)) for log in self._logs]
        host, *members = (now - before for now, before in zip(totals, self._counted, strict=True))
        self._counted = totals
        self.check(host == 0, "syncer wrote to the host")
        return members

    def last_repair(self) -> str:
        """Where and by whom, as syncer logged it."""
        lines = [line for line in self._output().splitlines() if '"drift"' in line]
        self.check(bool(lines), "syncer logged no drift")
        entry = json.loads(lines[-1])
        return f"{', '.join(entry['paths'])} by {entry['by']}" if "paths" in entry else "deleted"

    def check(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise self._failure(otherwise)

    def _output(self) -> str:
        return self._sandbox.processes.log(SYNCER).read_text()

    def _failure(self, what: str) -> SyncerError:
        last = "\n".join(self._output().splitlines()[-10:])
        return SyncerError(f"The demo failed: {what}. The end of syncer's log:\n{last}")


@contextmanager
def staged() -> Iterator[Stage]:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    kubernetes()  # Fetched first, so that its progress bar has the terminal to itself.
    console.print("Starting a host and two members: real API servers and their controllers...")
    with (
        tempfile.TemporaryDirectory(prefix="syncer-demo-") as folder,
        Sandbox.up(Path(folder), host_and_members(2, controllers=True)) as sandbox,
    ):
        yield Stage(sandbox, console)
