import pytest

from tests.support.forked import ForkingCli


@pytest.fixture
def cli(cli):
    return ForkingCli(cli)


@pytest.fixture(scope="module")
def module_cli(module_cli):
    return ForkingCli(module_cli)
