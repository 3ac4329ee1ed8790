"""The one reader of YAML and JSON text, for policies and kubeconfigs alike.

Events become a tree that remembers lines and spellings. An alias shares its anchor's node and is
only counted, so a file that would expand without bound is refused before anything is expanded.
No message quotes the text, which may be a credential.
"""

import base64
import functools
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from syncer.api.scalars import doubt, resolve
from syncer.api.text import JSON_LITERAL, MAX_DEPTH, TOO_DEEP, LineError, decode, events
from syncer.errors import InputError

MAX_BYTES = 16 * 2**20
MAX_VALUES = 500_000

FieldPath = Sequence[str | int]
_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {f"{_TAG}{name}" for name in ("bool", "int", "float", "null")} | {JSON_LITERAL}


class DocumentError(InputError):
    """A file cannot be read. `line` is 0 when the cause is the file as a whole."""

    def __init__(self, origin: str, line: int, cause: str) -> None:
        super().__init__(f"{origin}:{line}: {cause}" if line else f"{origin}: {cause}")
        self.line = line
        self.cause = cause


@dataclass(slots=True)
class _Node:
    line: int
    content: Any
    """A scalar, a list of nodes, or a dict of nodes."""
    text: str | None = None
    unquoted: bool = False
    key_lines: dict[str, int] | None = None
    # Totals with aliases expanded.
    values: int = 1
    characters: int = 0
    height: int = 0

    def children(self) -> Iterator[tuple[str | int, "_Node"]]:
        if isinstance(self.content, dict):
            yield from self.content.items()
        elif isinstance(self.content, list):
            yield from enumerate(self.content)

    def child(self, step: Any) -> "_Node | None":
        if isinstance(self.content, list) and step in range(len(self.content)):
            return self.content[step]  # type: ignore[no-any-return]
        return self.content.get(step) if isinstance(self.content, dict) else None

    def plain(self) -> Any:
        if isinstance(self.content, dict):
            return {key: child.plain() for key, child in self.content.items()}
        if isinstance(self.content, list):
            return [child.plain() for child in self.content]
        return self.content


