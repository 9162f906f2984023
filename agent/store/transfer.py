"""Conversations as files: LangChain's `messages_to_dict` JSON, lists of role and content, and vendors' own forms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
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
from agent.store import app_exports, vendors
from agent.text.strings import json_text, one_line

LARGEST_FILE_BYTES = 256 * 2**20
_DEEPEST = 100
_TOO_DEEP = f"it is nested over {_DEEPEST} deep"
_ROLE_NAMES = {**ROLES, "model": "assistant", "bot": "assistant", "developer": "system"}


def exported(messages: Sequence[BaseMessage]) -> str:
    return json_text(messages_to_dict(messages), indent=2)


def read_messages(file: Path, title: str | None = None) -> list[BaseMessage]:
    """`title` picks one of the conversations in an app's export."""
    found = _json_or_lines(read_text(file, LARGEST_FILE_BYTES), file)
    system, items = _system_and_items(found) if isinstance(found, dict) else ([], found)
    if not isinstance(items, list):
        items = []
    if items and all(map(app_exports.is_a_conversation, items)):
        items = _exported_turns(items, title, file)
    messages: list[BaseMessage] = []
    for number, item in [*enumerate(system), *enumerate(items, 1)]:
        try:
            _add(messages, item, number)
        except KeyError as error:
            raise UsageError(f"{file}: message {number} has no {error}. Nothing was imported.") from None
        except (ValueError, TypeError, AttributeError, NotImplementedError, RecursionError) as error:
            cause = one_line(str(error).partition("For ")[0], 200).rstrip(".")
            raise UsageError(f"{file}: message {number} can't be read: {cause}. Nothing was imported.") from None
    if not (items and messages):
        raise UsageError(f"{file} holds no messages. It must be a JSON list of them, or have one on each line.")
    return messages


def _system_and_items(found: dict[str, Any]) -> tuple[list[Any], Any]:
    """Of a request to one of the APIs, or of a file that is one message or one conversation."""
    config = found["config"] if isinstance(found.get("config"), dict) else {}  # as Gemini's SDK takes it
    fields = {key.lower().replace("_", ""): value for key, value in (config | found).items() if value}
    items: Any = next((fields[key] for key in ("messages", "contents", "history", "input") if key in fields), [])
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    if isinstance(items, list) and isinstance(fields.get("output"), list):
        items = [*items, *fields["output"]]
    if not items and (fields.keys() & {"role", "data", "parts"} or app_exports.is_a_conversation(found)):
        return [], [found]
    system = next((fields[key] for key in ("system", "systeminstruction", "instructions") if key in fields), None)
    parts = system.get("parts", system) if isinstance(system, dict) else system
    return [{"role": "system", "parts": parts}], items


def _exported_turns(conversations: list[Any], title: str | None, file: Path) -> list[Any]:
    named = [each for each in conversations if len(conversations) == 1 or app_exports.title_of(each) == title]
    if len(named) > 1:
        raise UsageError(f"{file} holds {len(named)} conversations called {title!r}. Change the title of one there.")
    if not named:
        example = one_line(app_exports.title_of(conversations[0]), 200)
        remedy = f"Give one's title as --name, such as {example!r}."
        raise UsageError(f"{file} holds {len(conversations):,} conversations. {remedy}")
    try:
        return app_exports.turns_of(named[0])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{file}: the conversation can't be read ({error!r}). Nothing was imported.") from None


def _add(messages: list[BaseMessage], item: Any, number: int) -> None:
    if vendors.is_a_vendors(item):
        role = str(item.get("role") or item.get("type") or "user").strip().lower()
        vendors.add_turn(messages, item, _ROLE_NAMES.get(role, role))
        _check_depth([item, [getattr(message, "tool_calls", []) for message in messages[-1:]]])
        return
    message = read_message(item)
    if message.type not in (*ROLES, "function"):
        raise ValueError(f"a {message.type!r} entry isn't part of a conversation")
    if isinstance(message, FunctionMessage):
        message = _as_tool_result(message, messages, f"call_{number}")
    messages.append(message)


def _json_or_lines(text: str, file: Path) -> Any:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and lines[0][1].startswith("{") and lines[0][1].endswith("}"):
        return [parse_json(line, f"{file}, line {number}") for number, line in lines]
    return parse_json(text, str(file))


def read_message(item: Any) -> BaseMessage:
    """Raises ValueError and the like."""
    try:
        message = _read_message(item)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    _check_depth([item, getattr(message, "tool_calls", [])])
    return message


def _check_depth(level: list[Any]) -> None:
    for _ in range(_DEEPEST):
        lists = [part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list)]
        if not (level := [part for parts in lists for part in parts]):
            return
    raise ValueError(_TOO_DEEP)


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
    return _from_role_and_content(fields)


def _from_role_and_content(fields: dict[str, Any]) -> BaseMessage:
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
        arguments = vendors.arguments_in(call["arguments"])
        asking.tool_calls = [{"name": call["name"], "args": arguments, "id": call_id, "type": "tool_call"}]
    return ToolMessage(result.content, tool_call_id=call_id, name=result.name)
