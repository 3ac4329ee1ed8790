"""The one reader of YAML and JSON, for policies and kubeconfigs alike.

PyYAML composes the nodes, which remember their lines and spellings. An alias shares its anchor's
node and is only counted, so a file that would expand without bound is refused before anything is
expanded. No message quotes the text, which may be a credential.
"""

import base64
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.reader import ReaderError

from syncer.api.load.text import MAX_BYTES, DocumentError, decode
from syncer.api.scalars import doubt, resolve

MAX_VALUES = 500_000
MAX_DEPTH = 100

FieldPath = Sequence[str | int]
# The node at which an entry of a map or list starts, and its value.
_Entry = tuple[yaml.Node, yaml.Node]

_TAG = "tag:yaml.org,2002:"
_TEXT, _BINARY, _UNQUOTED, _LITERAL = f"{_TAG}str", f"{_TAG}binary", "unquoted", "JSON literal"
_TYPED = {_LITERAL, *(f"{_TAG}{name}" for name in ("bool", "int", "float", "null"))}
_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels"
_SCALAR_TAGS = {None, _TEXT, _BINARY, *_TYPED} - {_LITERAL}
_COLLECTION_TAGS = {None, f"{_TAG}map", f"{_TAG}seq"}
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(?=(\s*+:)?)')
_BLANK = re.compile(r"[ \t\n]*+")
_QUOTED = re.compile(r""""[^"\\]*"|'[^']*'|(^|\s)#.*""")
_HINTS = (
    (r"^ *\t|^ *- *\t", "indent with spaces, not tabs"),
    (r"^(<{7}|={7}|>{7})", "resolve the merge conflict"),
    (r"^\s*```", "remove the Markdown fences"),
    (r"\{\{", "render the template first"),
    (r"(^|\s)(//|/\*)", "comments start with '#'"),
    ("[\u00a0\u2000-\u200b\u202f\u3000]", "replace the no-break or wide spaces with plain ones"),
    (r"([\[,]|[:-]\s)\s*\*[^\w]", "put quotes around a value that starts with '*'"),
    (r"[\[{,].*\$\{", "inside [] or {}, put quotes around a value that holds '${'"),
    (r'"[^"]*\\', "put a value that holds backslashes in single quotes"),
)


class Unquoted(str):
    """A number, a boolean or a null as it was typed, such as `012345` or `no`."""


