"""Reading tool calls that a server has passed on as text, because it doesn't know the model's format."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, ToolCall

from agent.core.errors import CallPrinted
from agent.messages.transcript import new_call_id
from agent.models.calls import FORMATS
from agent.text.thinking import strip_thinking

Schemas = Mapping[str, dict[str, Any]]
Found = tuple[int, int, list[tuple[str, dict[str, Any]]]]  # where it starts and ends, and the calls
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_LAST_BLOCK = re.compile(r"```\w*\s*([^`]+?)\s*```\Z")
_MARKER = re.compile(
    r"<[|｜]?(?:\w+[:｜])?(?:tool[_▁ ]?(?:call|use|code)|function(?:_?call|=|>| name)|invoke |python_tag|action_start)"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\.|\bfunctools\[",
    re.IGNORECASE,
)
_WRAPPING = re.compile(r"(?:</?[|｜]?[\w▁:]+[|｜]?>|\[/?[A-Z_]+\]|functools|[\s;,])*")
_JSON_START = re.compile(r'(?:\[\s{0,20})?\{\s*"')
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
_MOST_TRIES = 50


def with_printed_calls_read(reply: AIMessage, tools: Schemas) -> AIMessage:
    """Raises `CallPrinted` where a call may be meant, and it isn't safe to say which, or whether."""
    text = strip_thinking(reply.text).strip()
    block = _LAST_BLOCK.search(text)
    if block and not block.start():
        text, block = block[1], None
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)  # code is only shown
    if found := list(_in_known_formats(text, prose, tools)) or list(_as_json(text, prose, tools)):
        lead, rest = text[: found[0][0]], text[found[-1][1] :]
        marker = _MARKER.search(prose, 0, found[0][1])
        is_all_read = not any(name in rest for name in tools) or not _MARKER.search(rest)
        # Bare JSON beside prose may be an example.
        if is_all_read and (marker or _WRAPPING.fullmatch(lead + rest)):
            calls = [
                ToolCall(name=n, args=a, id=new_call_id(), type="tool_call") for *_, calls in found for n, a in calls
            ]
            lead = lead[: marker.start()] if marker else ""
            return reply.model_copy(update={"content": lead.strip(), "tool_calls": calls})
    if found or _looks_like_a_call(prose, tools) or (block and _looks_like_a_call(block[1], tools)):
        raise CallPrinted("it passes the model's calls on as text")
    return reply


def _in_known_formats(text: str, prose: str, tools: Schemas) -> Iterator[Found]:
    for call_format in FORMATS.values():
        if call_format.only_at_start:
            continue  # plain JSON
        starts = [match.start() for match in re.finditer(re.escape(call_format.opening), prose)][:_MOST_TRIES]
        for start, limit in zip(starts, [*starts[1:], len(text)], strict=False):
            end = limit
            if call_format.closing:
                end = text.rfind(call_format.closing, start, limit) + len(call_format.closing)
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                name, arguments = call_format.read(text[start:end].rstrip(), tools)
                if arguments or not tools[name].get("required"):
                    yield start, end, [(name, arguments)]


def _as_json(text: str, prose: str, tools: Schemas) -> Iterator[Found]:
    position = 0
    for _ in range(_MOST_TRIES):
        if not (start := _JSON_START.search(prose, position)):
            return
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.end()
            continue
        items = value.get("tool_calls", [value]) if isinstance(value, dict) else value
        calls = [_call_in(item, tools) for item in items] if isinstance(items, list) else []
        if calls and all(calls):
            yield start.start(), position, [call for call in calls if call]


def _call_in(value: Any, tools: Schemas) -> tuple[str, dict[str, Any]] | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = next((value[key] for key in ("name", "tool", "tool_name", "function", "action") if key in value), None)
    arguments = next((value[key] for key in _ARGUMENT_KEYS if key in value), None)
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if isinstance(name, str) and name in tools and isinstance(arguments, dict) and "description" not in value:
        return name, arguments
    return None


def _looks_like_a_call(text: str, tools: Schemas) -> bool:
    """By its shape, since there is no end of formats: a tool's name where a call's would be, and then arguments."""
    name = rf"(?:\w+\.)?(?:{'|'.join(map(re.escape, tools))})"
    keys = "|".join(_ARGUMENT_KEYS)
    shapes = (
        rf"(?:{_MARKER.pattern})(?:[^\n]{{0,80}}\n?[^\n]{{0,80}}(?<![a-z]){name}\b|[^<\s]{{0,20}}\s*[\[{{])",
        rf"^\[?(?:print\()?{name}\((?:(?:\w+ ?=|[\"'{{]).*)?\)\]?\Z",
        rf"^\W{{0,6}}(?:\w+\W?: ?)?{name}(?:\[ARGS\]|\s*\{{\s*\"|\": ?\{{|>\s*<|\n\W?(?:Action Input|ARGS)\b)",
        rf"""["'](?:name|tool|function|action)["']: ?["']{name}["'](?:,\s*["'](?:{keys})|\s*}}\Z)""",
    )
    return bool(re.search("|".join(shapes), text.strip(), re.IGNORECASE | re.MULTILINE))
