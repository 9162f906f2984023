"""A run's sources, and the numbers by which its answer cites them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage

from agent.events import Source
from agent.messages.transcript import calls_in

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_MARK = re.compile(r"[\[【]\^?(\d{1,3}(?: ?[-–,、] ?\d{1,3}){0,20})[\]】]")
_NUMBER = re.compile(r"^\[\d+\] ", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^\[(\d+)\] (.*?)(?: <\S+>)?$", re.MULTILINE)


def numbered_sources(messages: Sequence[BaseMessage]) -> dict[int, Source]:
    # An imported message's artifact can be anything, and an older one has no numbers.
    lists = [c.result.artifact for c in calls_in(messages) if c.result and isinstance(c.result.artifact, list)]
    items = [s for part in lists for s in part if isinstance(s, dict) and s.keys() - {"number"} == {"title", "url"}]
    by_url = {str(item["url"]): item for item in reversed(items)}
    in_order = [by_url[url] for url in dict.fromkeys(str(item["url"]) for item in items)]
    numbers = (item["number"] if isinstance(item.get("number"), int) else n for n, item in enumerate(in_order, 1))
    return dict(
        sorted(
            zip(numbers, (Source(item["title"], item["url"]) for item in in_order), strict=True),
            key=lambda pair: pair[0],
        )
    )


def sources_in(messages: Sequence[BaseMessage], answer: str | None = None) -> list[Source]:
    cited = cited_in(answer or "")
    return [Source(source.title, source.url, n in cited) for n, source in numbered_sources(messages).items()]


def cited_in(answer: str, unless_in: Iterable[str] = ()) -> set[int]:
    cited: set[int] = set()
    for mark in _MARK.finditer(unicodedata.normalize("NFKC", _CODE.sub("", answer))):
        if not any(mark[0] in text for text in unless_in):
            for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", mark[1]):
                cited.update(range(int(first), int(last or first) + 1))
    return cited - {0}


def unfounded_marks(answer: str, messages: Sequence[BaseMessage], evidence: Sequence[str]) -> list[str]:
    """`[1, 2]` may be a list that the person gave, or a tool that has no sources."""
    evidence = [
        *evidence,
        *(call.result.text for call in calls_in(messages) if call.result and not call.result.artifact),
    ]
    return [f"[{number}]" for number in sorted(cited_in(answer, evidence) - numbered_sources(messages).keys())]


def without_numbers(exchange: Sequence[BaseMessage]) -> list[BaseMessage]:
    """For an earlier turn. Each run numbers from 1, so its numbers would be taken for this run's."""
    if not any(message.type == "tool" and _NUMBER.search(message.text) for message in exchange):
        return list(exchange)
    marks = {"tool": _NUMBER, "ai": re.compile(rf"(?<![A-Za-z_]) ?{_MARK.pattern}| {_MARK.pattern}")}
    return [m.model_copy(update={"content": marks[m.type].sub("", m.text)}) if m.type in marks else m for m in exchange]


def without_marks(results: str) -> str:
    """Numbered results, less their numbers and URLs."""
    return _NUMBERED_LINE.sub(r"\2", results)
