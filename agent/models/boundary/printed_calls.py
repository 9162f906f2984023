"""Reading tool calls that arrive as text, in some model's own markup or as JSON.

A server prints them when it doesn't know the model's format. A model that is asked for ReAct text may write them too.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolCall

from agent.core.errors import CallPrinted
from agent.messages.signature import loose_name
from agent.messages.transcript import new_call_id
from agent.models.calls import FORMATS, Schemas
from agent.text.strings import MARKDOWN_CODE, json_or_text
from agent.text.thinking import strip_thinking

Found = tuple[int, int, list[tuple[str, dict[str, Any]]]]  # where it starts and ends, and the calls
_LAST_BLOCK = re.compile(r"```\w*\s*([^`]+?)\s*```\Z")
CALL_MARKER = re.compile(
    r"<[|｜]?(?:\w+[:｜])?(?:tool[_▁ ]?(?:call|use|code)|function(?:_?call|=|>| name)|invoke |python_tag|action_start)"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\.|\bfunctools\[",
    re.IGNORECASE,
)
_WRAPPING = re.compile(r"(?:</?[|｜]?[\w▁:]+[|｜]?>|\[/?[A-Z_]+\]|functools|[\s;,])*")
_JSON_START = re.compile(r'(?:\[\s{0,20})?\{\s*"')
_NAME_KEYS = ("action", "tool", "tool_name", "name", "function")
_ARGUMENT_KEYS = ("action_input", "tool_input", "arguments", "args", "parameters", "input")
_MOST_TRIES = 50


@dataclass(frozen=True)
class JsonCall:
    """A JSON object, taken as a call."""

    name: str | None
    has_arguments: bool
    arguments: Any
    others: dict[str, Any]  # the rest of its fields


def read_json_call(value: dict[str, Any], known: Collection[str]) -> JsonCall:
    """Where several fields may hold the name, one that holds a `known` name is taken first."""
    fields = dict(value)
    for wrapper in ("function", "action", "tool_call"):
        if isinstance(fields.get(wrapper), dict):
            fields |= fields.pop(wrapper)
    fields = {re.sub("[ -]", "_", key.lower()): part for key, part in fields.items()}
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in fields), "")
    name_keys = [key for key in _NAME_KEYS if isinstance(fields.get(key), str)]
    if arguments_key:  # otherwise the later ones may be arguments
        name_keys.sort(key=lambda key: loose_name(fields[key]) not in map(loose_name, known))
    name = fields.pop(name_keys[0]) if name_keys else None
    return JsonCall(name, bool(arguments_key), fields.pop(arguments_key) if arguments_key else None, fields)


def with_printed_calls_read(reply: AIMessage, tools: Schemas) -> AIMessage:
    """Raises `CallPrinted` where a call may be meant, and it isn't safe to say which, or whether."""
    text = strip_thinking(reply.text).strip()
    block = _LAST_BLOCK.search(text)
    if block and not block.start():
        text, block = block[1], None
    prose = MARKDOWN_CODE.sub(lambda code: " " * len(code[0]), text)  # code is only shown
    found = list(_in_known_formats(text, prose, tools)) or list(_as_json(text, prose, tools))
    if found and (lead := _lead_up(found, text, prose, tools)) is not None:
        calls = [ToolCall(name=n, args=a, id=new_call_id(), type="tool_call") for *_, read in found for n, a in read]
        return reply.model_copy(update={"content": lead, "tool_calls": calls})
    if found or _looks_like_a_call(prose, tools) or (block and _looks_like_a_call(block[1], tools)):
        raise CallPrinted("it passes the model's calls on as text")
    return reply


def _lead_up(found: list[Found], text: str, prose: str, tools: Schemas) -> str | None:
    """What the model said before its calls. None if it isn't safe to make them."""
    lead, rest = text[: found[0][0]], text[found[-1][1] :]
    if any(name in rest for name in tools) and CALL_MARKER.search(rest):  # another call, which wasn't read
        return None
    if marker := CALL_MARKER.search(prose, 0, found[0][1]):
        return lead[: marker.start()].strip()
    return "" if _WRAPPING.fullmatch(lead + rest) else None  # bare JSON beside prose may be an example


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
    call = read_json_call(value, tools)
    arguments = json_or_text(call.arguments) if isinstance(call.arguments, str) else call.arguments
    if call.name and call.name in tools and isinstance(arguments, dict) and "description" not in call.others:
        return call.name, arguments
    return None


def _looks_like_a_call(text: str, tools: Schemas) -> bool:
    """By its shape, since there is no end of formats: a tool's name where a call's would be, and then arguments."""
    name = rf"(?:\w+\.)?(?:{'|'.join(map(re.escape, tools))})"
    keys = "|".join(_ARGUMENT_KEYS)
    shapes = (
        rf"(?:{CALL_MARKER.pattern})(?:[^\n]{{0,80}}\n?[^\n]{{0,80}}(?<![a-z]){name}\b|[^<\s]{{0,20}}\s*[\[{{])",
        rf"^\[?(?:print\()?{name}\((?:(?:\w+ ?=|[\"'{{]).*)?\)\]?\Z",
        rf"^\W{{0,6}}(?:\w+\W?: ?)?{name}(?:\[ARGS\]|\s*\{{\s*\"|\": ?\{{|>\s*<|\n\W?(?:Action Input|ARGS)\b)",
        rf"""["'](?:name|tool|function|action)["']: ?["']{name}["'](?:,\s*["'](?:{keys})|\s*}}\Z)""",
    )
    return bool(re.search("|".join(shapes), text.strip(), re.IGNORECASE | re.MULTILINE))
