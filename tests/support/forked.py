"""Commands that run to their end, forked from a process that has done the heavy imports.

Those imports are most of a short command's CPU. Each command still has a process, an environment
and an exit code of its own, and imports its own modules. `spawn` starts a fresh interpreter.
"""

import multiprocessing
import os
import subprocess
import sys

from tests.support.commands import Cli
from tests.support.objects import unique
from tests.support.process import Process, clean_environment

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "syncer.controller.preview", "rich.console", "uvloop"])


def _run(arguments, streams, environment, folder):
    for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
        with path.open(mode) as file:
            os.dup2(file.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv, sys.stdin = ["syncer", *arguments], os.fdopen(0, closefd=False)

    from syncer.cli.main import main

    main()


class _Child:
    """As much of Popen as a command that is only waited for needs."""

    def __init__(self, *arguments):
        self._process = _FORKS.Process(target=_run, args=arguments)
        self._process.start()
        self.kill = self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("syncer", timeout)
        return self.poll()


class _Forked(Process):
    def __init__(self, arguments, folder, *, env=None, stdin=""):
        self.argv = [sys.executable, "-m", "syncer", *map(str, arguments)]
        name = unique("syncer")
        streams = [folder / f"{name}.{stream}" for stream in ("in", "out", "err")]
        for path, content in zip(streams, (stdin, "", ""), strict=True):
            path.write_text(content)
        self._in, self._out, self._err = streams
        environment = clean_environment(folder) | {k: str(v) for k, v in (env or {}).items()}
        self.popen = _Child(self.argv[3:], streams, environment, folder)


class ForkingCli(Cli):
    """Stands in for `cli`, which still ends the processes."""

    def __init__(self, cli):
        vars(self).update(vars(cli))

    def __call__(self, *arguments, expect=0, **options):
        __tracebackhide__ = True
        self.processes.append(process := _Forked(arguments, self.folder, **options))
        return process.wait(expect)
