"""Text from objects and servers, made safe to show: it cannot move a cursor or forge a line."""

import re

# C0 and C1 controls, line separators, bidirectional controls, and surrogates (not encodable).
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_ELLIPSIS = "..."


def printable(text: str) -> str:
    """The text on one line, with unsafe characters spelled as Python escapes."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, ending in dots if any were cut."""
    if len(text) <= limit:
        return text
    return (text[: max(limit - len(_ELLIPSIS), 0)] + _ELLIPSIS)[:limit]
