"""The files that credentials come from, which may be rewritten at any time."""

import os
from pathlib import Path

from syncer.api.load.text import MAX_BYTES, read_limited
from syncer.errors import InputError

Stamp = tuple[int, int, int, int] | None


class Files:
    """Reads files, and can tell whether any of them has changed since."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}

    def read(self, path: Path, what: str) -> bytes:
        if os.path.isfile(path) or not os.path.exists(path):  # A pipe never changes.
            self._stamps[path] = _stamp(path)
        try:
            data = read_limited(path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "not a valid path"
            raise InputError(
                f"cannot read {what} {path}: {cause}. Check the path and its permissions."
            ) from None
        if len(data) > MAX_BYTES:
            raise InputError(f"{what} {path} is over {MAX_BYTES >> 20} MiB. Check the path.")
        return data

    def changed(self) -> bool:
        """True once for each change."""
        before, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
        return before != self._stamps


def _stamp(path: Path) -> Stamp:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
