"""Turning messages and tools into tokens. Text that looks like a special token stays text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

from jinja2 import TemplateError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from agent.config.prompts import Prompts
from agent.core.errors import AgentError
from agent.messages.transcript import calls_in, readable, role_of
from agent.models.calls import FORMATS, JSON_IN_TAGS, CallFormat

_BREAK = "\U0010fffd"  # private use: marks where the tokenizer must start afresh
# A template that prints today's date would change every cached prefix daily. The prompt gives the date itself.
_YEAR_FOR_DATE = "{% macro strftime_now(format) %}{{ year }}{% endmacro %}"
_PROBE = "probe_tool"
_PROBE_SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "description": "Any."}}}
_PROBE_TOOLS = [{"type": "function", "function": {"name": _PROBE, "description": "Any.", "parameters": _PROBE_SCHEMA}}]

Entry = dict[str, Any]  # a message as chat templates take it
Tools = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Thinking:
    opening: str
    closing: str
    gap: str = ""  # before the reply


_THINKING = [
    Thinking("<think>", "</think>", "\n\n"),
    Thinking("[THINK]", "[/THINK]"),
    Thinking("<|channel>", "<channel|>"),
]


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.is_chat = bool(tokenizer.chat_template)
        special = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._special = re.compile("|".join(f"(?={re.escape(token)})." for token in special) or "(?!)")
        source = tokenizer.get_chat_template() if self.is_chat else ""
        self.thinking = next((pair for pair in _THINKING if pair.opening in source), None)
        self._writes_calls = True
        self.call_format = self._find_call_format() if self.is_chat else None

    def tokens(
        self, messages: Sequence[BaseMessage], tools: Tools = (), think: bool = False, prompts: Prompts | None = None
    ) -> list[int]:
        """Only a base model needs `prompts`. They come with each call, since commands that share it have their own."""
        entries = self._entries(messages, as_calls=bool(tools))
        if self.is_chat:
            text = self._chat_text(entries, self._as_text(tools), think)
        else:
            assert prompts
            text = prompts.render("base_model", turns=entries)
        first, *rest = text.split(_BREAK)
        tokens: list[int] = self._tokenizer.encode(first, add_special_tokens=not self.is_chat)
        return tokens + [t for piece in rest for t in self._tokenizer.encode(piece, add_special_tokens=False)]

    def _find_call_format(self) -> CallFormat | None:
        """Have the template write a call, and see whose format that is."""
        question = HumanMessage("Any.")
        call = AIMessage("", tool_calls=[ToolCall(name=_PROBE, args={"text": "any"}, id="1")])
        result = ToolMessage("Any.", tool_call_id="1")
        try:
            offer = self._render(self._entries([question], True), _PROBE_TOOLS, False)
            written = self._render(self._entries([question, call, result], True), _PROBE_TOOLS, False)
        except TemplateError:
            return None
        if _PROBE not in offer:
            return None
        for call_format in FORMATS.values():
            if written.count(call_format.head(_PROBE)) > offer.count(call_format.head(_PROBE)):
                return call_format
        # SmolLM3's template asks for JSON in tags, but writes out only a message's content.
        if JSON_IN_TAGS.opening in offer and written.count(_PROBE) == offer.count(_PROBE):
            self._writes_calls = False
            return JSON_IN_TAGS
        return None

    def _entries(self, messages: Sequence[BaseMessage], as_calls: bool) -> list[Entry]:
        entries: list[Entry] = []
        numbers = count()
        for position, message in enumerate(messages):
            role = role_of(message)
            if as_calls and isinstance(message, AIMessage) and message.tool_calls:
                # One at a time, as some templates demand. Mistral's also wants ids of nine letters or digits.
                for made in calls_in(messages[position : position + len(message.tool_calls) + 1]):
                    entries += self._call_entries(made.call, made.result, f"call{next(numbers):05}")
            elif not (as_calls and role == "tool"):
                role = role if role in ("system", "assistant") else "user"
                entries.append({"role": role, "content": self._as_text(readable(message))})
        return entries

    def _call_entries(self, call: ToolCall, result: ToolMessage | None, call_id: str) -> list[Entry]:
        name, arguments = self._as_text(call["name"]), self._as_text(call["args"])
        made: Entry = {"role": "assistant", "content": ""}
        if self._writes_calls:
            function = {"name": name, "arguments": arguments}
            made["tool_calls"] = [{"type": "function", "id": call_id, "function": function}]
        else:
            written = json.dumps(arguments, ensure_ascii=False)
            made["content"] = f"{JSON_IN_TAGS.head(name)}{written}{JSON_IN_TAGS.closing}"
        content = self._as_text(str(result.text) if result else "")
        return [made, {"role": "tool", "name": name, "tool_call_id": call_id, "content": content}]

    def _as_text(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._special.sub(lambda match: match[0] + _BREAK, value)
        if isinstance(value, dict):
            return {self._as_text(key): self._as_text(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self._as_text(part) for part in value]
        return value

    def _chat_text(self, entries: list[Entry], tools: Tools, think: bool) -> str:
        # Many templates take a system message only at the start, and some take none.
        for attempt in (_alternating(entries, keep_system=True), _alternating(entries, keep_system=False)):
            try:
                text = self._render(attempt, tools, think)
            except TemplateError as error:
                refusal = error
                continue
            if all(entry["content"].strip() in text for entry in attempt if entry["role"] == "system"):
                return text
            refusal = TemplateError("it drops the instructions")
        raise AgentError(f"The model's chat template refuses this conversation: {refusal}.")

    def _render(self, entries: list[Entry], tools: Tools, think: bool) -> str:
        offered = list(tools) or None
        text: str = self._tokenizer.apply_chat_template(
            entries,
            tools=offered,
            chat_template=_YEAR_FOR_DATE + self._tokenizer.get_chat_template(tools=offered),
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=think,
            year=date.today().year,
            **({"reasoning_effort": "high"} if think else {}),  # Mistral's switch, which knows only high and none
        )
        # SmolLM3 prints tools as Python values, which turns the mark into an escape.
        return text.replace(ascii(_BREAK)[1:-1], _BREAK)


def _alternating(entries: list[Entry], keep_system: bool) -> list[Entry]:
    merged: list[Entry] = []
    for entry in entries:
        leading = keep_system and all(earlier["role"] == "system" for earlier in merged)
        role = "user" if entry["role"] == "system" and not leading else entry["role"]
        if merged and merged[-1]["role"] == role and "tool_calls" not in entry:
            merged[-1] = {"role": role, "content": f"{merged[-1]['content']}\n\n{entry['content']}"}
        else:
            merged.append({**entry, "role": role})
    return merged
