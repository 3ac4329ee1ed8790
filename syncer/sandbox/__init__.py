"""Real local clusters for the demo, tests and benchmarks.

Every module here may import the `sandbox` extra. Call `require_extra` before importing one.
"""

from importlib.util import find_spec

from syncer.errors import SyncerError


def require_extra() -> None:
    if missing := [name for name in ("kubernetes", "psutil", "rattler") if not find_spec(name)]:
        raise SyncerError(
            f"Local clusters need the `sandbox` extra (missing: {', '.join(missing)}). "
            "Install it from a clone with: pip install '.[sandbox]'"
        )
