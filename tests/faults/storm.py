"""Random faults, each with a stretch of random changes going on under it."""

import signal
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

from tests.faults import network
from tests.faults.workload import Workload

FLAGS = ("--watch-timeout", "15", "--delete-limit", "1000000")
CHANGES_A_SECOND = 25

NETWORK_FAULTS = {
    "down": network.down,
    "frozen": network.frozen,
    "slow": partial(network.slow, 0.3),
    "lost responses": network.lost_responses,
    "cut watches": network.cut_watches,
    "stalled watch": network.stalled_watch,
    "lagging watches": partial(network.lagging_watches, 0.3),
    "expired watches": partial(network.expired_watches, 4),
    "429": partial(network.refusals, 429, retry_after=1),
    "500 on writes": partial(network.refusals, 500, network.writes),
    "503": partial(network.refusals, 503),
    "HTML 404": partial(network.html_pages, 404),
    "HTML 502": partial(network.html_pages, 502),
}
_ONLY_FOR_MEMBERS = ("lost responses", "500 on writes")


class Storm:
    """Only the last rig's syncer is ever killed. `servers` lets it stop API servers too."""

    def __init__(self, rigs, sizes, random, *, servers):
        self.faults = Counter()
        self._rigs, self._sizes, self._random = rigs, sizes, random
        self._workloads = [Workload(r, random, size) for r, size in zip(rigs, sizes, strict=True)]
        self._choices = {self._on_the_network: 40, self._kill: 4, self._suspend: 2}
        if servers:
            self._choices |= {self._freeze_server: 3, self._restart_server: 1}
        for rig in rigs:
            rig.add_bystanders()
            rig.start(*FLAGS)

    @property
    def changes(self):
        return sum(workload.changes for workload in self._workloads)

    def blow(self, changes):
        """One fault, with this many tries at a change. It yields the index of a dead cluster."""
        fault = self._random.choices(list(self._choices), list(self._choices.values()))[0]
        with fault() as unreachable:
            started = time.monotonic()
            for number in range(changes):
                index = self._random.choices(range(len(self._rigs)), self._sizes)[0]
                sites = self._sites(self._rigs[index])
                self._workloads[index].change(None if unreachable is None else sites[unreachable])
                time.sleep(max(0, started + number / CHANGES_A_SECOND - time.monotonic()))

    def check(self):
        """Returns the seconds until every rig's members were equal to its host."""
        started = time.monotonic()
        for rig in self._rigs:
            rig.oracle.await_equality()
        seconds = time.monotonic() - started
        for rig, workload in zip(self._rigs, self._workloads, strict=True):
            rig.oracle.check()
            workload.allow_deletes()
        return seconds

    @staticmethod
    def _sites(rig):
        return [rig.host, *rig.members]

    @contextmanager
    def _on_the_network(self):
        rig = self._random.choices(self._rigs, self._sizes)[0]
        name = self._random.choice(list(NETWORK_FAULTS))
        site = self._random.choice(rig.members if name in _ONLY_FOR_MEMBERS else self._sites(rig))
        with rig.during(site, NETWORK_FAULTS[name]()) as fault:
            yield None
        # One that met no request does not count.
        self.faults[name] += fault.hits > 0

    @contextmanager
    def _kill(self):
        self._rigs[-1].run.kill()
        yield None
        self._rigs[-1].start(*FLAGS)
        self.faults["syncer killed"] += 1

    @contextmanager
    def _suspend(self):
        run = self._random.choice(self._rigs).run
        run.signal(signal.SIGSTOP)
        yield None
        run.signal(signal.SIGCONT)
        self.faults["syncer frozen"] += 1

    @contextmanager
    def _freeze_server(self):
        index, cluster = self._pick_server()
        cluster.pause()
        yield index
        cluster.resume()
        self.faults["API server frozen"] += 1

    @contextmanager
    def _restart_server(self):
        index, cluster = self._pick_server()
        cluster.stop()
        yield index
        cluster.start()
        self.faults["API server restarted"] += 1

    def _pick_server(self):
        index, site = self._random.choice(list(enumerate(self._sites(self._rigs[0]))))
        return index, site.cluster
