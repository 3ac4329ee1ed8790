"""Outlives a sandbox's owner just long enough to clean up, even after a SIGKILL.

Run as: python -m syncer.sandbox.reaper RECORDS OWNER_PID
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from syncer.sandbox.processes import Processes, alive


def reap(records: Path, owner_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(owner_pid)
        while alive(owner):
            time.sleep(0.25)
    Processes(records).stop_all()

    # Imported late: most reapers are dismissed before they get here.
    from syncer.sandbox.sandbox import Sandbox

    if sandbox := Sandbox.find(records.parent):
        sandbox.down()


if __name__ == "__main__":
    reap(Path(sys.argv[1]), int(sys.argv[2]))
