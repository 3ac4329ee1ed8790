"""Running the `syncer` command. No process outlives its test, and a failure shows their output."""

import os
from contextlib import contextmanager, suppress

import psutil
import pytest

from syncer.sandbox.processes import Processes
from tests.support.process import Process


class Cli:
    """Runs `syncer` with exactly the given arguments. It needs no cluster."""

    def __init__(self, folder, records):
        self.folder = folder
        self.processes = []
        self._records = records

    def __call__(self, *arguments, expect=0, **options):
        """Run to the end, and check the exit code. Options: `env`, `stdin`."""
        __tracebackhide__ = True
        return self.spawn(*arguments, **options).wait(expect)

    def spawn(self, *arguments, **options):
        # A changed copy of the package, and the sandbox's own processes, need a new interpreter.
        fork = "PYTHONPATH" not in (options.get("env") or {}) and not {"demo", "sandbox"} & {
            *arguments
        }
        self.processes.append(process := Process(arguments, self.folder, fork=fork, **options))
        with suppress(psutil.Error):
            argv = psutil.Process(process.popen.pid).cmdline() if fork else process.argv
            self._records.record(process.name, process.popen.pid, argv)
        return process

    def report(self):
        return "\n\n".join(process.report() for process in self.processes[-4:])


@contextmanager
def open_cli(folder, records):
    cli = Cli(folder, records)
    try:
        yield cli
    finally:
        for process in cli.processes:
            process.kill()


@pytest.fixture(scope="session")
def process_records(tmp_path_factory):
    """Whatever is recorded here is stopped even if pytest itself is killed."""
    records = Processes(tmp_path_factory.mktemp("processes"))
    records.tie_to(os.getpid())
    yield records
    records.stop_all()


@pytest.fixture
def cli(tmp_path, process_records):
    with open_cli(tmp_path, process_records) as cli:
        yield cli


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory, process_records):
    with open_cli(tmp_path_factory.mktemp("module"), process_records) as cli:
        yield cli


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for fixture in (getattr(item, "funcargs", None) or {}).values():
            if isinstance(fixture, Cli):
                report.sections.append(("syncer output", fixture.report()))
    return report
