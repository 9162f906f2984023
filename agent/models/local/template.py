"""Turning messages into tokens. Text that looks like a special token stays text."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError
from langchain_core.messages import BaseMessage

from agent.errors import AgentError
from agent.prompts import Prompts
from agent.transcript import readable, role_of

_BREAK = "\U0010fffd"  # private use: marks where the tokenizer must start afresh
Turn = dict[str, str]


class ChatTemplate:
    def __init__(self, tokenizer: Any, prompts: Prompts) -> None:
        self._tokenizer, self._prompts = tokenizer, prompts
        self.is_chat = bool(tokenizer.chat_template)
        special = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._special = re.compile("|".join(f"(?={re.escape(token)})." for token in special) or "(?!)")

    def tokens(self, messages: Sequence[BaseMessage]) -> list[int]:
        turns = [self._turn(message) for message in messages]
        if self.is_chat:
            first, *rest = self._chat_text(turns).split(_BREAK)
        else:
            first, *rest = self._prompts.render("base_model", turns=turns).split(_BREAK)
        tokens: list[int] = self._tokenizer.encode(first, add_special_tokens=not self.is_chat)
        return tokens + [t for piece in rest for t in self._tokenizer.encode(piece, add_special_tokens=False)]

    def _turn(self, message: BaseMessage) -> Turn:
        role = role_of(message)
        text = self._special.sub(lambda match: match[0] + _BREAK, readable(message))
        return {"role": role if role in ("system", "assistant") else "user", "content": text}

    def _chat_text(self, turns: list[Turn]) -> str:
        # Many templates take a system message only at the start, and some take none.
        for attempt in (turns, _alternating(turns, keep_system=True), _alternating(turns, keep_system=False)):
            try:
                text: str = self._tokenizer.apply_chat_template(
                    attempt, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            except TemplateError as error:
                refusal = error
                continue
            if all(turn["content"].strip() in text for turn in attempt if turn["role"] == "system"):
                return text
            refusal = TemplateError("it drops the instructions")
        raise AgentError(f"The model's chat template refuses this conversation: {refusal}.")


def _alternating(turns: list[Turn], keep_system: bool) -> list[Turn]:
    merged: list[Turn] = []
    for turn in turns:
        leading = keep_system and all(earlier["role"] == "system" for earlier in merged)
        role = "user" if turn["role"] == "system" and not leading else turn["role"]
        if merged and merged[-1]["role"] == role:
            merged[-1] = {"role": role, "content": f"{merged[-1]['content']}\n\n{turn['content']}"}
        else:
            merged.append({"role": role, "content": turn["content"]})
    return merged
