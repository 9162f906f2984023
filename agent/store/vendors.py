"""Conversations as Anthropic, Gemini, Bedrock and OpenAI's Responses write them.

Each part is first respelt as one of Anthropic's blocks, which LangChain can translate.
"""

import json
from collections import defaultdict
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from pydantic.alias_generators import to_snake

from agent.messages.transcript import THOUGHT, new_call_id
from agent.text.strings import json_text

Json = dict[str, Any]
_BLOCKS = (None, "tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use", "refusal")
_STEPS = ("reasoning", "item_reference", "compaction")
_STEP_ENDINGS = ("_call", "_call_output", "_list_tools", "_approval_request", "_approval_response")
_FILES = ("image", "document", "video", "audio")


def is_a_vendors(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() & {"data", "tool_calls", "tool_call_id"}:
        return False
    content = item.get("content")
    if "parts" in item or item.get("type") == "message" or _is_a_step(item):
        return True
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    return any(part.get("type") in _BLOCKS or part.keys() & {"source", "cache_control", "citations"} for part in parts)


def _is_a_step(item: Json) -> bool:
    """An item of Responses that is no message."""
    return item.get("type") in _STEPS or str(item.get("type")).endswith(_STEP_ENDINGS)


def add_turn(messages: list[BaseMessage], item: Json, role: str) -> None:
    """One turn can be several messages, since it holds tools' results. Several items can be one reply."""
    if _is_a_step(item):
        role, blocks = "assistant", _step_blocks(item)
    else:
        blocks = _blocks(item["parts"] if "parts" in item else item["content"])
    if role != "assistant":  # a result must follow its call
        blocks.sort(key=lambda block: block["type"] != "tool_result")
    for is_result, group in groupby(blocks, lambda block: block["type"] == "tool_result"):
        if is_result:
            for block in group:
                messages.append(_result(block, messages))
        elif role == "assistant":
            _add_reply(messages, list(group))
        else:
            messages += convert_to_messages([{"role": role, "content": _content(list(group))}])


def _add_reply(messages: list[BaseMessage], blocks: list[Json]) -> None:
    parts: dict[str, list[Any]] = defaultdict(list)
    for part in AIMessage(list(blocks), response_metadata={"model_provider": "anthropic"}).content_blocks:
        parts[part["type"]].append(part)
    text, calls = "".join(part["text"] for part in parts["text"]), parts["tool_call"]
    thoughts = [part["reasoning"] for part in parts["reasoning"]]
    if not (text or calls or any(thoughts)):
        return
    last = messages[-1] if messages else None
    if isinstance(last, AIMessage) and (calls or last.tool_calls or not last.text):
        messages.pop()
        text, calls = "\n\n".join(filter(None, [last.text, text])), [*last.tool_calls, *calls]
        thoughts.insert(0, last.additional_kwargs.get(THOUGHT, ""))
    # The thinking stays to be read. Only the model that signed it would take it back.
    thought = "\n\n".join(filter(None, thoughts))
    calls = [{"name": call["name"], "args": call["args"], "id": call["id"] or new_call_id()} for call in calls]
    messages.append(AIMessage(text, tool_calls=calls, additional_kwargs={THOUGHT: thought} if thought else {}))


def _result(block: Json, earlier: list[BaseMessage]) -> ToolMessage:
    """With no id, as Gemini's may have, it answers the first open call of its name."""
    answered = set()
    for asking in reversed(earlier):
        if isinstance(asking, ToolMessage):
            answered.add(asking.tool_call_id)
            continue
        key, wanted = ("id", block["tool_use_id"]) if block.get("tool_use_id") else ("name", block.get("name"))
        for call in getattr(asking, "tool_calls", []):
            if call["id"] not in answered and call[key] == wanted:
                content = _content(_blocks(block.get("content")))
                status = "error" if block.get("is_error") else "success"
                return ToolMessage(content, tool_call_id=call["id"], name=call["name"], status=status)
        break
    raise ValueError("it has a tool_result that answers no call just before it")


def _content(blocks: list[Json]) -> Any:
    if all(block["type"] == "text" for block in blocks):
        return "\n".join(block["text"] for block in blocks)
    return [{"type": "text", "text": block["text"]} if block["type"] == "text" else block for block in blocks]


def _blocks(content: Any) -> list[Json]:
    parts = content if isinstance(content, list) else [content]
    return [block for part in parts if part and (block := _block(part))]


def _block(part: Json | str) -> Json | None:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if "type" not in part:
        return _untyped_block(_fields(part))
    if part["type"] in ("input_text", "output_text", "refusal"):
        return {"type": "text", "text": part["refusal" if part["type"] == "refusal" else "text"]}
    return {"id": None} | part if part["type"] == "tool_use" else part


def _untyped_block(part: Json) -> Json | None:
    """Gemini's and Bedrock's parts are told apart by their keys."""
    if "text" in part:
        return {"type": "thinking", "thinking": part["text"]} if part.get("thought") else {**part, "type": "text"}
    if block := _call_or_result(part) or _file(part):
        return block
    if reasoning := _fields(part.get("reasoning_content")).get("reasoning_text"):
        return {"type": "thinking", "thinking": reasoning["text"]}
    for key in ("json", "executable_code", "code_execution_result"):
        if key in part:
            return {"type": "text", "text": json_text(part[key])}
    if quoted := _fields(part.get("citations_content")):
        return {"type": "text", "text": _content(_blocks(quoted["content"]))}
    if guarded := part.get("guard_content"):
        return _block(guarded.get("text") or guarded)
    if unknown := part.keys() - {"cache_point", "thought_signature", "thought", "reasoning_content"}:
        raise ValueError(f"it has a part of an unknown kind, {min(unknown)!r}")
    return None


def _call_or_result(part: Json) -> Json | None:
    if call := _fields(part.get("function_call") or part.get("tool_use")):
        return _call(call.get("id") or call.get("tool_use_id"), call["name"], call.get("args") or call.get("input"))
    if result := _fields(part.get("function_response")):
        text = json_text(result.get("response", {}))
        return {"type": "tool_result", "tool_use_id": result.get("id"), "name": result["name"], "content": text}
    if result := _fields(part.get("tool_result")):
        return result | {"type": "tool_result", "is_error": result.get("status") == "error"}
    return None


def _file(part: Json) -> Json | None:
    if file := _fields(part.get("inline_data") or part.get("file_data")):
        return {"type": "image" if file.get("mime_type", "").startswith("image/") else "file", **file}
    return next(({"type": kind, **part[kind]} for kind in _FILES if kind in part), None)


def _step_blocks(item: Json) -> list[Json]:
    """What the server ran itself, such as a search, is left out: its outcome is in the reply."""
    if item["type"] == "function_call":
        return [_call(item["call_id"], item["name"], arguments_in(item.get("arguments") or "{}"))]
    if item["type"] == "custom_tool_call":
        return [_call(item["call_id"], item["name"], {"input": item["input"]})]
    if item["type"] in ("function_call_output", "custom_tool_call_output"):
        return [{"type": "tool_result", "tool_use_id": item["call_id"], "content": item["output"]}]
    if item["type"] == "reasoning":
        parts = item.get("content") or item.get("summary") or []
        return [{"type": "thinking", "thinking": part["text"]} for part in parts]
    return []


def arguments_in(text: str) -> Json:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"input": text}


def _call(call_id: str | None, name: str, arguments: Json | None) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments or {}}


def _fields(part: Json | None) -> Json:
    """REST writes functionCall. An SDK writes function_call, and null for all that a part doesn't hold."""
    return {to_snake(key): value for key, value in (part or {}).items() if value is not None}
