"""JSON Schemas in the part of the language that Gemini takes.

The result has the same types, and may allow more values. Calls and answers are checked against the original.
"""

import json
from typing import Any

from agent.models.boundary.requests import with_parts_changed

_UNDERSTOOD = {
    "$id", "$defs", "definitions", "$anchor", "type", "format", "title", "description", "default",
    "items", "prefixItems", "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength", "pattern",
    "anyOf", "allOf", "properties", "additionalProperties", "required",
}  # fmt: skip
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def for_gemini(schema: dict[str, Any]) -> dict[str, Any]:
    schema = with_parts_changed(schema, for_gemini)
    if "$ref" in schema:  # nothing else may stand beside it
        return {key: schema[key] for key in ("$ref", "$defs", "definitions") if key in schema}
    taken = {key: value for key, value in schema.items() if key in _UNDERSTOOD}
    if "oneOf" in schema:
        taken.setdefault("anyOf", schema["oneOf"])
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return _choice_of(values, taken)
    return taken


def _choice_of(values: list[Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Only texts can be listed. Other values are shown in the description, and the model writes them in their type."""
    texts = [value for value in values if isinstance(value, str)]
    if texts == values:
        return schema | {"type": "string", "enum": texts}
    kinds = dict.fromkeys(_TYPES.get(type(value), "null") for value in values)
    choices = [{"type": kind, "enum": texts} if kind == "string" else {"type": kind} for kind in kinds]
    listed = json.dumps({"enum": values}, ensure_ascii=False)
    untyped = {key: value for key, value in schema.items() if key != "type"}
    typed = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return untyped | typed | {"description": f"{schema.get('description', '')} {listed}".lstrip()}
