"""JSON Schemas: reading one, and saying how a value breaks it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.config.paths import read_json
from agent.core.errors import UsageError
from agent.text.strings import one_line

_ENDLESS = "The schema refers to itself without end. Each round of a $ref must go a property or an item deeper."


def read_schema(source: Any) -> dict[str, Any]:
    """From a file, a dict or a pydantic model."""
    from jsonschema import SchemaError, validators

    try:
        if isinstance(source, str | Path):
            schema = read_json(Path(source).expanduser())
        else:
            schema = source.model_json_schema() if hasattr(source, "model_json_schema") else source
        if not isinstance(schema, dict):
            raise UsageError("--schema must be a JSON object.")
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise UsageError(f"--schema isn't a valid JSON Schema: {one_line(error.message, 200)}.") from None
    except RecursionError:
        raise UsageError(_ENDLESS) from None
    probes: list[Any] = [None, "", 0, [], dict.fromkeys(schema.get("properties", ()))]
    for value in probes:
        violation(value, schema)  # an endless reference shows now, before a model is paid
    return schema


def violation(value: Any, schema: dict[str, Any], check_formats: bool = False) -> str | None:
    from jsonschema import exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a $ref to a URL is an error and not a download.
    kind = validators.validator_for(schema)
    validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER if check_formats else None)
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except Unresolvable as missing:
        raise UsageError(f"The schema refers to {missing.ref}, which is outside it. Put it under $defs.") from None
    except RecursionError:
        raise UsageError(_ENDLESS) from None
    return error and f"{error.json_path}: {one_line(error.message, 300)}"


def with_json_strings_read(value: Any, schema: Any) -> Any:
    """Models often send a list or an object as a string of JSON. Where a string would do too, it stays one."""
    if not isinstance(schema, dict):
        return value
    by_type = _choices_by_type(schema)
    if isinstance(value, str) and not by_type.keys() & {"string", None}:
        with suppress(ValueError, RecursionError):
            if isinstance(read := json.loads(value), list | dict):
                value = read
    if isinstance(value, list) and "array" in by_type:
        return [with_json_strings_read(item, by_type["array"].get("items")) for item in value]
    if isinstance(value, dict) and "object" in by_type:
        named, others = by_type["object"].get("properties", {}), by_type["object"].get("additionalProperties")
        return {name: with_json_strings_read(item, named.get(name, others)) for name, item in value.items()}
    return value


def _choices_by_type(schema: dict[str, Any]) -> dict[str | None, dict[str, Any]]:
    choices = schema.get("anyOf") or schema.get("oneOf") or [schema]
    return {kind: choice for choice in choices if isinstance(choice, dict) for kind in _types_of(choice)}


def _types_of(schema: dict[str, Any]) -> list[str | None]:
    kinds = schema.get("type", "object" if "properties" in schema else None)
    return kinds if isinstance(kinds, list) else [kinds]
