"""One syncer for a whole file, in which each test has a policy and a namespace of its own."""

import pytest

from tests.support.objects import configmap, policy, unique
from tests.support.site import Site
from tests.support.waiting import eventually


class Stage:
    def __init__(self, world):
        self.world = world
        self.policies = {"sentinel": policy(world.namespace, name="sentinel")}
        self.config = self.save()
        self.run = world.start("--config", self.config)

    def save(self):
        return self.world.config(*self.policies.values())

    def settle(self):
        self.world.settle(self.run)


class Scene:
    """`name` is both the namespace's and the policy's."""

    def __init__(self, stage):
        world = stage.world
        self.stage = stage
        self.name = unique("scene")
        self.host, self.member = (
            Site(site.cluster, world.folder, self.name, world.user)
            for site in (world.host, world.member)
        )
        self.host.created, self.member.created = world.host.created, world.member.created
        self.host.ensure_namespace()

    def select(self, *kinds, **spec):
        """Add the policy, or replace it."""
        kinds = kinds or ["ConfigMap"]
        self.stage.policies[self.name] = policy(self.name, kinds, self.name, **spec)
        self.stage.save()

    def fill(self, count, prefix="cm", **metadata):
        names = {f"{prefix}-{number}" for number in range(count)}
        for name in names:
            self.host.create(configmap(name, **metadata))
        return names

    def wait(self, **states):
        """Until the policy's copies are in these states, and in no other."""
        __tracebackhide__ = True
        states = {"Synced": 0, "Held": 0, "Pending": 0, "Failed": 0} | states
        self.stage.run.wait_copies(policy=self.name, **states)

    def wait_gone(self, kind, name):
        __tracebackhide__ = True
        eventually(lambda: self.member.find(kind, name), equals=None, what=f"{name} to go")

    def copies(self, kind="ConfigMap"):
        copies = self.member.list(kind, labels="clustersyncer.io/owner")
        return {copy["metadata"]["name"] for copy in copies}

    def deletes(self):
        return self.member.writes(verb="delete", namespace=self.name)

    def warning(self, reason):
        """Only the first few of a kind and reason are logged, so one test in a file may ask."""
        return self.stage.run.wait_log(policy=self.name, reason=reason)


@pytest.fixture(scope="module")
def stage(module_world):
    return Stage(module_world)


@pytest.fixture
def scene(stage):
    scene = Scene(stage)
    yield scene
    stage.policies.pop(scene.name, None)
    scene.host.close()
    scene.member.close()
