"""A syncer that runs from a config file, which the test goes on editing."""

import pytest

from syncer.api import marks
from tests.support.objects import policy
from tests.support.site import SENTINEL
from tests.support.waiting import eventually


class Reloading:
    """Beside the test's resources, the file always has a policy for `settle`'s sentinel."""

    def __init__(self, world):
        self.world = world
        self.run = None
        rule = {"kinds": ["ConfigMap"], "namespaces": [world.namespace], "names": [SENTINEL]}
        self._sentinel = policy(world.namespace, name=SENTINEL, resources=[rule], priority=99)

    def start(self, *resources, **connection):
        self.run = self.world.start("--config", self.write(*resources), **connection)
        return self.run

    def write(self, *resources):
        return self.world.config(*resources, self._sentinel)

    def edit(self, *resources):
        """Returns once the syncer has read the edit."""
        before = len(self._reloads())
        self.write(f"# edit {before}\n", *resources)
        eventually(lambda: len(self._reloads()) > before, what="the reload")

    def settle(self, **options):
        self.world.settle(self.run, **options)
        self.run.wait_copies(Pending=0)

    def _reloads(self):
        return [entry for entry in self.run.logs() if "reloaded the config" in str(entry)]


@pytest.fixture
def config(world):
    return Reloading(world)


def copies(member, kind, namespace=None):
    """The names of the marked objects of a kind, but for the sentinel."""
    found = member.list(kind, namespace, labels=marks.OWNER)
    return {each["metadata"]["name"] for each in found} - {SENTINEL}


def written(member):
    return sorted((write.verb, write.name) for write in member.writes())
