"""JSON Pointers (RFC 6901). A `*` is left in its segment for the caller to match."""

from collections.abc import Iterable

from jsonpointer import JsonPointer, JsonPointerException, escape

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
    try:
        return tuple(JsonPointer(text).parts)
    except JsonPointerException:
        raise PointerError(
            f"{shown(text)} is not a JSON Pointer; within a key, write '~0' for '~', '~1' for '/'"
        ) from None


def format_pointer(segments: Iterable[str | int]) -> str:
    return "".join(f"/{escape(str(part))}" for part in segments)
