"""A `syncer` process, seen from outside: exit code, output, logs and metrics."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from syncer.sandbox.binaries import cache_folder
from tests.support.forked import Forked
from tests.support.objects import unique
from tests.support.waiting import TIMEOUT, eventually

ROOT = Path(__file__).parents[2]


def clean_environment(home):
    """No setting or kubeconfig of whoever runs the tests may reach the process."""
    theirs = ("SYNCER_", "KUBECONFIG", "KUBERNETES_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    cache = str(cache_folder().parent)
    return kept | {"PYTHONPATH": str(ROOT), "HOME": str(home), "XDG_CACHE_HOME": cache}


class Process:
    def __init__(self, arguments, folder, *, env=None, stdin="", metrics_port=None, fork=False):
        self.name = unique("syncer")
        self.argv = [sys.executable, "-m", "syncer", *map(str, arguments)]
        self.metrics_port = metrics_port
        self._in, self._out, self._err = (folder / f"{self.name}.{s}" for s in ("in", "out", "err"))
        self._in.write_text(stdin)
        environment = clean_environment(folder) | {k: str(v) for k, v in (env or {}).items()}
        if fork:
            self._out.touch()
            self._err.touch()
            streams = self._in, self._out, self._err
            self.popen = Forked(self.argv[3:], streams, environment, folder)
            return
        with self._in.open() as given, self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(
                self.argv, stdin=given, stdout=out, stderr=err, env=environment, cwd=folder
            )

    @property
    def returncode(self):
        return self.popen.poll()

    @property
    def stdout(self):
        return self._out.read_text(errors="replace")

    @property
    def stderr(self):
        return self._err.read_text(errors="replace")

    @property
    def output(self):
        return self.stdout + self.stderr

    def logs(self, **fields):
        """The JSON lines on stderr that have these values, such as `level="warning"`."""
        found = []
        for line in self.stderr.split("\n"):
            with suppress(ValueError):
                entry = json.loads(line)
                if isinstance(entry, dict) and all(entry.get(k) == v for k, v in fields.items()):
                    found.append(entry)
        return found

    def wait_log(self, text="", **fields):
        """The first log line that contains `text` and has these values."""
        __tracebackhide__ = True

        def first_match():
            exited = self.returncode is not None
            found = [entry for entry in self.logs(**fields) if text in str(entry)]
            if exited and not found:
                self._require_running()
            return found

        return eventually(first_match, what=f"a log line with {text!r} {fields}")[0]

    def samples(self):
        self._require_running()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self.metrics_port}/metrics", timeout=30) as page:
                families = text_string_to_metric_families(page.read().decode())
        except OSError as error:
            raise AssertionError(f"no metrics: {error}") from None
        return [sample for family in families for sample in family.samples]

    def metric(self, name, /, **labels):
        """The sum of the series with these labels; 0 if there is none."""
        return _total(self.samples(), name, labels)

    def wait_copies(self, *, member=None, policy=None, **states):
        """Wait for counts by state, such as `Synced=4`, summed over members unless one is named."""
        __tracebackhide__ = True
        labels = {name: value for name, value in (("member", member), ("policy", policy)) if value}

        def reached():
            copies = [sample for sample in self.samples() if sample.name == "syncer_copies"]
            counts = {
                state: _total(copies, "syncer_copies", labels | {"state": state})
                for state in {*states, *(sample.labels["state"] for sample in copies)}
            }
            assert states.items() <= counts.items(), counts
            return True

        eventually(reached, what=f"copies {states} {labels or ''}")

    def wait_idle(self):
        eventually(lambda: self.metric("workqueue_depth"), equals=0)

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, expect=0, timeout=2 * TIMEOUT):
        """Wait for the exit, and check its code (None takes any) and that nothing crashed."""
        __tracebackhide__ = True
        code = self.popen.wait(timeout)
        assert expect in (None, code), f"exit code {code}, not {expect}:\n{self.output[-3000:]}"
        assert "Traceback (most recent call last)" not in self.output, self.output[-3000:]
        return self

    def stop(self):
        """SIGTERM, which must end in exit code 0."""
        __tracebackhide__ = True
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        return self.wait()

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def report(self):
        lines = self.output.splitlines()
        head = f"$ syncer {' '.join(self.argv[3:])}  [exit code: {self.returncode}]"
        return "\n".join([head, *(line[:1000] for line in lines[-60:])])

    def _require_running(self):
        # Not an AssertionError, which `eventually` would go on retrying.
        if self.returncode is not None:
            raise RuntimeError(f"syncer exited with {self.returncode}:\n{self.output[-3000:]}")


def _total(samples, name, labels):
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
