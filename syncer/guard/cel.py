"""Small pieces of CEL, and lists of names that can be read back out of an expression."""

import json
import re
from collections.abc import Iterable, Iterator, Set

# A server refuses an expression of more than 100,000 characters. This leaves room for the rest.
LIST_CHARACTERS = 50_000
_LIST = re.compile(r' in (\["(?:[^"\\]|\\.)*"(?:, "(?:[^"\\]|\\.)*")*\])')


def literal(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def any_of(terms: Iterable[str]) -> str:
    return "(" + (" || ".join(terms) or "false") + ")"


def all_of(terms: Iterable[str]) -> str:
    return "(" + (" && ".join(terms) or "true") + ")"


def let(name: str, value: str, body: str) -> str:
    """Match conditions have no variables, but a loop over one item binds a name."""
    return f"[dyn({value})].all({name}, {body})"


def glob_regex(patterns: Iterable[str], star: str = ".*") -> str:
    each = (star.join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return f"(?:{'|'.join(each)})"


def matches(subject: str, regex: str) -> str:
    return f"{subject}.matches({literal(f'^{regex}$')})"


def among(subject: str, names: Iterable[str]) -> Iterator[str]:
    """Tests for being one of the names, as many as it takes for each to fit in an expression."""
    chunk: list[str] = []
    size = 0
    for name in sorted(names):
        chunk.append(name)
        size += len(name) + len('"", ')
        if size >= LIST_CHARACTERS:
            yield f"{subject} in {literal(chunk)}"
            chunk, size = [], 0
    if chunk:
        yield f"{subject} in {literal(chunk)}"


def read_among(expression: str) -> tuple[list[str], str]:
    """The names in the first such test, and the text after it."""
    if not (found := _LIST.search(expression)):
        return [], ""
    try:
        return json.loads(found[1]), expression[found.end() :]
    except ValueError:
        return [], ""


def without(expression: str, names: Set[str]) -> str | None:
    """With these names taken out of its first such test. None if that leaves no name."""
    listed, _ = read_among(expression)
    if names.isdisjoint(listed):
        return expression
    left = [name for name in listed if name not in names]
    return _LIST.sub(lambda _: f" in {literal(left)}", expression, count=1) if left else None
