"""The ways of writing a call's arguments, each with its grammar and its reader."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agent.config.schemas import violation
from agent.models.grammar import closed, json_arguments, json_value, literal, one_of

Schema = dict[str, Any]


@dataclass
class Rules:
    """The named rules of a grammar that is being built."""

    terminals: Callable[[str], str]
    lines: list[str] = field(default_factory=list)

    def add(self, body: str, options: str = "") -> str:
        name = f"part{len(self.lines)}"
        self.lines.append(f"{name}{options}: {body}")
        return name


class JsonArguments:
    def grammar(self, schema: Schema, rules: Rules) -> str:
        return rules.add(json_arguments(schema))

    def read(self, text: str, schema: Schema) -> dict[str, Any]:
        return dict(json.loads(text))


class XmlArguments:
    """`<parameter=city>\\nKyoto\\n</parameter>\\n`. Text is bare, and other values are JSON or Python's constants."""

    _END = "\n</parameter>\n"

    def grammar(self, schema: Schema, rules: Rules) -> str:
        parts = []
        for name, part in schema.get("properties", {}).items():
            values = " | ".join(self._value(choice, rules) for choice in _choices(part))
            opening = literal(f"<parameter={name}>\n")
            parts.append(f"({opening} ({values})){'' if name in schema.get('required', []) else '?'}")
        return " ".join(parts)

    def _value(self, schema: Schema, rules: Rules) -> str:
        end = literal(self._END)
        if "enum" in schema:
            return one_of(f"{value}{self._END}" for value in schema["enum"])
        if schema.get("type", "string") == "string":
            return rules.add(rf"/(?s:.*)/ {end}", "[lazy]")
        if schema["type"] == "boolean":
            return one_of(f"{value}{self._END}" for value in ("True", "False", "true", "false"))
        if schema["type"] == "null":
            return one_of(f"{value}{self._END}" for value in ("None", "null"))
        return f"{rules.add(json_value(closed(schema)))} {end}"

    def read(self, text: str, schema: Schema) -> dict[str, Any]:
        arguments = {}
        for parameter in text.split(self._END)[:-1]:
            name, _, value = parameter.removeprefix("<parameter=").partition(">\n")
            arguments[name] = self._typed(value, _choices(schema["properties"][name]))
        return arguments

    def _typed(self, text: str, choices: list[Schema]) -> Any:
        listed = {str(value): value for choice in choices for value in choice.get("enum", [])}
        kinds = {choice.get("type", "string") for choice in choices}
        if text in listed:
            return listed[text]
        if text in ("None", "null") and "null" in kinds:
            return None
        if text.lower() in ("true", "false") and "boolean" in kinds:
            return text.lower() == "true"
        if "string" not in kinds:
            return json.loads(text)
        # Text, unless the schema has room for its value as JSON.
        with suppress(ValueError):
            value = json.loads(text)
            others = [choice for choice in choices if choice.get("type") != "string" and "enum" not in choice]
            if any(not violation(value, choice) for choice in others):
                return value
        return text


class GemmaArguments:
    """`{city:<|"|>Kyoto<|"|>,days:2}`: JSON with bare keys in order of the alphabet, and a marker for quotes."""

    _QUOTE = '<|"|>'
    _BARE_KEY = re.compile(r"(?<=[{,])([^{}\[\],:]+):")

    def grammar(self, schema: Schema, rules: Rules) -> str:
        return self._object({"properties": {}, **schema}, rules)

    def _object(self, schema: Schema, rules: Rules) -> str:
        if "properties" not in schema:
            values = schema.get("additionalProperties")
            entry = rules.add(rf'/[\p{{L}}\p{{N}}_-]+/ ":" {self._value(values, rules)}')
            return f'"{{" ({entry} ("," {entry})*)? "}}"'
        # From the last key back: `first` is what may follow the brace, and `later` what may follow a value.
        first = later = literal("}")
        for name in sorted(schema["properties"], key=str.lower, reverse=True):
            entry = rules.add(f"{literal(f'{name}:')} {self._value(schema['properties'][name], rules)} {later}")
            if name in schema.get("required", []):
                first, later = entry, rules.add(f'"," {entry}')
            else:
                first, later = rules.add(f"{entry} | {first}"), rules.add(f'"," {entry} | {later}')
        return f'"{{" {first}'

    def _value(self, schema: Any, rules: Rules) -> str:
        return rules.add(" | ".join(self._choice(choice, rules) for choice in _choices(schema)))

    def _choice(self, schema: Schema, rules: Rules) -> str:
        quote = rules.terminals(self._QUOTE)
        if "enum" in schema:
            return " | ".join(
                f"{quote} {literal(value)} {quote}" if isinstance(value, str) else literal(json.dumps(value))
                for value in schema["enum"]
            )
        match schema.get("type"):
            case "string":
                return f"{quote} /(?s:.+)/? {quote}"
            case "object":
                return self._object(schema, rules)
            case "array":
                item = self._value(schema.get("items"), rules)
                return f'"[" ({item} ("," {item})*)? "]"'
            case None:
                return self._value({"type": ["string", "number", "boolean", "null"]}, rules)
        return rules.add(json_value(schema))

    def read(self, text: str, schema: Schema) -> dict[str, Any]:
        pieces = text.split(self._QUOTE)
        pieces[0::2] = [self._BARE_KEY.sub(lambda key: f"{json.dumps(key[1])}:", piece) for piece in pieces[0::2]]
        pieces[1::2] = map(json.dumps, pieces[1::2])
        return dict(json.loads("".join(pieces)))


def _choices(schema: Any) -> list[Schema]:
    """The alternatives of a schema, each with one type or a list of values."""
    if not isinstance(schema, dict):
        return [{}]
    if parts := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return [choice for part in parts for choice in _choices(part)]
    if "const" in schema:
        return [{**schema, "enum": [schema["const"]]}]
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": kind} for kind in schema["type"]]
    return [schema]
