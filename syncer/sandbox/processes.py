"""Background processes recorded in a folder, so that any later process can control them.

A record holds a pid and its whole command line, which names the sandbox's folder. A pid that
now runs anything else is not ours and is never signalled.
"""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from syncer.errors import SyncerError

REAPER = "reaper"

# The child runs only once it is on record. If we die first, it reads end-of-file and exits.
_GATE = ("/bin/sh", "-c", 'read go && exec "$@" </dev/null', "sh")


@dataclass(frozen=True)
class Processes:
    folder: Path

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def start(self, name: str, command: Sequence[object], env: Mapping[str, str] = {}) -> None:
        """Start it in a session of its own, out of reach of the terminal's signals."""
        argv = [str(word) for word in command]
        self.folder.mkdir(exist_ok=True)
        gate, opener = os.pipe()
        with open(gate, "rb"), open(opener, "wb", 0) as go, self.log(name).open("wb") as log:
            child = subprocess.Popen(
                [*_GATE, *argv],
                stdin=gate,
                stdout=log,
                stderr=log,
                env={**os.environ, **env},
                start_new_session=True,
            )
            # So that it leaves no zombie, whichever process stops it.
            threading.Thread(target=child.wait, daemon=True).start()
            self.record(name, child.pid, argv)
            go.write(b"\n")

    def record(self, name: str, pid: int, argv: Sequence[str]) -> None:
        draft = self.folder / f"{name}.draft"
        # Without the program's own path, which launchers such as macOS's Python rewrite.
        draft.write_text(json.dumps({"pid": pid, "arguments": argv[1:]}))
        draft.replace(self.folder / f"{name}.pid")

    def find(self, name: str) -> psutil.Process | None:
        with suppress(FileNotFoundError, psutil.Error):
            record = json.loads((self.folder / f"{name}.pid").read_text())
            process = psutil.Process(record["pid"])
            if _command_line(process)[-len(record["arguments"]) :] == record["arguments"]:
                return process
        return None

    def running(self) -> list[str]:
        return [path.stem for path in sorted(self.folder.glob("*.pid")) if self.find(path.stem)]

    def signal(self, name: str, number: int) -> None:
        if not (process := self.find(name)):
            raise SyncerError(f"{name} is not running. See {self.log(name)}.")
        process.send_signal(number)

    def stop(self, *names: str) -> None:
        """Kill and wait: the data is disposable, and a polite API server lingers for a minute."""
        found = [process for name in names if (process := self.find(name))]
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in found:
            while not _released(process):
                time.sleep(0.01)

    def stop_all(self) -> None:
        """The reaper goes last, to finish the job if we are killed halfway."""
        self.stop(*(name for name in self.running() if name != REAPER))
        if (reaper := self.find(REAPER)) and reaper.pid != os.getpid():
            self.stop(REAPER)

    def tie_to(self, owner: int) -> None:
        """Once the process `owner` ends, however it ends, stop everything recorded here."""
        command = [sys.executable, "-m", "syncer.sandbox.reaper", self.folder, owner]
        package_root = str(Path(__file__).parents[2])
        self.start(REAPER, command, {"PYTHONPATH": package_root})


def _command_line(process: psutil.Process) -> list[str]:
    # It reads as empty for an instant during exec.
    for _ in range(100):
        if words := process.cmdline():
            return words
        time.sleep(0.01)
    return []


def alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _released(process: psutil.Process) -> bool:
    """A process shows as a zombie while its other threads still hold its ports and files."""
    try:
        return not process.is_running() or (not alive(process) and process.num_threads() <= 1)
    except psutil.Error:
        return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a folder, or a file that is created if need be, until the holder leaves or dies."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
