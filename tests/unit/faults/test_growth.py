import pytest

from tests.faults.growth import problems

STEADY = {"MiB": 70, "tasks": 60, "sockets": 20}


def test_peaks_are_not_growth():
    peak = {name: 3 * value for name, value in STEADY.items()}
    assert problems([STEADY, peak] * 6) == []


@pytest.mark.parametrize("name", STEADY)
def test_a_rising_floor_is_growth(name):
    [problem] = problems([STEADY | {name: STEADY[name] + 3 * step} for step in range(12)])
    assert problem.startswith(f"{name} grew")


def test_what_cannot_be_measured_does_not_pass_for_flat():
    assert problems([STEADY | {"sockets": 0}] * 12) == ["sockets could not be measured"]
