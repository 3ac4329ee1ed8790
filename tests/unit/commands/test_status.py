"""What `status` makes of the controller's stored status."""

import pytest

from syncer.commands.status import Stored, from_stored


def reported(name, generation=1, **status):
    metadata = {"name": name, "generation": generation}
    return {"metadata": metadata, "status": {"observedGeneration": 1, **status}}


def test_members_beyond_a_policys_worst_come_from_their_own_status():
    shares = [{"name": "shop", "synced": 2}, {"name": "deleted", "synced": 9}]
    members = [reported(name, policies=shares) for name in ("edge", "west")]
    policy = reported("shop", members=[{"name": "edge", "synced": 1, "contested": 1}])
    rows = from_stored(Stored([policy], members, True, "system")).rows
    assert [(row.member, row.states) for row in rows] == [
        ("edge", {"Synced": 1, "Contested": 1}),
        ("west", {"Synced": 2}),
    ]


@pytest.mark.parametrize(
    ("generation", "running", "reasons"),
    [(1, True, []), (2, True, ["NotObserved"]), (1, False, ["ControllerStopped"])],
)
def test_an_old_status_is_not_ready(generation, running, reasons):
    policy = reported("shop", generation, members=[{"name": "edge", "synced": 1}])
    overview = from_stored(Stored([policy], [], running, "system"))
    assert [problem.reason for problem in overview.problems] == reasons
    assert overview.ready == (not reasons)
