"""Putting messages and tools in the form that every server takes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolCall, ToolMessage

from agent.messages.transcript import MAKER
from agent.text.strings import defuse_special_tokens

Change = Callable[[dict[str, Any]], dict[str, Any]]
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_NAME_SCHEMAS = ("properties", "$defs", "definitions")


def for_a_server(messages: Sequence[BaseMessage], model: str) -> list[BaseMessage]:
    """Anthropic, Gemini and many chat templates take a single system message, at the start."""
    instructions = [message.text for message in messages if isinstance(message, SystemMessage)]
    system = [SystemMessage("\n\n".join(instructions))] if instructions else []
    return [*system, *_portable([message for message in messages if not isinstance(message, SystemMessage)], model)]


def _portable(messages: Sequence[BaseMessage], model: str) -> Iterator[BaseMessage]:
    """Another model's blocks and signatures would be refused, and so might its ids."""
    numbers = count()
    ids: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            call_id = ids.get(message.tool_call_id, message.tool_call_id)
            text = defuse_special_tokens(message.text)
            message = message.model_copy(update={"content": text, "tool_call_id": call_id})
        elif isinstance(message, AIMessage):
            ids = {}
            if message.response_metadata.get(MAKER, model) != model:
                ids = {call["id"]: f"call{next(numbers):05}" for call in message.tool_calls}  # Mistral wants nine
                calls = [ToolCall(name=c["name"], args=c["args"], id=ids[c["id"]]) for c in message.tool_calls]
                message = AIMessage(str(message.text), tool_calls=calls)
        yield message


def with_whole_schema(tool: dict[str, Any]) -> dict[str, Any]:
    return with_parameters_changed(tool, lambda schema: _whole({"type": "object", **schema}))


def with_parameters_changed(tool: dict[str, Any], change: Change) -> dict[str, Any]:
    if "function" not in tool:
        return tool
    return tool | {"function": tool["function"] | {"parameters": change(tool["function"].get("parameters", {}))}}


def with_parts_changed(schema: dict[str, Any], change: Change) -> dict[str, Any]:
    """Applies `change` to each schema that is directly inside this one."""

    def changed(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(changed, part))
        return change(part) if isinstance(part, dict) else part

    result = schema | {key: changed(schema[key]) for key in _HOLD_SCHEMAS if key in schema}
    for key in _NAME_SCHEMAS:
        if isinstance(schema.get(key), dict):
            result[key] = {name: changed(part) for name, part in schema[key].items()}
    return result


def _whole(schema: dict[str, Any]) -> dict[str, Any]:
    """Some providers refuse an array with no `items`, or an object with no `properties`."""
    whole = with_parts_changed(schema, _whole)
    kinds = schema.get("type") if isinstance(schema.get("type"), list) else [schema.get("type")]
    needed = {"array": "items", "object": "properties"}
    return whole | {key: {} for kind, key in needed.items() if kind in (kinds or []) and key not in whole}
