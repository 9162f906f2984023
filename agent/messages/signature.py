"""A tool as a model sees it: a name, a description and the schema of its arguments."""

import json
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

# Values of a tool's `metadata["input"]`. Both kinds of input are one line long.
ARITHMETIC = "arithmetic"  # an expression for a calculator
QUERY = "query"  # each line of the output is one result, the best first

# Values of a tool's `metadata["role"]`.
COMPUTES = "computes"  # it runs what the model composes, so its output may be the model's own words
READS = "reads"  # it only shows the person's files
OPENS = "opens"  # it takes a `url`, and a `find` for the best passages

_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


@dataclass(frozen=True)
class Signature:
    name: str
    description: str
    schema: dict[str, Any]
    input_kind: str | None = None
    role: str | None = None

    @classmethod
    def of(cls, tool: BaseTool) -> "Signature":
        function = convert_to_openai_tool(tool)["function"]
        signature = cls(tool.name, " ".join(tool.description.split()), function.get("parameters", {}))
        signature = replace(signature, role=(tool.metadata or {}).get("role"))
        kind = (tool.metadata or {}).get("input")
        if kind in (ARITHMETIC, QUERY) and signature.main_parameter:
            return replace(signature, input_kind=kind)
        return signature

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.schema.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return list(self.schema.get("required", []))

    @property
    def main_parameter(self) -> str | None:
        """The one that a bare value belongs to."""
        candidates = self.required or list(self.parameters)
        return candidates[0] if len(candidates) == 1 else None

    @property
    def takes_plain_text(self) -> bool:
        schemas = list(self.parameters.values())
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
