"""Citation marks, such as [1], in a message's text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage

from agent.text.strings import MARKDOWN_CODE

_MARK = re.compile(r"[\[【]\^?(\d{1,3}(?: ?[-–,、] ?\d{1,3}){0,20})[\]】]")
_NUMBER = re.compile(r"^\[\d+\] ", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^\[(\d+)\] (.*?)(?: <\S+>)?$", re.MULTILINE)


def cited_in(answer: str, unless_in: Iterable[str] = ()) -> set[int]:
    cited: set[int] = set()
    for mark in _MARK.finditer(unicodedata.normalize("NFKC", MARKDOWN_CODE.sub("", answer))):
        if not any(mark[0] in text for text in unless_in):
            for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", mark[1]):
                cited.update(range(int(first), int(last or first) + 1))
    return cited - {0}


def without_numbers(exchange: Sequence[BaseMessage]) -> list[BaseMessage]:
    """For an earlier turn. Each run numbers from 1, so its numbers would be taken for this run's."""
    if not any(message.type == "tool" and _NUMBER.search(message.text) for message in exchange):
        return list(exchange)
    marks = {"tool": _NUMBER, "ai": re.compile(rf"(?<![A-Za-z_]) ?{_MARK.pattern}| {_MARK.pattern}")}
    return [m.model_copy(update={"content": marks[m.type].sub("", m.text)}) if m.type in marks else m for m in exchange]


def without_marks(results: str) -> str:
    """Numbered results, less their numbers and URLs."""
    return _NUMBERED_LINE.sub(r"\2", results)