@dataclass(frozen=True)
class Document:
    """`value` is plain data as kubectl reads it, except that keys are always the text as typed."""

    value: Any = field(repr=False)
    _root: _Node = field(repr=False)

    def line_of(self, path: FieldPath) -> int:
        """The line of a field, or of its nearest parent that exists."""
        node, line = self._root, self._root.line
        for step in path:
            if (child := node.child(step)) is None:
                break
            node, line = child, node.key_lines[str(step)] if node.key_lines else child.line
        return line

    def text_at(self, path: FieldPath) -> str | None:
        """A scalar as it was typed: "1.10" where `value` has 1.1."""
        node = self._find(path)
        return node.text if node else None

    def doubts(self, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
        """The unquoted scalars at or under `path` that may not mean what they seem to, and why."""
        if (node := self._find(path)) is None:
            return
        if node.unquoted and (reason := doubt(node.text or "")):
            yield path, reason
        for step, _ in node.children():
            yield from self.doubts((*path, step))

    def _find(self, path: FieldPath) -> _Node | None:
        node: _Node | None = self._root
        for step in path:
            node = node.child(step) if node else None
        return node


def read_bytes(path: Path) -> bytes:
    """A file's content, cut one byte past the limit so that a huge one is never held."""
    try:
        return read_limited(path)
    except OSError as error:
        raise DocumentError(str(path), 0, f"cannot be read: {error.strerror}") from None


def read_limited(path: Path) -> bytes:
    """`read_bytes`, raising OSError. A pipe, as in `<(command)`, gives every reader the same."""
    found = path.stat()
    return _read(path) if stat.S_ISREG(found.st_mode) else _drained(path.absolute(), found.st_ino)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


@functools.cache
def _drained(path: Path, inode: int) -> bytes:
    """Kept for the life of the process, which cannot read a pipe a second time."""
    return _read(path)


def read_file(path: Path) -> list[Document]:
    return read_documents(read_bytes(path), str(path))


def read_documents(data: bytes, origin: str) -> list[Document]:
    """The documents that are not empty, in order."""
    if len(data) > MAX_BYTES:
        raise DocumentError(origin, 0, f"is over the limit of {MAX_BYTES >> 20} MiB; split it")
    try:
        roots = _Composer(events(decode(data))).roots()
    except LineError as error:
        raise DocumentError(origin, error.line, str(error)) from None
    return [Document(root.plain(), root) for root in roots if root.content is not None]


class _Composer:
    def __init__(self, stream: Iterator[tuple[int, yaml.Event]]) -> None:
        self._stream = stream
        self._anchors: dict[str | None, _Node] = {}
        self._values = 0
        self._characters = 0

    def roots(self) -> list[_Node]:
        return list(self._siblings(depth=0))

    def _siblings(self, depth: int) -> Iterator[_Node]:
        for line, event in self._stream:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.NodeEvent):
                yield self._node(line, event, depth)

    def _node(self, line: int, event: yaml.NodeEvent, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            if (node := self._anchors.get(event.anchor)) is None:
                raise LineError(
                    line, "an alias has no anchor before it; if it is text, put quotes around it"
                )
            self._count(node, line, depth)
            return node
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(line, event)
            self._count(node, line, depth)
        else:
            node = self._collection(line, event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, line: int, event: yaml.NodeEvent, depth: int) -> _Node:
        if getattr(event, "tag", None) not in (None, f"{_TAG}map", f"{_TAG}seq"):
            raise _unknown_tag(line)
        node = _Node(line, None, height=1)
        self._count(node, line, depth)
        node.content = children = list(self._siblings(depth + 1))
        for child in children:
            node.values += child.values
            node.characters += child.characters
            node.height = max(node.height, child.height + 1)
        if isinstance(event, yaml.MappingStartEvent):
            node.content, node.key_lines = _mapping(children)
        return node

    def _count(self, node: _Node, line: int, depth: int) -> None:
        self._values += node.values
        self._characters += node.characters
        if depth + node.height > MAX_DEPTH:
            raise LineError(line, TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            raise LineError(
                line,
                f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values "
                f"or {MAX_BYTES >> 20} MiB; split it",
            )


def _unknown_tag(line: int) -> LineError:
    return LineError(line, "unsupported YAML tag; put quotes around text that starts with '!'")


def _scalar(line: int, event: yaml.ScalarEvent) -> _Node:
    text, tag = event.value, event.tag
    unquoted = tag is None and event.implicit[0]
    if tag == f"{_TAG}binary":
        try:
            text = base64.b64decode(text).decode()
        except ValueError:
            raise LineError(line, "a !!binary value is not text in base64") from None
    elif tag not in (None, f"{_TAG}str") and tag not in _TYPED_TAGS:
        raise _unknown_tag(line)
    value = resolve(text) if unquoted or tag in _TYPED_TAGS else text
    if tag in _TYPED_TAGS and isinstance(value, str):
        raise LineError(line, "not a value that Kubernetes can hold; if it is text, quote it")
    return _Node(line, value, text, unquoted, characters=len(text))


def _mapping(children: list[_Node]) -> tuple[dict[str, _Node], dict[str, int]]:
    content: dict[str, _Node] = {}
    lines: dict[str, int] = {}
    merged: list[_Node] = []
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.text is None:
            raise LineError(key.line, "a key must be text; if this is a template, render it first")
        if key.unquoted and key.text[:1].isspace():
            raise LineError(key.line, "indented with no-break or wide spaces; use plain ones")
        if key.unquoted and key.text == "<<":
            sources = value.content if isinstance(value.content, list) else [value]
            if any(source.key_lines is None for source in sources):
                raise LineError(key.line, "'<<' takes a map or a list of maps")
            merged += sources
        elif key.text in content:
            raise LineError(
                key.line,
                f"duplicate key, first given on line {lines[key.text]}; "
                "remove one, or put '---' between two documents",
            )
        else:
            content[key.text], lines[key.text] = value, key.line
    for source in merged:
        for name, line in (source.key_lines or {}).items():
            if name not in content:
                content[name], lines[name] = source.content[name], line
    return content, lines
