"""A file's bytes and its text: policies, kubeconfigs, tokens and certificates alike."""

import functools
import io
import json
import stat
from pathlib import Path

from syncer.errors import InputError

MAX_BYTES = 16 * 2**20


class DocumentError(InputError):
    """A file cannot be read. `line` is 0 when the cause is the file as a whole."""

    def __init__(self, origin: str, line: int, cause: str) -> None:
        super().__init__(f"{origin}:{line}: {cause}" if line else f"{origin}: {cause}")
        self.line = line
        self.cause = cause


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and with any line ends."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def read_bytes(path: Path) -> bytes:
    """A file's content, cut one byte past the limit so that a huge one is never held."""
    try:
        return read_limited(path)
    except OSError as error:
        raise DocumentError(str(path), 0, f"cannot be read: {error.strerror}") from None


def read_limited(path: Path) -> bytes:
    """`read_bytes`, raising OSError. A pipe, as in `<(command)`, gives every reader the same."""
    found = path.stat()
    return (_read if stat.S_ISREG(found.st_mode) else _read_once)(path.absolute(), found.st_ino)


def _read(path: Path, inode: int) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


# Kept by path and inode for the life of the process, which cannot read a pipe a second time.
_read_once = functools.cache(_read)
