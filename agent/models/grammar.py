"""Pieces of grammars, in llguidance's Lark dialect."""

import json
from collections.abc import Iterable
from typing import Any

_JSON_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(map(literal, texts))})"


def json_value(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps({**schema, 'x-guidance': _JSON_STYLE})}"


def json_arguments(schema: dict[str, Any]) -> str:
    return json_value(closed({"type": "object", "properties": {}, **schema}))


def json_grammar(schema: dict[str, Any]) -> str:
    return f"start: {json_value(schema)}"


def closed(schema: Any) -> Any:
    """Allow no argument that the tool doesn't name."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    parts = {key: closed(part) for key, part in schema.items()}
    is_object = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **parts} if is_object else parts
