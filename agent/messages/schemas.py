"""JSON Schemas: reading one, and saying how a value breaks it."""

from pathlib import Path
from typing import Any

from agent.config.paths import read_json
from agent.core.errors import UsageError
from agent.text.strings import one_line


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
    return error and f"{error.json_path}: {one_line(error.message, 300)}"
