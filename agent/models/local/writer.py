"""Writing one reply in its parts: thinking, text and a tool call."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from agent.engine.decode import Decoding, Logits, decode
from agent.engine.loaded import LoadedModel
from agent.models.calls import CallFormat, Schemas
from agent.models.local.reply import ReplyText
from agent.models.local.template import Thinking

_PROMPT_TAIL = 8  # tokens in which a template may have opened the thinking
_LONGEST_LEAD = 100  # tokens of text before a call


class Writer:
    def __init__(self, model: LoadedModel, logits: Logits, prompt: list[int], how: Decoding, limit: int) -> None:
        self._model, self._logits, self._prompt, self._how = model, logits, prompt, how
        self._limit = limit
        self.written = 0
        self.is_whole = True
        self.wants_call = False

    @property
    def surprise(self) -> float:
        return sum(self._how.surprises)

    def think(self, markers: Thinking, budget: int) -> None:
        """Thinking joins the prompt, and isn't part of the reply. When its budget is spent, it is closed."""
        before = self._model.decode(self._prompt[-_PROMPT_TAIL:])
        is_open = before.rfind(markers.opening) > before.rfind(markers.closing)
        opening = "" if is_open else markers.opening
        if not (is_open or (budget and self._begins_with(opening))):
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

    def _begins_with(self, opening: str) -> bool:
        """Whether the model, left free, would start so."""
        tokens: list[int] = []
        for token in islice(decode(self._logits, self._prompt, replace(self._how, longest=0)), len(opening) + 2):
            tokens.append(token)
            text = self._model.decode(tokens).lstrip()
            if text.startswith(opening) or not opening.startswith(text):
                return text.startswith(opening)
        return False

    def text(self, reply: ReplyText, grammar: str | None) -> Iterator[str]:
        for token in self._tokens(grammar):
            yield reply.add(token)
            if reply.ended:
                break
        yield reply.rest()

    def text_until_call(self, reply: ReplyText, calls: CallFormat, tools: Schemas) -> Iterator[str]:
        """Ends early where a call begins. `wants_call` then says so."""
        tokens: list[int] = []
        text = given = ""
        for token in self._tokens(None):
            tokens.append(token)
            text += reply.add(token)
            # A marker that is a special token shows only here, and not in the reply's text.
            written = self._model.decode(tokens)
            if (start := calls.start_in(written, tools)) is not None:
                self._prompt = self._prompt + self._model.encode(written[:start])
                self.wants_call = True
                yield calls.text_before(text + reply.rest(), tools)[len(given) :]
                return
            certain = calls.text_before(text, tools)
            yield certain[len(given) :]
            given = certain
            if reply.ended:
                break
        yield (text + reply.rest())[len(given) :]

    def look_for_call(self, calls: CallFormat, tools: Schemas) -> None:
        """An answer's grammar has no place for a call, so first see whether the model, left free, makes one."""
        limit, self._limit = self._limit, min(self._limit, _LONGEST_LEAD)
        for _ in self.text_until_call(ReplyText(self._model.tokenizer, [], one_line=False), calls, tools):
            pass
        self._limit, self.is_whole = limit, True

    def call(self, calls: CallFormat, tools: Schemas) -> tuple[str, dict[str, Any]] | None:
        """None if the length limit cut it short."""
        written = self._model.decode(list(self._tokens(calls.grammar(tools, self._model.terminals))))
        return calls.read(written.lstrip(), tools) if self.is_whole else None

    def _tokens(self, grammar: str | None) -> Iterator[int]:
        matcher = None if grammar is None else self._model.vocabulary.matcher(grammar)
        for token in islice(decode(self._logits, self._prompt, replace(self._how, matcher=matcher)), self._limit):
            self._limit -= 1
            self.written += 1
            yield token
        self.is_whole = self._limit > 0 or (matcher is not None and matcher.is_stopped())
