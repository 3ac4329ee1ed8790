"""The models as schemas: structural ones for the CRDs, and a JSON Schema for editors."""

from collections.abc import Mapping
from typing import Any

from syncer.api.cel import PRESERVE, additions
from syncer.api.model import API_VERSION, UNUSED_METADATA, Model
from syncer.api.objects import Obj
from syncer.api.resources import MODELS


def structural_schema(model: type[Model], *, defaults: bool = True) -> Obj:
    schema = model.model_json_schema()
    return _structural(schema, schema.get("$defs", {}), additions(), defaults)


def _structural(node: Obj, models: Obj, extra: Mapping[str, Obj], defaults: bool) -> Obj:
    """A CRD takes no $ref, const, null union or closed map, and empties an unmarked free value."""
    node = _without_null(node)
    name = node.pop("$ref", "").rpartition("/")[2]
    node = {**models.get(name, {}), **node}
    for unsupported in ("$defs", "title", "propertyNames", *(() if defaults else ("default",))):
        node.pop(unsupported, None)
    if "description" in node:
        node["description"] = " ".join(node["description"].split())
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if node.get("type") == "integer":
        node["format"] = "int64"
    if "type" not in node:
        node |= {PRESERVE: True, "nullable": True}

    values = node.pop("additionalProperties", False)
    if values is True:
        node[PRESERVE] = True
    elif values:
        node["additionalProperties"] = _structural(values, models, extra, defaults)
    if "items" in node:
        node["items"] = _structural(node["items"], models, extra, defaults)
    if "properties" in node:
        node["properties"] = {
            field: _structural(inner, models, extra, defaults)
            for field, inner in node["properties"].items()
        }
    return _merged(node, extra.get(name, {}))


def _without_null(node: Obj) -> Obj:
    """An optional field is one that may be left out, not one that may be null."""
    node = {key: value for key, value in node.items() if (key, value) != ("default", None)}
    for choice in node.pop("anyOf", ()):
        if choice != {"type": "null"}:
            node = {**choice, **node}
    if by_pattern := node.pop("patternProperties", None):
        ((pattern, values),) = by_pattern.items()
        node["additionalProperties"] = values
        node["propertyNames"] = {**node.get("propertyNames", {}), "pattern": pattern}
    return node


def _merged(base: Obj, extra: Obj) -> Obj:
    return base | {
        key: _merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in extra.items()
    }


def editor_schema() -> Obj:
    definitions: Obj = {}
    for kind, model in MODELS.items():
        schema = model.model_json_schema()
        definitions |= schema.pop("$defs")
        schema["properties"]["status"] = {"description": "Ignored in files."}
        definitions[kind] = {**schema, "required": ["apiVersion", "kind", *schema["required"]]}
    for schema in definitions.values():
        schema["properties"] = {
            field: {key: value for key, value in _without_null(inner).items() if key != "title"}
            for field, inner in schema["properties"].items()
        }
    definitions["Metadata"]["properties"] |= {
        field: {"description": "Ignored in files."} for field in UNUSED_METADATA
    }
    lists = ["List", *(f"{kind}List" for kind in MODELS)]
    # `if`, not `oneOf`, so that an editor reports the faults of the one kind that was meant.
    branches: list[tuple[list[str], Obj]] = [
        ([kind], {"$ref": f"#/definitions/{kind}"}) for kind in MODELS
    ]
    branches.append((lists, {"properties": {"items": {"type": "array", "items": {"$ref": "#"}}}}))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"{' and '.join(MODELS)} ({API_VERSION})",
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": [*MODELS, *lists]}},
        "allOf": [
            {"if": {"required": ["kind"], "properties": {"kind": {"enum": kinds}}}, "then": then}
            for kinds, then in branches
        ],
        "definitions": _draft_7(definitions),
    }


def _draft_7(node: Any) -> Any:
    """Draft 7, which every editor reads, has `definitions` and ignores what is beside a $ref."""
    if not isinstance(node, dict):
        return node
    node = {key: _draft_7(value) for key, value in node.items()}
    if "$ref" in node:
        node["allOf"] = [{"$ref": node.pop("$ref").replace("$defs", "definitions")}]
    return node
