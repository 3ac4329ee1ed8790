"""Typed reading of a kubeconfig's mappings and of the files that they name.

Errors name the field and never its value, since any value may be a credential.
"""

import base64
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from syncer.api.documents import MAX_BYTES, Document, read_limited
from syncer.api.objects import Obj
from syncer.errors import InputError
from syncer.kube.errors import one_line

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

    def exists(self, path: Path) -> bool:
        return os.path.exists(path)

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


@dataclass(frozen=True, repr=False)
class Fields:
    """The mapping at `path` in `document`. Its relative paths start at `folder`."""

    values: Obj
    origin: str
    folder: Path
    document: Document | None = None
    path: tuple[str | int, ...] = ()
    entry: str = ""  # Such as `user "admin"`.

    def where(self, key: str) -> str:
        line = f":{self.document.line_of((*self.path, key))}" if self.document else ""
        entry = f" {self.entry}:" if self.entry else ""
        return f"{self.origin}{line}:{entry} `{one_line(key)}`"

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.where(key)} {problem}")

    def get(self, key: str) -> Any:
        # kubectl ignores `Proxy-URL` or `token-file`, and so connects in a way nobody meant.
        if key not in self.values:
            for other in self.values:
                if _letters(str(other)) == _letters(key):
                    raise self.error(other, f"is not a kubeconfig field. Spell it `{key}`.")
        return self.values.get(key)

    def text(self, key: str) -> str:
        value = self.get(key)
        return "" if value is None else self._as_typed(value, key)

    def required(self, key: str) -> str:
        if not (value := self.text(key)):
            raise self.error(key, "is missing. Add it.")
        return value

    def flag(self, key: str) -> bool:
        value = self.get(key)
        if value is not None and not isinstance(value, bool):
            raise self.error(key, "must be true or false. Write one of them, without quotes.")
        return bool(value)

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self._as_typed(value, key, at) for at, value in enumerate(self._list(key)))

    def section(self, key: str) -> "Fields":
        return self._child(self.get(key), key)

    def sections(self, key: str) -> list["Fields"]:
        return [self._child(value, key, index) for index, value in enumerate(self._list(key))]

    def present(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if self.get(key)]

    def content(self, key: str, files: Files) -> bytes:
        """The bytes inline in `<key>-data`, else those of the file that `<key>` names."""
        if encoded := self.text(f"{key}-data"):
            try:
                return base64.b64decode("".join(encoded.split()), validate=True)
            except ValueError:
                raise self.error(
                    f"{key}-data", "is not base64. Encode the PEM text with `base64`."
                ) from None
        name = self.text(key)
        if "-----BEGIN" in name or len(name) > 1024 or name.startswith("LS0tLS1CRUdJTi"):
            raise self.error(key, f"must be a path. Put the content, as base64, in `{key}-data`.")
        return files.read(self.folder / name, key) if name else b""

    def _list(self, key: str) -> list[Any]:
        value = self.get(key)
        if value is not None and not isinstance(value, list):
            raise self.error(key, "must be a list. Start each item with a dash.")
        return value or []

    def _as_typed(self, value: Any, key: str, *index: int) -> str:
        """An unquoted `no` or `012345` is that text, not a boolean or a number."""
        if not isinstance(value, str) and self.document:
            value = self.document.text_at((*self.path, key, *index))
        if not isinstance(value, str):
            raise self.error(key, "must be text. Put its value in quotes.")
        return value

    def _child(self, value: Any, key: str, *index: int) -> "Fields":
        if value is not None and not isinstance(value, dict):
            raise self.error(key, "must hold named fields. Check its indentation.")
        return replace(self, values=value or {}, path=(*self.path, key, *index))


def _letters(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")


def decode(data: bytes) -> str:
    """A token or PEM file's text, however an editor or PowerShell saved it."""
    utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
