"""Making one trustworthy message out of a stream's chunks."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import chain, repeat
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCall, ToolCallChunk
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks
from langchain_core.messages.tool import tool_call_chunk

from agent.messages.transcript import MALFORMED, SEND_BACK, SURPRISE, new_call_id
from agent.models.boundary.call_pieces import Calls, RawCall

# What the servers' words for the end of a reply mean, the gravest first. Any other is kept as it is.
ENDINGS = {
    "refusal": "refus",
    "content_filter": "filter|safety|sensitive|recitation|prohibited|blocklist|guardrail|moderat"
    "|spii|armor|escalation|^pup_",
    "length": "length|max_.*tokens|limit|context_window|continuation",
    "error": "error|fail|abort|cancel|interrupt|time_?d?_?out|insufficient|overload|malformed|incomplete|unload"
    "|other$|unspecified|unexpected|too_many|missing",
    "stop": "^(?:stop|end|eos|tool|function|complete|finish|done|success|normal|null|none|$)",
}
# These count only alone: "other" is also LangChain's word for an ending that it doesn't know.
_SAY_NOTHING = {"", "other", "finish_reason_unspecified"}

_KEPT_METADATA = ("model_provider", "output_version", SURPRISE)


def assemble(chunks: Sequence[AIMessage], tools: Collection[str]) -> AIMessage:
    whole, raw = _joined(chunks), _raw_calls(chunks, tools)
    calls: list[ToolCall] = []
    malformed: dict[str, str] = {}
    for call in raw:
        call_id = call.id if call.id and all(call.id != earlier["id"] for earlier in calls) else new_call_id()
        if (arguments := call.arguments) is None:
            malformed[call_id] = call.text
        calls.append(ToolCall(name=call.name or "unnamed", args=arguments or {}, id=call_id))
    ours = {MALFORMED: malformed, SEND_BACK: _to_send_back(chunks, raw)}
    return AIMessage(
        whole.content if calls else _answer_alone(whole),
        id=uuid4().hex,  # the loop merges messages that share an id, and some servers reuse theirs
        tool_calls=calls,
        usage_metadata=_usage(chunks, whole),
        additional_kwargs=whole.additional_kwargs | {key: value for key, value in ours.items() if value},
        response_metadata={
            **{k: v for k, v in whole.response_metadata.items() if k in _KEPT_METADATA},
            "finish_reason": _finish_reason(chunks),
        },
    )


class SpokenText:
    """The text of each chunk in turn, less what the Responses API marks as commentary."""

    def __init__(self) -> None:
        self._commentary: set[Any] = set()

    def __call__(self, chunk: AIMessage) -> str:
        blocks = [block for block in chunk.content if isinstance(block, dict)]
        self._commentary |= {block.get("index") for block in blocks if block.get("phase") == "commentary"}
        return "" if any(block.get("index") in self._commentary for block in blocks) else str(chunk.text)


def is_blocked(chunk: AIMessage) -> bool:
    """Gemini has refused the prompt itself. No finish reason follows, so the stream would seem to have broken off."""
    return bool((chunk.response_metadata.get("prompt_feedback") or {}).get("block_reason"))


def _usage(chunks: Sequence[AIMessage], whole: AIMessage) -> UsageMetadata | None:
    """Over Chat Completions a count is the total so far, and some servers send one with every chunk."""
    counts = [chunk.usage_metadata for chunk in chunks if chunk.usage_metadata]
    return counts[-1] if counts and whole.response_metadata.get("model_provider") == "openai" else whole.usage_metadata


def _joined(chunks: Sequence[AIMessage]) -> AIMessage:
    if parts := [chunk for chunk in chunks if isinstance(chunk, AIMessageChunk)]:
        return add_ai_message_chunks(*map(_without_pieces, parts))
    return chunks[-1] if chunks else AIMessage("")  # a model that doesn't stream gives one whole message


def _without_pieces(chunk: AIMessageChunk) -> AIMessageChunk:
    if SEND_BACK not in chunk.response_metadata:
        return chunk
    others = {key: value for key, value in chunk.response_metadata.items() if key != SEND_BACK}
    return chunk.model_copy(update={"response_metadata": others, "tool_call_chunks": []})


def _answer_alone(reply: AIMessage) -> str | list[Any]:
    """Over Responses a reply may be several messages: remarks on the way, and then the answer, at times twice."""
    texts = [block for block in reply.content if isinstance(block, dict) and block.get("type") == "text"]
    if len(texts) < 2 or reply.response_metadata.get("model_provider") != "openai":
        return reply.content
    final = [block for block in texts if block.get("phase") != "commentary"] or texts
    return "\n\n".join(dict.fromkeys(block["text"] for block in final if block.get("text")))


def _raw_calls(chunks: Sequence[AIMessage], tools: Collection[str]) -> list[RawCall]:
    calls = Calls(tools)
    for chunk in chunks:
        extras = [fields for piece in chunk.response_metadata.get(SEND_BACK, []) for fields in piece["calls"]]
        for piece, fields in zip(_pieces(chunk), chain(extras, repeat(dict[str, Any]())), strict=False):
            send_back = calls.add(piece).send_back
            send_back |= {place: send_back.get(place, {}) | values for place, values in fields.items() if values}
    return calls.found


def _pieces(message: AIMessage) -> list[ToolCallChunk]:
    if isinstance(message, AIMessageChunk):
        return message.tool_call_chunks
    valid = [(call["name"], json.dumps(call["args"]), call["id"]) for call in message.tool_calls]
    broken = [(call["name"], call["args"] or "?", call["id"]) for call in message.invalid_tool_calls]
    return [
        tool_call_chunk(name=name or "unnamed", args=arguments, id=call_id, index=n)
        for n, (name, arguments, call_id) in enumerate([*valid, *broken])
    ]


def _to_send_back(chunks: Sequence[AIMessage], calls: list[RawCall]) -> dict[str, Any] | None:
    values: dict[str, list[Any]] = {}
    for chunk in chunks:
        for piece in chunk.response_metadata.get(SEND_BACK, []):
            if calls or piece["with_answer"]:
                for name, value in piece["message"].items():
                    values.setdefault(name, []).append(value)
    if not (values or any(call.send_back for call in calls)):
        return None
    message = {name: _joined_field(pieces) for name, pieces in values.items()}
    return {"message": message, "calls": [call.send_back for call in calls]}


def _joined_field(pieces: list[Any]) -> Any:
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if all(isinstance(piece, list) for piece in pieces):
        return _joined_blocks(list(chain(*pieces)))
    return pieces[-1]


def _joined_blocks(pieces: list[Any]) -> list[Any]:
    """OpenRouter streams each block of reasoning in pieces, which repeat its type and index."""
    blocks: list[Any] = []
    for piece in pieces:
        last = blocks[-1] if blocks and isinstance(blocks[-1], dict) and isinstance(piece, dict) else None
        if not last or "data" in piece or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            blocks.append(piece)
            continue
        texts = {key: (last.get(key) or "") + piece[key] for key in ("text", "summary", "thinking") if piece.get(key)}
        blocks[-1] = last | {key: value for key, value in piece.items() if value} | texts
    return blocks


def _finish_reason(chunks: Sequence[AIMessage]) -> str:
    """Read chunk by chunk: merging them would join a repeated reason into "lengthlength"."""
    if any(map(is_blocked, chunks)):
        return "content_filter"
    keys = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    said = {str(chunk.response_metadata.get(key) or "").lower() for chunk in chunks for key in keys}
    said = (said - _SAY_NOTHING) or said
    meanings = {next((m for m, words in ENDINGS.items() if re.search(words, word)), word) for word in said}
    if any(chunk.response_metadata.get("model_provider") == "google_genai" for chunk in chunks):
        meanings = {meaning if meaning in ENDINGS else "error" for meaning in meanings}  # only its STOP is a success
    meanings.discard("stop")
    return next((ending for ending in ENDINGS if ending in meanings), min(meanings, default="stop"))
