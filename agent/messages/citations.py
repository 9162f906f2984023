"""Citation marks, such as [1], in a message's text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from agent.messages.transcript import LASTING
from agent.text.strings import MARKDOWN_CODE

_MARK = re.compile(r"[\[【]\^?(\d{1,3}(?: ?[-–,、] ?\d{1,3}){0,20}|(?!19|20)\d{4})[\]】]")
MARKS = re.compile(rf"(?:{_MARK.pattern}[ ,、]{{0,2}})+")
_NUMBER = re.compile(r"^\[\d+\] ", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^\[(\d+)\] (.*?)(?: <\S+>)?$", re.MULTILINE)


def cited_in(answer: str, unless_in: Iterable[str] = ()) -> set[int]:
    cited: set[int] = set()
    for mark in _MARK.finditer(unicodedata.normalize("NFKC", MARKDOWN_CODE.sub("", answer))):
        if not any(mark[0] in text for text in unless_in):
            for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", mark[1]):
                cited.update(range(int(first), int(last or first) + 1))
    return cited - {0}


def renumbered(answer: str, numbers: Mapping[int, int]) -> str:
    def again(mark: re.Match[str]) -> str:
        cited = sorted(cited_in(mark[0]))
        return "".join(f"[{numbers[n]}]" for n in cited) if cited and set(cited) <= numbers.keys() else mark[0]

    return re.sub(rf"(?s:{MARKDOWN_CODE.pattern})|{_MARK.pattern}", again, answer)


def listed_with(message: BaseMessage) -> list[dict[str, Any]]:
    """The sources of a tool's result. An imported message's artifact can be anything."""
    items = getattr(message, "artifact", None)
    items = items if isinstance(items, list) else []
    return [item for item in items if isinstance(item, dict) and item.keys() - {"number"} == {"title", "url"}]


def has_lasting_numbers(result: BaseMessage) -> bool:
    return bool(result.additional_kwargs.get(LASTING))


def numbers_last(stored: Sequence[BaseMessage]) -> bool:
    results = list(filter(listed_with, stored))
    return bool(results) and all(map(has_lasting_numbers, results))


def without_numbers(exchange: Sequence[BaseMessage]) -> list[BaseMessage]:
    """For a turn that numbered its results from 1, whose numbers would be taken for the session's."""
    if not any(message.type == "tool" and _NUMBER.search(message.text) for message in exchange):
        return list(exchange)
    marks = {"tool": _NUMBER, "ai": re.compile(rf"(?<![A-Za-z_]) ?{_MARK.pattern}| {_MARK.pattern}")}
    return [m.model_copy(update={"content": marks[m.type].sub("", m.text)}) if m.type in marks else m for m in exchange]


def unnumbered(results: str) -> str:
    return _NUMBER.sub("", results)


def without_marks(results: str) -> str:
    """Numbered results, less their numbers and URLs."""
    return _NUMBERED_LINE.sub(r"\2", results)
