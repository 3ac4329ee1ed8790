"""Times to converge are measured and printed, never asserted: they depend on the machine's load."""

import pytest

from tests.faults.rig import open_rig

_CONVERGED = "converged"


@pytest.fixture
def recovers(request):
    """Call it with the rig as a fault ends: it checks every promise, and notes how long it took."""

    def recovers(rig, after=""):
        name = f"{request.node.name.removeprefix('test_')} {after}".strip()
        request.node.user_properties.append((_CONVERGED, (rig.oracle.check(), name)))

    return recovers


@pytest.fixture(scope="module")
def running_rig(module_world):
    with open_rig(module_world, members=module_world.members) as rig:
        rig.add_bystanders()
        rig.start("--watch-timeout", "5")
        yield rig


@pytest.fixture
def rig(running_rig, module_cli):
    """The file's one syncer, settled, with two members. `module_cli` shows its log on failure."""
    running_rig.prepare()
    return running_rig


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    times = [value for each in reports for key, value in each.user_properties if key == _CONVERGED]
    if times:
        terminalreporter.section("seconds to converge after each fault")
        for seconds, name in sorted(times, reverse=True):
            terminalreporter.line(f"{seconds:5.1f}  {name}")
