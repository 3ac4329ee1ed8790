"""Every module in tests/support is a pytest plugin: a fixture defined there needs no wiring."""

import pkgutil
from pathlib import Path

import pytest

# Up front, because these modules import each other before pytest gets to them.
pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "support")], "tests.support.")
]
