"""Making one trustworthy message out of a stream's chunks."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCall
from langchain_core.messages.ai import add_ai_message_chunks

from agent.messages.transcript import MALFORMED, new_call_id

_REASONS = {"max_tokens": "length", "max_output_tokens": "length", "safety": "content_filter"}


def assemble(chunks: Sequence[AIMessage]) -> AIMessage:
    whole = _joined(chunks)
    calls: list[ToolCall] = []
    malformed: dict[str, str] = {}
    for name, arguments, call_id in _raw_calls(whole):
        if not call_id or any(call_id == earlier["id"] for earlier in calls):
            call_id = new_call_id()
        if (parsed := _parse_arguments(arguments)) is None:
            malformed[call_id] = arguments
        calls.append(ToolCall(name=name or "unnamed", args=parsed or {}, id=call_id))
    return AIMessage(
        whole.content,
        id=uuid4().hex,  # the loop merges messages that share an id, and some servers reuse theirs
        tool_calls=calls,
        usage_metadata=whole.usage_metadata,
        additional_kwargs={**whole.additional_kwargs, **({MALFORMED: malformed} if malformed else {})},
        response_metadata={
            **{k: v for k, v in whole.response_metadata.items() if k in ("model_provider", "output_version")},
            "finish_reason": _finish_reason(chunks),
        },
    )


def _joined(chunks: Sequence[AIMessage]) -> AIMessage:
    if parts := [chunk for chunk in chunks if isinstance(chunk, AIMessageChunk)]:
        return add_ai_message_chunks(*parts)
    return chunks[-1] if chunks else AIMessage("")  # a model that doesn't stream gives one whole message


def _raw_calls(message: AIMessage) -> list[tuple[str | None, str, str | None]]:
    # A chunk's own `tool_calls` would complete half-written JSON: {"x": "12 becomes {"x": "12"}.
    if isinstance(message, AIMessageChunk):
        return [(call["name"], call["args"] or "{}", call["id"]) for call in message.tool_call_chunks]
    valid = [(call["name"], json.dumps(call["args"]), call["id"]) for call in message.tool_calls]
    return [*valid, *((call["name"], call["args"] or "?", call["id"]) for call in message.invalid_tool_calls)]


def _parse_arguments(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _finish_reason(chunks: Sequence[AIMessage]) -> str:
    """Read chunk by chunk: merging them would join a repeated reason into "lengthlength"."""
    keys = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    said = {str(chunk.response_metadata.get(key)).lower() for chunk in chunks for key in keys}
    reasons = {_REASONS.get(reason, reason) for reason in said}
    return next((r for r in ("refusal", "content_filter", "length", "error") if r in reasons), "stop")
