"""Reading a tool's arguments from text, however a model or a person wrote them."""

import ast
import json
import re
import warnings
from typing import Any

from agent.messages.signature import Signature

_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "「": "」", "『": "』", "‘": "’"}
_FENCED = re.compile(r"\A(`{3,}|~{3,})(?:[\w+-]*[ \t]*\n)?(.*?)(?:\1|\Z)", re.DOTALL)
_NOTHING = re.compile(r"(?i)(?:none|null|n/?a|nothing|no input|なし|不要|-|\(\)|\{\})?\.?")
_GENERIC_NAMES = {"input", "query", "text", "value", "q", "tool_input", "action_input", "__arg1"}
_JSON = json.JSONDecoder(strict=False)


def read_arguments(text: str, tool: Signature) -> dict[str, Any] | None:
    """None when the text holds no arguments for this tool."""
    text = text.strip()
    if fenced := _FENCED.match(text):
        text = fenced[2].strip()
    if not tool.parameters and not text.startswith("{"):
        return {}
    if not tool.required and _NOTHING.fullmatch(text):
        return {}
    if text.startswith("{"):
        if isinstance(value := read_literal(text), dict):
            return fit_arguments(value, tool)
        if re.match(r"""\{\s*["']""", text):
            return None  # half an object must not pass as text
        if text.endswith("}") and (unquoted_keys := _call_arguments(text[1:-1].strip(), tool)):
            return unquoted_keys
    return _call_arguments(text, tool) or _main_argument(text, tool)


def _main_argument(text: str, tool: Signature) -> dict[str, Any] | None:
    if not (name := tool.main_parameter):
        return None
    takes_text = _takes_text(tool.parameters[name])
    if not takes_text and (value := read_literal(text)) is not None:
        return {name: value}
    if tool.takes_one_line or not takes_text:
        text = _first_statement(text)
    text = _unquoted(text)
    return {name: text} if text else None


def fit_arguments(value: Any, tool: Signature) -> dict[str, Any] | None:
    """Arguments from an already parsed value."""
    name = tool.main_parameter
    if value is None:
        return None if tool.required else {}
    if isinstance(value, str):
        return read_arguments(value, tool)
    if not isinstance(value, dict):
        if not name:
            return None
        return {name: str(value) if _takes_text(tool.parameters[name]) else value}
    if name and value and not value.keys() & tool.parameters.keys():
        return _misnamed(value, name, tool)
    return value


def _misnamed(value: dict[str, Any], name: str, tool: Signature) -> dict[str, Any]:
    """An object that names none of the parameters may be meant for the main one, `name`."""
    only = next(iter(value.values()))
    if not _takes_text(tool.parameters[name]):
        if tool.parameters[name].get("type") == "object":
            return {name: value}
        return {name: only} if len(value) == 1 else value
    if len(value) == 1 and isinstance(only, str) and (tool.takes_one_line or value.keys() & _GENERIC_NAMES):
        return {name: only}
    if tool.takes_plain_text and not tool.takes_one_line:
        return {name: json.dumps(value, ensure_ascii=False)}
    return value


def write_arguments(arguments: dict[str, Any], tool: Signature | None) -> str:
    """Bare text where that reads back the same, and JSON otherwise."""
    if tool and tool.takes_plain_text and len(arguments) == 1:
        (text,) = arguments.values()
        plain = isinstance(text, str) and text.isprintable() and not re.search(r"[<*`]\S*$|^[*_`]", text)
        if plain and read_arguments(text, tool) == arguments:
            return str(text)
    return json.dumps(arguments, ensure_ascii=False, default=str)


def read_literal(text: str) -> Any:
    """The JSON or Python value that the text starts with, or None."""
    try:
        value, end = _JSON.raw_decode(text)
        if isinstance(value, dict | list) or not text[end:].partition("\n")[0].strip():
            return value
    except (ValueError, RecursionError):
        pass
    ends = [match.end() for match in re.finditer(r"[}\]]", text)][:50] if text[:1] in "{[" else []
    return next((value for end in [*ends, len(text)] if (value := _value(_parse(text[:end]))) is not None), None)


def _parse(source: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source[:100_000], mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _value(node: ast.expr | None) -> Any:
    """What JSON can hold of a Python literal. JSON's own true, false and null count too."""
    if node is None:
        return None

    class Constants(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.AST:
            values = {"true": True, "false": False, "null": None}
            return ast.Constant(values[name.id]) if name.id in values else name

    try:
        return json.loads(json.dumps(ast.literal_eval(Constants().visit(node))))
    except (ValueError, TypeError, RecursionError, OverflowError):
        return None


def _call_arguments(text: str, tool: Signature) -> dict[str, Any] | None:
    """`city="Kyoto", days=2`, `"Kyoto", 2`, or a `name: value` on each line."""
    line = text.partition("\n")[0]
    call = _parse(f"f({text})") or _parse(f"f({line})")
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
        named = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
        unnamed = [_value(argument) for argument in call.args]
        values = dict(zip(tool.parameters, unnamed, strict=False)) | named
        several = 1 < len(unnamed) <= len(tool.parameters)
        if (named or several) and None not in values.values():
            known = named.keys() <= tool.parameters.keys() | _GENERIC_NAMES
            return fit_arguments(values, tool) if known or not tool.takes_plain_text else None
    names = "|".join(map(re.escape, tool.parameters))
    pieces = re.split(rf"(?:^|[,\n])\s*(?:- )?({names})\s*(?:=|: )\s*", text) if names else []
    if len(pieces) < 3 or pieces[0]:
        return None
    return {name: _unquoted(value.strip()) for name, value in zip(pieces[1::2], pieces[2::2], strict=True)}


def _takes_text(schema: dict[str, Any]) -> bool:
    return any(one.get("type", "string") == "string" for one in schema.get("anyOf", [schema]))


def _first_statement(text: str) -> str:
    """The first line, and those that an operator joins to it."""
    statement = re.split(r"(?<![-+*/(,\s])[ \t]*\n(?![ \t]*[-+*/)] ?[\d(])", text, maxsplit=1)[0]
    return re.sub(r"\s*\n\s*", " ", statement).strip()


def _unquoted(text: str) -> str:
    closing = _QUOTES.get(text[:1])
    if not closing:
        return text
    if closing == '"' and isinstance(value := read_literal(text), str):
        return value
    for candidate in (text, text.partition("\n")[0].rstrip()):
        inner = candidate[1:-1]
        apostrophes_only = closing == "'" and not re.search(r"(?<!\w)'|'(?!\w)", inner)
        if len(candidate) > 1 and candidate.endswith(closing) and (closing not in inner or apostrophes_only):
            return inner.strip()
    return text
