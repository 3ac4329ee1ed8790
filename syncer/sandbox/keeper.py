"""Outlives a sandbox's owner just long enough to clean up, even after a SIGKILL.

Run as: python -m syncer.sandbox.keeper RECORDS OWNER_PID [FOLDER_TO_REMOVE]
"""

import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from syncer.sandbox.processes import Processes, alive


def keep(records: str, owner_pid: str, remove: str | None = None) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(int(owner_pid))
        while alive(owner):
            time.sleep(0.25)
    Processes(Path(records)).stop_all()
    if remove:
        shutil.rmtree(remove, ignore_errors=True)


if __name__ == "__main__":
    keep(*sys.argv[1:])