@dataclass(frozen=True, repr=False)
class Document:
    """`value` is plain data as kubectl reads it, except that keys are always the text as typed."""

    value: Any
    _root: yaml.Node
    _lines_before: int

    def as_typed(self) -> Any:
        """`value`, with an `Unquoted` for each scalar that is not text."""
        return _plain(self._root, as_typed=True)

    def line_of(self, path: FieldPath) -> int:
        """The line of a field, or of its nearest parent that exists."""
        start, _ = [(self._root, self._root), *_along(self._root, path)][-1]
        return self._lines_before + _line(start)

    def doubts(self, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
        """The unquoted scalars at or under `path` that may not mean what they seem to, and why."""
        nodes = [self._root, *(node for _, node in _along(self._root, path))]
        if len(nodes) > len(path):
            yield from _doubts(nodes[-1], path)


def read_documents(data: bytes, origin: str) -> list[Document]:
    """The documents that are not empty, in order."""
    if len(data) > MAX_BYTES:
        raise DocumentError(origin, 0, f"is over the limit of {MAX_BYTES >> 20} MiB; split it")
    try:
        # Files joined with `cat` keep a byte order mark each.
        text = re.sub("(?m)^\ufeff+", "", decode(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cause = f"not valid {error.encoding.upper()}; save the file as UTF-8"
        raise DocumentError(origin, line, cause) from None

    json_values, documents, spent = _split_json(text), [], _Size()
    for lines_before, source in [(0, text)] if json_values is None else json_values:
        loader = _Loader(source, spent, _LITERAL if json_values else _UNQUOTED)
        try:
            documents += [Document(_plain(root), root, lines_before) for root in loader.roots()]
        except _LineError as error:
            raise DocumentError(origin, lines_before + error.line, error.cause) from None
    return [document for document in documents if document.value is not None]


def _split_json(text: str) -> list[tuple[int, str]] | None:
    """If it is JSON objects or arrays, as jq prints them: each as YAML, and the lines before it."""
    decoder, values, end, lines = json.JSONDecoder(parse_int=len), [], 0, 0
    while (blank := _BLANK.match(text, end)) and (start := blank.end()) < len(text):
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return None
        if text[start] not in "{[":
            return None
        source = text[blank.start() : end].replace("\t", " ")
        values.append((lines, _JSON_STRING.sub(_as_yaml, source)))
        lines += source.count("\n")
    return values


def _as_yaml(string: re.Match[str]) -> str:
    """JSON is YAML but for its surrogate pairs, its raw control characters and its long keys."""
    escaped = json.loads(string[1]).encode("unicode_escape").decode().replace('"', '\\"')
    return f'{"? " if string[2] else ""}"{escaped}"'


@dataclass
class _LineError(Exception):
    line: int
    cause: str


@dataclass(slots=True)
class _Size:
    """With aliases expanded."""

    values: int = 0
    characters: int = 0
    height: int = 0


class _Loader(Composer, yaml.CSafeLoader):
    """libyaml's parser under PyYAML's composer, where each node can be checked as it is made."""

    def __init__(self, text: str, spent: _Size, unquoted_tag: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._text = text
        self._spent = spent
        self._unquoted_tag = unquoted_tag
        self._depth = 0
        self._anchored: dict[str | None, tuple[yaml.Node, _Size]] = {}
        self._parent = _Size()

    def roots(self) -> Iterator[yaml.Node]:
        try:
            while self.check_node() and (root := self.get_node()):
                yield root
        except ReaderError as error:
            raise _LineError(
                self._text.encode().count(b"\n", 0, error.position) + 1,
                f"the control character U+{error.character:04X} is not allowed; "
                "remove it, and save the whole file as UTF-8",
            ) from None
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, self._text.rstrip().split("\n")) from None

    def resolve(self, kind: type[yaml.Node], value: str | None, implicit: Any) -> str:
        if kind is yaml.ScalarNode:
            return self._unquoted_tag if implicit[0] else _TEXT
        return f"{_TAG}map" if kind is yaml.MappingNode else f"{_TAG}seq"

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event: Any = self.peek_event()
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            self.get_event()
            if event.anchor not in self._anchored:
                cause = "an alias has no anchor before it; if it is text, put quotes around it"
                raise _LineError(line, cause)
            node, size = self._anchored[event.anchor]
            self._spend(size, line)
        else:
            is_scalar = isinstance(event, yaml.ScalarEvent)
            if event.tag not in (_SCALAR_TAGS if is_scalar else _COLLECTION_TAGS):
                cause = "unsupported YAML tag; put quotes around text that starts with '!'"
                raise _LineError(line, cause)
            size = _Size(1, len(event.value)) if is_scalar else _Size(1, height=1)
            self._spend(size, line)
            self.anchors.clear()  # PyYAML would refuse an anchor that is given a second time.
            outer, self._parent, self._depth = self._parent, size, self._depth + 1
            node = _checked(super().compose_node(parent, index))
            self._parent, self._depth = outer, self._depth - 1
            if event.anchor:
                self._anchored[event.anchor] = node, size
        self._parent.values += size.values
        self._parent.characters += size.characters
        self._parent.height = max(self._parent.height, size.height + 1)
        return node

    def _spend(self, size: _Size, line: int) -> None:
        self._spent.values += size.values
        self._spent.characters += size.characters
        if self._depth + size.height > MAX_DEPTH:
            raise _LineError(line, _TOO_DEEP)
        if self._spent.values > MAX_VALUES or self._spent.characters > MAX_BYTES:
            raise _LineError(
                line,
                f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values "
                f"or {MAX_BYTES >> 20} MiB; split it",
            )


def _checked(node: yaml.Node | None) -> yaml.Node:
    assert node is not None
    if isinstance(node, yaml.MappingNode):
        node.value = _merged(node.value)
    elif node.tag == _BINARY:
        try:
            node.value = base64.b64decode(node.value).decode()
        except ValueError:
            raise _LineError(_line(node), "a !!binary value is not text in base64") from None
    elif node.tag in _TYPED and isinstance(resolve(node.value), str):
        cause = "not a value that Kubernetes can hold; if it is text, quote it"
        raise _LineError(_line(node), cause)
    return node


def _merged(entries: list[_Entry]) -> dict[str, _Entry]:
    """By key: a mapping's own entries, each given once, and then those that `<<` adds."""
    own: dict[str, _Entry] = {}
    inherited = []
    for key, value in entries:
        line, unquoted = _line(key), key.tag == _UNQUOTED
        if not isinstance(key, yaml.ScalarNode):
            raise _LineError(line, "a key must be text; if this is a template, render it first")
        if unquoted and key.value[:1].isspace():
            raise _LineError(line, "indented with no-break or wide spaces; use plain ones")
        if unquoted and key.value == "<<":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise _LineError(line, "'<<' takes a map or a list of maps")
                inherited += source.value.values()
        elif key.value in own:
            raise _LineError(
                line,
                f"duplicate key, first given on line {_line(own[key.value][0])}; "
                "remove one, or put '---' between two documents",
            )
        else:
            own[key.value] = key, value
    for key, value in inherited:
        own.setdefault(key.value, (key, value))
    return own


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> _LineError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(mark.line + 1, len(lines)) for mark in marks] or [1]
    # Looking ahead, libyaml can reach its own limit before we have counted to ours.
    if "nesting depth" in (error.problem or ""):
        return _LineError(numbers[0], _TOO_DEEP)
    if "Unicode character escape" in (error.problem or ""):
        return _LineError(numbers[0], "an escape is no character, or half of a surrogate pair")
    # libyaml's messages are fixed phrases, which quote nothing.
    cause = f"not valid YAML or JSON ({error.problem})"
    # A parser often trips a line or two after the mistake.
    for number in (*numbers, max(numbers[0] - 1, 1), max(numbers[0] - 2, 1)):
        bare = _QUOTED.sub(" ", lines[number - 1][:500])
        for pattern, hint in _HINTS:
            if re.search(pattern, bare + " "):
                return _LineError(number, f"{cause}; {hint}")
    since = f" from line {numbers[-1]} on" if numbers[-1] != numbers[0] else ""
    return _LineError(numbers[0], f"{cause}; check the indentation, quotes and brackets{since}")


def _plain(node: yaml.Node, *, as_typed: bool = False) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key: _plain(value, as_typed=as_typed) for key, (_, value) in node.value.items()}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, as_typed=as_typed) for item in node.value]
    value = node.value if node.tag in (_TEXT, _BINARY) else resolve(node.value)
    return Unquoted(node.value) if as_typed and not isinstance(value, str) else value


def _along(node: yaml.Node, path: FieldPath) -> Iterator[_Entry]:
    """The entries on a path, for as far as it exists."""
    for step in path:
        if step not in _steps(node):
            return
        entry = node.value[step]
        start, node = entry if isinstance(node, yaml.MappingNode) else (entry, entry)
        yield start, node


def _steps(node: yaml.Node) -> Collection[str | int]:
    if isinstance(node, yaml.MappingNode):
        return dict.keys(node.value)
    return range(len(node.value) if isinstance(node, yaml.SequenceNode) else 0)


def _doubts(node: yaml.Node, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if node.tag == _UNQUOTED and (reason := doubt(node.value)):
        yield path, reason
    for step in _steps(node):
        ((_, child),) = _along(node, [step])
        yield from _doubts(child, (*path, step))


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
