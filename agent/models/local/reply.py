"""Turning a reply's tokens into text as they come."""

import re
from collections.abc import Sequence
from typing import Any

_SPEAKER = r"\b(?:AI|Assistant|Human|User|System) ?:"
_OWN_LABEL = re.compile(rf"\A(?:\s*{_SPEAKER})*\s*")
_NEXT_LINE = re.compile(rf"\n|{_SPEAKER}")
_LONGEST_LABEL = len("Assistant :")


class ReplyText:
    def __init__(self, tokenizer: Any, stop: Sequence[str], one_line: bool) -> None:
        self._tokenizer, self._one_line = tokenizer, one_line
        ends = [*map(re.escape, stop), *([_NEXT_LINE.pattern] if one_line else [])]
        self._end = re.compile("|".join(ends) or "(?!)")
        self._held = max([*map(len, stop), _LONGEST_LABEL if one_line else 0])
        self._tokens: list[int] = []
        self._text, self._given = "", 0
        self.ended = False

    def add(self, token: int) -> str:
        """The text that is now certain: no half character, and nothing that may begin a stop."""
        self._tokens.append(token)
        text = self._tokenizer.decode(self._tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        text = text.rstrip("\ufffd")
        if self._one_line:
            text = _OWN_LABEL.sub("", text)
        if end := self._end.search(text):
            text, self.ended = text[: end.start()], True
        self._text = text
        return self._give(len(text) - self._held)

    def rest(self) -> str:
        return self._give(len(self._text))

    def _give(self, until: int) -> str:
        start, self._given = self._given, max(self._given, until)
        return self._text[start : self._given]
