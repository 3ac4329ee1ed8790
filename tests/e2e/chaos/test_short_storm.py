"""A short, seeded stretch of what `make chaos` does."""

import random

from tests.faults.rig import open_rig
from tests.faults.storm import Storm
from tests.faults.workload import BUILDERS

SEED = 7


def test_the_promises_hold_through_random_changes_and_faults(world):
    with open_rig(world, members=world.members, kinds=list(BUILDERS)) as rig:
        storm = Storm([rig], [36], random.Random(SEED), servers=False)
        storm.check()
        for _ in range(10):
            storm.blow(changes=20)
        storm.check()
    assert storm.changes >= 150
    assert storm.faults.total() >= 5
