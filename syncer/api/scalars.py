"""What an unquoted YAML scalar means, when read or written: the same as to kubectl.

PyYAML's own rules differ: they make dates of `2024-01-01`, 750 of `12:30`, and text of `y`.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any

import yaml

Scalar = str | int | float | bool | None

_PLAIN_WORDS: dict[str, Scalar] = {"true": True, "false": False, "null": None, "~": None}
_OTHER_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "yes", "on"), True),
    **dict.fromkeys(("n", "no", "off"), False),
    "": None,
}
_WORDS = {
    spelling: value
    for word, value in (_PLAIN_WORDS | _OTHER_WORDS).items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]++|[0-9]++(\.[0-9]*+)?)([eE][-+]?[0-9]++)?")
_NOT_FINITE = re.compile(r"[-+]?(\.(inf|Inf|INF|nan|NaN|NAN)|NaN|Infinity)")


def resolve(text: str) -> Scalar:
    """A number that JSON or 64 bits cannot hold stays text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        with suppress(ValueError):
            number = int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)
            if -(2**63) <= number < 2**63:
                return number
        return text
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def doubt(text: str) -> str | None:
    """Why this may not be read as its author meant, where no schema says which type is due."""
    value = resolve(text)
    if not text:
        return 'has no value, which would remove the field; write null if that is meant, or ""'
    if isinstance(value, str):
        if _NOT_FINITE.fullmatch(text) or _FLOAT.fullmatch(text):
            return "is not a number that Kubernetes can hold; put quotes around it if it is text"
        if text[0] in "\u201c\u201e\u2018" and text[-1] in "\u201c\u201d\u2019":
            return "is in typographic quotes; use straight ones"
        return None
    if text.lower() in _PLAIN_WORDS or json.dumps(value) == text:
        return None
    return f"is read as {json.dumps(value)}; write that, or put quotes around it if it is text"


class KubectlDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if resolve(text) == text else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


KubectlDumper.add_representer(str, KubectlDumper.represent_text)


def dump_yaml(value: Any, **options: Any) -> str:
    """YAML that kubectl reads back as `value`. PyYAML alone leaves `y`, `1e3` and `08` bare."""
    return str(
        yaml.dump(value, **{"Dumper": KubectlDumper, "sort_keys": False, "width": 100, **options})
    )
