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

from agent.config.paths import read_json
from agent.core.errors import UsageError
from agent.messages.transcript import ROLES
from agent.text.strings import json_text, one_line

LARGEST_FILE_BYTES = 256 * 2**20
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
    content = read_json(file, LARGEST_FILE_BYTES)
    items = content.get("messages") if isinstance(content, dict) else content
    if not isinstance(items, list) or not items:
        raise UsageError(f"{file} holds no messages. It must be a JSON list of them.")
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


def read_message(item: Any) -> BaseMessage:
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
