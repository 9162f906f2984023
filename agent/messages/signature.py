"""A tool as a model sees it: a name, a description and the schema of its arguments, with what it is."""

import json
from dataclasses import dataclass
from typing import Any, Literal

# What a tool can say that it is. Most are named after the bundled tool of that kind.
Kind = Literal["search", "docs", "calculator", "fetch", "sql", "chart", "code", "list_files", "read_file", "skill"]
QUERYING = ("sql", "chart")  # the kinds that are given a query

_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


@dataclass(frozen=True)
class Signature:
    name: str
    description: str
    schema: dict[str, Any]
    kind: Kind | None = None
    find_parameter: str | None = None  # of a tool that opens pages: it then gives only the best passages

    @property
    def is_search(self) -> bool:
        """Each line of its output is one result, the best first."""
        return self.kind in ("search", "docs")

    @property
    def is_calculator(self) -> bool:
        return self.kind == "calculator"

    @property
    def runs_a_query(self) -> bool:
        """It is the first argument."""
        return self.kind in QUERYING and bool(self.parameters)

    @property
    def takes_one_line(self) -> bool:
        return self.is_search or self.is_calculator

    @property
    def computes(self) -> bool:
        """It runs what the model composes, so its output may be the model's own words."""
        return self.kind in ("sql", "code")

    @property
    def reads(self) -> bool:
        """It only shows the person's files."""
        return self.kind in ("list_files", "read_file", "skill")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.schema.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return list(self.schema.get("required", []))

    @property
    def main_parameter(self) -> str | None:
        """The one that a bare value belongs to."""
        candidates = [name for name in self.required or self.parameters if name != self.find_parameter]
        return candidates[0] if len(candidates) == 1 else None

    @property
    def takes_plain_text(self) -> bool:
        """A search does, whatever optional arguments it has."""
        is_query = self.kind == "search" and self.main_parameter
        schemas = [self.parameters[str(self.main_parameter)]] if is_query else list(self.parameters.values())
        constraints = {"enum", "const", "pattern", "format"}
        return len(schemas) == 1 and schemas[0].get("type") == "string" and not constraints & schemas[0].keys()

    @property
    def notes(self) -> dict[str, str]:
        return {name: schema["description"] for name, schema in self.parameters.items() if "description" in schema}

    def type_of(self, parameter: str) -> str:
        return _type(self.parameters.get(parameter))

    def __str__(self) -> str:
        return f"{self.name}({_fields(self.schema)})"


def loose_name(name: str) -> str:
    """Equal for Web-Search, web_search and [WebSearch]."""
    return "".join(filter(str.isalnum, name)).casefold()


def _fields(schema: dict[str, Any]) -> str:
    def field(name: str, part: Any) -> str:
        if name in schema.get("required", []):
            return f"{name}: {_type(part)}"
        default = part.get("default") if isinstance(part, dict) else None
        return f"{name}: {_type(part)} = {json.dumps(default, ensure_ascii=False, default=str)}"

    return ", ".join(field(name, part) for name, part in schema.get("properties", {}).items())


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return " | ".join(map(_type, choices))
    kind = schema.get("type", "any")
    if isinstance(kind, list):
        return " | ".join(_type({**schema, "type": one}) for one in kind)
    if kind == "array":
        return f"list[{_type(schema.get('items'))}]"
    if kind == "object":
        return f"{{{_fields(schema)}}}" if schema.get("properties") else "dict"
    return str(schema.get("format") or _TYPE_NAMES.get(kind, kind))
