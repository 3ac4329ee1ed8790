"""What is wrong with a resource, in words that a person can act on.

pydantic's errors are reworded here. They never repeat a value from a patch, which may be secret.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from syncer.api.load.yaml import FieldPath
from syncer.api.model import UNUSED_METADATA, Metadata, Model
from syncer.api.names import nearest, shown
from syncer.errors import InputError
from syncer.telemetry.text import printable

Fault = tuple[FieldPath, str]

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a map",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a map",
    "string_type": "text",
}
_GIVEN = {
    bool: "a boolean",
    dict: "a map",
    float: "a decimal",
    int: "a number",
    list: "a list",
    str: "text",
    type(None): "no value",
}


@dataclass(frozen=True, order=True)
class ConfigFinding:
    origin: str
    line: int
    """0 where there is none."""
    field: str
    message: str

    def __str__(self) -> str:
        where = f"{self.origin}:{self.line}" if self.line else self.origin
        parts = (where, self.field, self.message)
        return printable(": ".join(part for part in parts if part))


class ConfigError(InputError):
    """Everything that is wrong with some policies and members, one finding a line."""

    def __init__(
        self, errors: Sequence[ConfigFinding], warnings: Sequence[ConfigFinding] = ()
    ) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = tuple(errors)
        self.warnings = tuple(warnings)


def format_field(path: FieldPath) -> str:
    return "".join(
        f".{step}"
        if isinstance(step, str) and re.fullmatch(r"[\w-]{1,80}", step)
        else f"[{shown(step) if isinstance(step, str) else step}]"
        for step in path
    ).removeprefix(".")


def faults_of(error: ValidationError, model: type[Model]) -> list[Fault]:
    faults: list[Fault] = []
    explained: set[FieldPath] = set()
    details = error.errors(include_url=False)
    for detail in details:
        path = detail["loc"]
        if detail["type"] == "extra_forbidden":
            message, meant = _unknown_field(model, path)
            explained.add(meant)
            faults.append((path, message))
        elif detail["type"] != "missing":
            faults.append((path[:-1] if path[-1:] == ("[key]",) else path, _message(detail)))
    # A field that is only misspelled is one mistake, not two.
    missing = [detail["loc"] for detail in details if detail["type"] == "missing"]
    return faults + [(path, "is required") for path in missing if path not in explained]


def _message(detail: ErrorDetails) -> str:
    given, context = detail["input"], detail.get("ctx", {})
    match detail["type"]:
        case "value_error":
            return str(context["error"])
        case "literal_error":
            choices = re.findall("'([^']*)'", context["expected"])
            close = nearest(given, choices) if isinstance(given, str) else None
            if close:
                return f"{shown(given)} is not allowed; did you mean {close!r}?"
            return f"must be {context['expected']}"
        case "too_short" | "string_too_short":
            everything = isinstance(given, list) and detail["loc"][-1] not in ("resources", "paths")
            return "may not be empty" + ('; all is spelled ["*"]' if everything else "")
        case "too_long":
            return f"has {context['actual_length']} entries; the limit is {context['max_length']}"
        case kind if kind in _EXPECTED:
            found = _GIVEN.get(type(given), "something else")
            return f"expected {_EXPECTED[kind]}, found {found}{_type_advice(kind, given)}"
    return detail["msg"].removeprefix("Input ").removeprefix("String ")


def _type_advice(kind: str, given: Any) -> str:
    if given is None:
        return "; fill it in or remove it"
    if kind == "string_type" and isinstance(given, int | float):
        return "; put quotes around it"
    if kind == "int_type" and isinstance(given, float):
        return "; write it without a decimal point"
    if kind == "list_type":
        return "; put it in [ ], or start each entry with '- '"
    if kind in ("bool_type", "int_type") and isinstance(given, str):
        bare = re.fullmatch("true|false" if kind == "bool_type" else "-?[0-9]+", given.lower())
        return f"; write {bare[0]}, without quotes" if bare else ""
    return ""


def _fields(model: type[Model]) -> dict[str, type[Model] | None]:
    """Each field's name in a file, with the model that it holds, if it holds any."""

    def models_in(annotation: Any) -> Iterator[type[Model]]:
        if isinstance(annotation, type) and issubclass(annotation, Model):
            yield annotation
        for argument in get_args(annotation):
            yield from models_in(argument)

    return {
        field.alias or name: next(models_in(field.annotation), None)
        for name, field in model.model_fields.items()
    }


def _unknown_field(root: type[Model], path: FieldPath) -> tuple[str, FieldPath]:
    """The message, and the path that was probably meant."""
    parent, name = path[:-1], str(path[-1])
    models = [root]
    for step in parent:
        if inner := _fields(models[-1]).get(str(step)):
            models.append(inner)
    fields = _fields(models[-1])
    known = [*fields, *(UNUSED_METADATA if models[-1] is Metadata else ())]
    close = nearest(name, known, cutoff=0.75)
    if not close:
        for field, inner in fields.items():
            if inner and name in _fields(inner):
                return f"unknown field here; it belongs under {field}", (*parent, field)
        if any(name in _fields(outer) for outer in models[:-1]):
            return "unknown field here; it belongs further out, so check its indentation", ()
    if close := close or nearest(name, known):
        return f"unknown field; did you mean {close!r}?", (*parent, close)
    return f"unknown field; the fields here are {', '.join(fields)}", ()
