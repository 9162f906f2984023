"""A Hugging Face model, which replies to messages. Its methods may be called from another process."""

import json
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import tool_call_chunk

from agent.config.prompts import Prompts
from agent.core.errors import ContextOverflow
from agent.core.monitor import Monitor
from agent.engine.decode import Decoding
from agent.engine.disk import TensorCache
from agent.engine.hardware import memory_errors
from agent.engine.loaded import LoadOptions, shared_model
from agent.engine.reader import Readers, shared_length
from agent.messages.transcript import FIXED, SURPRISE
from agent.models.abilities import UNKNOWN_CONTEXT_WINDOW
from agent.models.local.reply import ReplyText
from agent.models.local.template import ChatTemplate, Tools
from agent.models.local.writer import Writer

DEFAULT_MAX_TOKENS = 1024
THINKING_TOKENS = {"low": 256, "medium": 1024, "high": 4096}
_LEAST_REPLY_ROOM = 128
_PREFIX_CACHE_BYTES = 2 * 2**30

Options = dict[str, Any]


class LocalModel:
    def __init__(self, name: str, folder: Path, monitor: Monitor, prefix_cache: Path, **loading: Any) -> None:
        options = LoadOptions(name, folder, **loading)
        self.loaded = loaded = shared_model(options, monitor)
        self.template = ChatTemplate(loaded.tokenizer)
        self.readers = Readers(loaded.network, TensorCache(prefix_cache, _PREFIX_CACHE_BYTES))
        own_window = getattr(loaded.config, "max_position_embeddings", UNKNOWN_CONTEXT_WINDOW)
        self.context_window = options.context_window or min(own_window, loaded.network.longest or own_window)

    def abilities(self) -> dict[str, Any]:
        """Fields of `Abilities`."""
        return {
            "native_tools": self.template.call_format is not None,
            "grammar": "\n" in self.loaded.decode(self.loaded.encode("a\nb")),  # ours all have lines
            "chat": self.template.is_chat,
            "context_window": self.context_window,
        }

    def can_think(self) -> bool:
        return self.template.thinking is not None

    def count_tokens(self, text: str) -> int:
        return len(self.loaded.encode(text))

    def release(self) -> None:
        self.readers.clear()

    def reply(
        self, messages: list[BaseMessage], prompts: Prompts, stop: list[str], options: Options, monitor: Monitor
    ) -> Generator[AIMessageChunk]:
        """The options: `grammar` (Lark), `tools`, `tool_choice`, `temperature`, `max_tokens`, `reasoning_effort`,
        `logit_bias` (words, each with a bonus to its score), and `cache`, the KV cache's name."""
        tools: Tools = (self.template.call_format and options.get("tools")) or ()
        budget = THINKING_TOKENS.get(options.get("reasoning_effort") or "", 0) if self.template.thinking else 0
        tokens_of = partial(self.template.tokens, tools=tools, think=budget > 0, prompts=prompts)
        prompt = tokens_of(messages)
        room = self.context_window - len(prompt)
        limit = options.get("max_tokens") or DEFAULT_MAX_TOKENS
        if room < min(limit, _LEAST_REPLY_ROOM):
            raise ContextOverflow(f"{len(prompt):,} tokens were sent, and it holds {self.context_window:,}")
        budget = min(budget, room // 2)
        yield _chunk("", read=len(prompt))
        ends = _prefix_ends(messages, tokens_of, prompt)
        cache = options.get("cache", "other")
        with self.readers.lend(cache, prompt, max(ends, default=0)) as reader, memory_errors():
            reader.start_with(prompt, ends, monitor)
            how = Decoding(
                self.loaded.end_tokens,
                temperature=options.get("temperature") or 0.0,
                longest=self.context_window if reader.kv.adds_several else 0,
                is_crowded=self.loaded.network.is_crowded,
                forbid_repeats=not self.template.is_chat,
                bias={self.loaded.encode(word)[0]: bonus for word, bonus in (options.get("logit_bias") or {}).items()},
            )
            logits = partial(reader.logits, monitor=monitor)
            writer = Writer(self.loaded, logits, prompt, how, min(limit, room - budget))
            if self.template.thinking:
                writer.think(self.template.thinking, budget)
            counted = 0
            for chunk in self._reply(writer, tools, stop, options):
                chunk.usage_metadata = _usage(0, writer.written - counted)
                counted = writer.written
                yield chunk

    def _reply(self, writer: Writer, tools: Tools, stop: list[str], options: Options) -> Iterator[AIMessageChunk]:
        schemas, must_call = _callable(tools, options.get("tool_choice"))
        calls, grammar = self.template.call_format if schemas else None, options.get("grammar")
        if calls and grammar and not must_call:
            writer.look_for_call(calls, schemas)
        if not (must_call or writer.wants_call):
            # A base model has no end of turn: it would go on to write the person's next line.
            reply = ReplyText(self.loaded.tokenizer, stop, one_line=not (self.template.is_chat or grammar))
            if calls and not grammar:
                yield from map(_chunk, writer.text_until_call(reply, calls, schemas))
            else:
                yield from map(_chunk, writer.text(reply, grammar))
        if calls and (must_call or writer.wants_call) and (call := writer.call(calls, schemas)):
            made = tool_call_chunk(name=call[0], args=json.dumps(call[1]), index=0)
            yield _chunk("", tool_call_chunks=[made])
        ending = "stop" if writer.is_whole else "length"
        yield _chunk("", response_metadata={"normalized_finish_reason": ending, SURPRISE: round(writer.surprise, 2)})


def _prefix_ends(messages: list[BaseMessage], tokens_of: Callable[..., list[int]], prompt: list[int]) -> list[int]:
    """Where each of the prompt's fixed parts ends."""
    counts = {message.additional_kwargs.get(FIXED): count for count, message in enumerate(messages, 1)}
    # Some templates insist on a question.
    openings = [[*messages[:count], HumanMessage("\0")] for kind, count in counts.items() if kind]
    return sorted({shared_length(prompt, tokens_of(each)) for each in openings} - {0})


def _callable(tools: Tools, choice: Any) -> tuple[dict[str, dict[str, Any]], bool]:
    """The schemas of the tools that `tool_choice` allows, and whether it demands a call."""
    schemas = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in tools}
    if isinstance(choice, dict):
        choice = choice.get("function", {}).get("name")
    if choice in schemas:
        return {choice: schemas[choice]}, True
    if choice == "none":
        return {}, False
    return schemas, bool(schemas) and choice in ("any", "required")


def _usage(read: int, written: int) -> UsageMetadata:
    return UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)


def _chunk(text: str, read: int = 0, **fields: Any) -> AIMessageChunk:
    return AIMessageChunk(content=text, usage_metadata=_usage(read, 0), **fields)
