"""Every module in tests/support is a pytest plugin: a fixture defined there needs no wiring."""

import pkgutil

from tests import support

pytest_plugins = [
    module.name for module in pkgutil.iter_modules(support.__path__, "tests.support.")
]
