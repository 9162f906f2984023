"""Writing one reply in its parts: thinking, text and a tool call."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from agent.models.calls import CallFormat
from agent.models.local.decode import Decoding, Logits, decode
from agent.models.local.loaded import LoadedModel
from agent.models.local.reply import ReplyText
from agent.models.local.template import Thinking

_PROMPT_TAIL = 8  # tokens in which a template may have opened the thinking


class Writer:
    def __init__(self, model: LoadedModel, logits: Logits, prompt: list[int], how: Decoding, limit: int) -> None:
        self._model, self._logits, self._prompt, self._how = model, logits, prompt, how
        self._limit = limit
        self.written = 0
        self.is_whole = True
        self.wants_call = False

    def think(self, markers: Thinking, budget: int) -> None:
        """Thinking joins the prompt, and isn't part of the reply. When its budget is spent, it is closed."""
        before = self._model.decode(self._prompt[-_PROMPT_TAIL:])
        is_open = before.rfind(markers.opening) > before.rfind(markers.closing)
        opening = "" if is_open else markers.opening
        if not (is_open or (budget and self.begins_with(opening))):
            return
        self._prompt = self._prompt + self._model.encode(opening)
        tokens: list[int] = []
        for token in islice(decode(self._logits, self._prompt, self._how), budget):
            tokens.append(token)
            if markers.closing in self._model.decode(tokens[-len(markers.closing) :]):
                break
        self.written += len(tokens)
        thought = self._model.decode(tokens).partition(markers.closing)[0].rstrip()
        self._prompt += self._model.encode(f"{thought}\n{markers.closing}{markers.gap}")

    def begins_with(self, opening: str) -> bool:
        """Whether the model, left free, would start so."""
        tokens: list[int] = []
        for token in islice(decode(self._logits, self._prompt, replace(self._how, longest=0)), len(opening) + 2):
            tokens.append(token)
            text = self._model.decode(tokens).lstrip()
            if text.startswith(opening) or not opening.startswith(text):
                return text.startswith(opening)
        return False

    def text(self, reply: ReplyText, grammar: str | None, calls: CallFormat | None) -> Iterator[str]:
        """Ends early where a call begins. `wants_call` then says so."""
        tokens: list[int] = []
        for token in self._tokens(grammar):
            tokens.append(token)
            if calls and (start := calls.start_in(written := self._model.decode(tokens))) is not None:
                self._prompt = self._prompt + self._model.encode(written[:start])
                self.wants_call = True
                yield reply.add(token) + reply.rest()
                return
            yield reply.add(token)
            if reply.ended:
                break
        yield reply.rest()

    def call(self, calls: CallFormat, tools: Mapping[str, dict[str, Any]]) -> tuple[str, dict[str, Any]] | None:
        """None if the length limit cut it short."""
        written = self._model.decode(list(self._tokens(calls.grammar(tools, self._model.spell))))
        return calls.read(written.lstrip(), tools) if self.is_whole else None

    def _tokens(self, grammar: str | None) -> Iterator[int]:
        matcher = None if grammar is None else self._model.matcher(grammar)
        for token in islice(decode(self._logits, self._prompt, replace(self._how, matcher=matcher)), self._limit):
            self._limit -= 1
            self.written += 1
            yield token
        self.is_whole = self._limit > 0 or (matcher is not None and matcher.is_stopped())
