"""Conversations as files: LangChain's `messages_to_dict` JSON, and OpenAI's lists of role and content."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
    message_chunk_to_message,
    messages_from_dict,
    messages_to_dict,
)

from agent.config.paths import read_text
from agent.config.syntax import parse_json
from agent.core.errors import UsageError
from agent.messages.transcript import ROLES
from agent.text.strings import json_text, one_line

LARGEST_FILE_BYTES = 256 * 2**20
_DEEPEST = 100
_ROLE_NAMES = {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "developer": "system",
}


def exported(messages: Sequence[BaseMessage]) -> str:
    return json_text(messages_to_dict(messages), indent=2)


def read_messages(file: Path) -> list[BaseMessage]:
    items = _json_or_lines(read_text(file, LARGEST_FILE_BYTES), file)
    if isinstance(items, dict):
        fields = {key.lower(): value for key, value in items.items()}
        items = fields.get("messages") or [items] * bool(fields.keys() & {"role", "data"})
    if not isinstance(items, list) or not items:
        raise UsageError(f"{file} holds no messages. It must be a JSON list of them, or have one on each line.")
    messages: list[BaseMessage] = []
    for number, item in enumerate(items, 1):
        try:
            message = read_message(item)
            if message.type not in (*ROLES, "function"):
                raise ValueError(f"a {message.type!r} entry isn't part of a conversation")
            if isinstance(message, FunctionMessage):
                message = _as_tool_result(message, messages, f"call_{number}")
        except KeyError as error:
            raise UsageError(f"{file}: message {number} has no {error}. Nothing was imported.") from None
        except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
            cause = one_line(str(error).partition("For ")[0], 200).rstrip(".")
            raise UsageError(f"{file}: message {number} can't be read: {cause}. Nothing was imported.") from None
        messages.append(message)
    return messages


def _json_or_lines(text: str, file: Path) -> Any:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and lines[0][1].startswith("{") and lines[0][1].endswith("}"):
        return [parse_json(line, f"{file}, line {number}") for number, line in lines]
    return parse_json(text, str(file))


def read_message(item: Any) -> BaseMessage:
    """Raises ValueError and the like."""
    try:
        message = _read_message(item)
        is_too_deep = _is_too_deep([item, getattr(message, "tool_calls", [])])
    except RecursionError:
        is_too_deep = True
    if is_too_deep:
        raise ValueError(f"it is nested over {_DEEPEST} deep")
    return message


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(_DEEPEST):
        lists = [part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list)]
        if not (level := [part for parts in lists for part in parts]):
            return False
    return True


def _read_message(item: Any) -> BaseMessage:
    if not isinstance(item, dict):
        raise ValueError("it isn't a JSON object")
    fields = {key.lower(): value for key, value in item.items()}
    if "data" in fields:
        message = message_chunk_to_message(messages_from_dict([fields])[0])
        if not isinstance(message, ChatMessage):
            return message
        if message.role.lower() not in {*_ROLE_NAMES, *ROLES.values()}:  # a speaker's name
            return HumanMessage(f"{message.role}: {message.text}")
        fields = {"role": message.role, "content": message.content}
    if "role" not in fields and "type" in fields:
        fields["role"] = fields.pop("type")
    role = str(fields["role"]).strip().lower()
    if fields.keys() & {"tool_calls", "function_call"}:
        fields.setdefault("content", None)
    if isinstance(content := fields["content"], list):
        content = [_as_block(part) for part in content]
    for call in fields.get("tool_calls") or []:
        if "function" in call:
            call["function"]["arguments"] = call["function"].get("arguments") or "{}"
    return convert_to_messages([{**fields, "role": _ROLE_NAMES.get(role, role), "content": content or ""}])[0]


def _as_block(part: Any) -> Any:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("tool_use", "tool_result"):
        raise ValueError(f"it has a {kind} block, and only OpenAI's form of tool calls is read")
    if kind in ("input_text", "output_text"):
        return {"type": "text", "text": part["text"]}
    return part


def _as_tool_result(result: FunctionMessage, earlier: list[BaseMessage], call_id: str) -> BaseMessage:
    """Until late 2023 a call was a `function_call`, and had no id. Servers now refuse that form."""
    asking = earlier[-1] if earlier else None
    if isinstance(asking, AIMessage) and (call := asking.additional_kwargs.pop("function_call", None)):
        try:
            arguments = dict(json.loads(call["arguments"]))
        except (ValueError, TypeError):
            arguments = {"input": call["arguments"]}
        asking.tool_calls = [ToolCall(name=call["name"], args=arguments, id=call_id, type="tool_call")]
    return ToolMessage(result.content, tool_call_id=call_id, name=result.name)
