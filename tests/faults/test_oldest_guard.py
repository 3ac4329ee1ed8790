"""The tests of Deny and Rewrite once more, on the oldest Kubernetes that we support."""

import pytest

from tests.e2e.guard.conftest import denied, rewritten  # noqa: F401
from tests.e2e.guard.test_deny import *  # noqa: F403
from tests.e2e.guard.test_rewrite import *  # noqa: F403


@pytest.fixture(scope="module")
def other_cluster(module_private):
    return module_private.cluster("oldest", "1.30", controllers=True)
