"""JSON Pointers (RFC 6901). A `*` is left in its segment for the caller to match."""

import re
from collections.abc import Iterable

from syncer.api.names import shown
from syncer.errors import InputError


class PointerError(InputError, ValueError):
    """The text is not a JSON Pointer to a field."""


def parse_pointer(text: str) -> tuple[str, ...]:
    """The unescaped segments. The empty pointer, which is the whole object, is refused."""
    if not text.startswith("/"):
        guess = "/" + (text if "/" in text else text.lstrip("$.").replace(".", "/"))
        example = shown(guess if guess != "/" else "/spec/replicas")
        raise PointerError(f"{shown(text)} is not a JSON Pointer; start with '/', as in {example}")
    if re.search("~(?![01])", text):
        raise PointerError(
            f"{shown(text)} is not a JSON Pointer; within a key, write '~0' for '~', '~1' for '/'"
        )
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in text[1:].split("/"))


def format_pointer(segments: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in segments)
