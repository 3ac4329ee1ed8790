"""Every module in tests/support is a pytest plugin: a fixture defined there needs no wiring."""

import pkgutil
import signal
from pathlib import Path

import pytest

# Up front, because these modules import each other before pytest gets to them.
pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "support")], "tests.support.")
]


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, which our processes would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
