"""Numbered sources, and what each of them said."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from agent.events import Source
from agent.messages.citations import has_lasting_numbers, listed_with

_NUMBERED = re.compile(r"^\[(\d{1,9})\] ", re.MULTILINE)
_ENDS_IN_A_LINK = re.compile(r"(.*(?:\n  .*)*) <\S+>$", re.MULTILINE)


@dataclass
class Passages:
    """A source, with the text that tools gave of it."""

    source: Source
    texts: list[str] = field(default_factory=list)  # the latest first


Numbered = dict[int, Passages]


def numbered_sources(messages: Iterable[BaseMessage]) -> Numbered:
    """Those of one run."""
    sources: Numbered = {}
    places: dict[str, int] = {}  # the oldest stores have no numbers
    for message in messages:
        listed = {}
        for item in listed_with(message):
            place = places.setdefault(str(item["url"]), len(places) + 1)
            number = item["number"] if isinstance(item.get("number"), int) else place
            listed[number] = Source(str(item["title"]), str(item["url"]), number=number)
        for number, source in listed.items():
            sources.setdefault(number, Passages(source)).texts[:0] = _said_by(source, message.text, listed)
    return dict(sorted(sources.items()))


def lasting_sources(results: Sequence[BaseMessage]) -> Numbered:
    """Those of earlier turns that can be cited. Not a number that two runs at once gave to different sources."""
    sources: Numbered = {}
    disputed = set()
    for result in filter(has_lasting_numbers, results):
        for number, found in numbered_sources([result]).items():
            known = sources.setdefault(number, Passages(found.source))
            known.texts[:0] = found.texts
            if known.source.url != found.source.url:
                disputed.add(number)
    return {number: found for number, found in sources.items() if number not in disputed}


def _said_by(source: Source, result: str, listed: dict[int, Source]) -> list[str]:
    """A source's part of a result runs from its [n] to another's. A tool may also put [n] elsewhere, or nowhere."""
    starts = [found for found in _NUMBERED.finditer(result) if int(found[1]) in listed]
    ends = [*(found.start() for found in starts[1:]), len(result)]
    parts = [result[at.end() : end] for at, end in zip(starts, ends, strict=False) if int(at[1]) == source.number]
    if parts:
        return [_own_words(part.rstrip(), source.title) for part in parts]
    if len(listed) == 1:
        return [result]
    for sign in (f"[{source.number}]", source.url, source.title):
        if sign and (lines := [line for line in result.split("\n") if sign in line]):
            return lines
    return [result]


def _own_words(part: str, title: str) -> str:
    """Without what the tool wrote around them: a label, a link, indents and remarks in brackets."""
    if linked := _ENDS_IN_A_LINK.match(part):
        part = linked[1]
    first, *rest = part.split("\n")
    while rest and rest[-1].startswith("(") and rest[-1].endswith(")"):
        rest.pop()
    if all(line.startswith("  ") for line in rest):
        rest = [line[2:] for line in rest]
    first = re.sub(rf"^{re.escape(title)}(?:(?:,| \().*?)?: ", "", first)
    return "\n".join([first, *rest])
