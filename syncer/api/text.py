"""From a file's bytes to a stream of YAML events, whatever the encoding and whether YAML or JSON.

JSON gets its own tokens because it is not quite YAML: libyaml refuses surrogate pairs and long
keys, and folds a raw U+0085 in a string into a space.
"""

import codecs
import json
import re
from collections.abc import Iterator

import yaml

JSON_LITERAL = "json"
MAX_DEPTH = 100
TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels"

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]++')
_BLANK = re.compile(r"[ \t\n]*")
_BRACKETS = {
    "{": yaml.MappingStartEvent(None, None, True),
    "[": yaml.SequenceStartEvent(None, None, True),
    "}": yaml.MappingEndEvent(),
    "]": yaml.SequenceEndEvent(),
}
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


class LineError(Exception):
    """What is wrong at a line, in words of our own: the text there may be a credential."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def decode(data: bytes) -> str:
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise LineError(line, f"not valid {encoding.upper()}; save the file as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep a byte order mark each.
    return re.sub("(?m)^\ufeff+", "", text) if "\ufeff" in text else text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero half of its first, ASCII, character.
    zeros = tuple(byte == 0 for byte in data[:2])
    if zeros == (False, True):
        return "utf-16-le"
    return "utf-16-be" if zeros == (True, False) else "utf-8"


def events(text: str) -> Iterator[tuple[int, yaml.Event]]:
    """Each event with its line."""
    return _json_events(text) if _is_json(text) else _yaml_events(text)


def _is_json(text: str) -> bool:
    """Whether it is JSON objects or arrays, one after another, as jq prints them."""
    decoder, position = json.JSONDecoder(parse_int=len, object_pairs_hook=len), 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        if text[blank.end()] not in "{[":
            return False
        try:
            _, position = decoder.raw_decode(text, blank.end())
        except (ValueError, RecursionError):
            return False
    return True


def _json_events(text: str) -> Iterator[tuple[int, yaml.Event]]:
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in _BRACKETS:
            yield line, _BRACKETS[token]
        elif token.startswith('"'):
            value = json.loads(token)
            if re.search("[\ud800-\udfff]", value):
                raise LineError(line, "a \\u escape is half of a surrogate pair; complete it")
            yield line, yaml.ScalarEvent(None, None, (False, True), value)
        else:
            yield line, yaml.ScalarEvent(None, JSON_LITERAL, (True, False), token)


def _yaml_events(text: str) -> Iterator[tuple[int, yaml.Event]]:
    if control := _CONTROL.search(text):
        raise LineError(
            text.count("\n", 0, control.start()) + 1,
            f"the control character U+{ord(control[0]):04X} is not allowed; "
            "remove it, and save the whole file as UTF-8",
        )
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            yield (event.start_mark.line + 1 if event.start_mark else 1), event
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text.rstrip().split("\n")) from None


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> LineError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(mark.line + 1, len(lines)) for mark in marks] or [1]
    # Looking ahead, libyaml can reach its own limit before we have counted to ours.
    if "nesting depth" in (error.problem or ""):
        return LineError(numbers[0], TOO_DEEP)
    # libyaml's messages are fixed phrases; those of the pure Python parser quote the text.
    cause = (
        f"not valid YAML or JSON ({error.problem})" if yaml.__with_libyaml__ else "not valid YAML"
    )
    # A parser often trips a line or two after the mistake.
    for number in (*numbers, max(numbers[0] - 1, 1), max(numbers[0] - 2, 1)):
        bare = _QUOTED.sub(" ", lines[number - 1][:500])
        for pattern, hint in _HINTS:
            if re.search(pattern, bare + " "):
                return LineError(number, f"{cause}; {hint}")
    since = f" from line {numbers[-1]} on" if numbers[-1] != numbers[0] else ""
    return LineError(numbers[0], f"{cause}; check the indentation, quotes and brackets{since}")
