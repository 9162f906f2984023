"""What an answer rests on, and what it states that nothing supports."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage

from agent.events import Source, Support
from agent.evidence.attached import sources_among
from agent.evidence.figures import stated_in, unsupported, values_in
from agent.evidence.operands import Given, conditions_in, operands_in
from agent.evidence.quotations import invented
from agent.evidence.quotes import as_written, best_quote, claims_in
from agent.evidence.sources import Numbered, numbered_sources
from agent.messages.attachments import attached_to, images_of
from agent.messages.citations import MARKS, cited_in, unnumbered
from agent.messages.signature import QUERYING, Signature
from agent.messages.transcript import GROUNDS, NOT_FOUND, QUOTES, UNVERIFIED, Call, calls_in, own_words
from agent.text.ranking import terms

_LOOKING = ("search", "docs", "fetch", "sql", "chart", "list_files", "read_file")
_LONE_MARK = re.compile(r"(?<![A-Za-z_\d\])=])\[\d+\](?=[.,;:。、]|$)", re.MULTILINE)
_MOSTLY = 0.6


@dataclass(frozen=True)
class Grounds:
    """These fields of a `Result`."""

    support: Support | None = None
    sources: list[Source] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    sums: list[str] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)


@dataclass
class Evidence:
    """All that the model had before it, when it answered."""

    messages: Sequence[BaseMessage]  # of this run, with attachments written out
    recalled: Sequence[BaseMessage] = ()
    instructions: Sequence[str] = ()
    tools: Mapping[str, Signature] = field(default_factory=dict)
    earlier_sources: Callable[[], Numbered] = dict
    earlier_unverified: Callable[[], list[str]] = list
    attachments: Mapping[str, str] = field(default_factory=dict)  # their whole texts
    no_results: str = "\0"  # how the result of a fruitless search begins

    def grounds_of(self, reply: BaseMessage) -> Grounds:
        answer, prose = reply.text, _prose(reply.text)
        declines = bool(reply.additional_kwargs.get(NOT_FOUND))
        cited = cited_in(prose)
        known = self._every_source if cited else self._own_sources
        used = {number: known[number] for number in sorted(cited & known.keys())}
        has_read = bool(used or self._results or self._has_attachment)
        lacking = self._unfounded_marks(prose, known)
        if has_read or self._calls:
            unread = self._lacking(answer, prose, used)
            if unread and self._sees_images:  # they may be in the image, so they rest on the model's reading of it
                has_read = False
            else:
                lacking = list(dict.fromkeys([*unread, *lacking]))
        else:
            has_read = self._repeats_earlier_reading(answer, prose)
        support: Support = "unsupported" if lacking else "not_found" if declines else "sources" if has_read else "model"
        quoted = {number: _quoted(number, used, prose, reply) for number in used}
        sources = {number: found.source for number, found in self._own_sources.items()} | quoted
        listed = [sources[number] for number in sorted(sources)]
        if not (listed or declines or self._calls):
            listed = self._attached_sources(prose)
        grounds = Grounds(support, listed, lacking)
        return replace(grounds, searched=self._searched()) if declines else self._with_workings(grounds, answer)

    def _attached_sources(self, prose: str) -> list[Source]:
        files = [file for message in self.messages for file in attached_to(message) if file["name"] in self.attachments]
        shown = {file["name"]: self.attachments[file["name"]][: file.get("shown")] for file in files}
        return sources_among(shown, prose)

    @cached_property
    def _own_sources(self) -> Numbered:
        return numbered_sources(self.messages)

    @cached_property
    def _every_source(self) -> Numbered:
        every = dict(self.earlier_sources())
        for number, own in self._own_sources.items():
            is_same = number in every and every[number].source.url == own.source.url
            every[number] = replace(own, texts=[*own.texts, *every[number].texts]) if is_same else own
        return every

    @cached_property
    def _calls(self) -> list[Call]:
        return [call for call in calls_in(self.messages) if call.result]

    @cached_property
    def _results(self) -> list[Call]:
        """The calls that gave something."""
        made = [call for call in self._calls if call.result and call.result.status != "error"]
        return [call for call in made if not _text_of(call).startswith(self.no_results)]

    @property
    def _has_attachment(self) -> bool:
        return any("text" in file or "shown" in file for message in self.messages for file in attached_to(message))

    @property
    def _sees_images(self) -> bool:
        return any(map(images_of, [*self.recalled, *self.messages]))

    @cached_property
    def _told(self) -> list[str]:
        """All but this run's results. To repeat what an earlier answer made up doesn't support it."""
        doubted = self.earlier_unverified() if self.recalled else []
        recalled = [
            _without(doubted, m.text) if m.type == "ai" else m.text for m in self.recalled if not _is_the_models_own(m)
        ]
        return [*self.instructions, *recalled, *(m.text for m in self.messages if m.type == "human")]

    def _kind(self, call: Call) -> str | None:
        return tool.kind if (tool := self.tools.get(call.call["name"])) else None

    def _composed(self, call: Call) -> str:
        """A query is its tool's first argument. The others, such as a file's name, are no part of it."""
        if self._kind(call) in QUERYING:
            query = call.call["args"].get(next(iter(self.tools[call.call["name"]].parameters), ""))
            return query if isinstance(query, str) else _written(call)
        return _written(call)

    def _lacking(self, answer: str, prose: str, used: Numbered) -> list[str]:
        """Figures, quotations, miscopied numbers, and marks that point at the wrong source."""
        passages = [text for found in used.values() for text in found.texts]
        sound = [_text_of(call) for call in self._calls if id(call) not in self._spoilt]
        described = [tool.description for tool in self.tools.values() if tool.kind == "sql"]
        evidence = [*self._told, *passages, *sound, *described]
        # A source's number is no figure, in the answer or in a result.
        unmarked = MARKS.sub(lambda marks: " ; " if cited_in(marks[0]) <= used.keys() else marks[0], answer)
        figures = [figure.text for figure in unsupported(unmarked, [*map(unnumbered, evidence), *self._of_queries()])]
        read = passages or [*map(_text_of, self._results), *(m.text for m in self.messages if attached_to(m))]
        quotations = invented(prose, [*evidence, *map(_written, self._calls)], "\n".join(read))
        spoilt = [call for call in self._results if id(call) in self._spoilt and self._matters(call, answer)]
        miscopied = [number for call in spoilt for number in self._spoilt[id(call)]]
        return [*miscopied, *figures, *quotations, *self._misplaced_marks(prose, used)]

    def _of_queries(self) -> Iterator[str]:
        """Figures that a sound query gives without printing them: its conditions, and how many rows it had."""
        for call in self._results:
            if self._kind(call) in QUERYING and id(call) not in self._spoilt:
                yield conditions_in(self._composed(call))
                if "\n(" not in (rows := _text_of(call)):  # a remark would give the number, or pass for a row
                    yield str(rows.count("\n"))

    @cached_property
    def _spoilt(self) -> dict[int, list[str]]:
        """By a call's `id()`, the numbers that were miscopied into it, or into one whose result it takes."""
        spoilt: dict[int, list[str]] = {}
        if not any(self._kind(call) in ("calculator", *QUERYING) for call in self._results):
            return spoilt
        given = Given()
        wrong: dict[Fraction, str] = {}  # what such calls gave, and the number to blame
        given.known = values_in([*self.instructions, *(tool.description for tool in self.tools.values())])
        given.add(own_words(self.messages[0]), is_asked=True)
        for message in [*self.recalled, self.messages[0]]:
            given.add(message.text)
        for call in self._results:
            if self._kind(call) in ("calculator", *QUERYING):
                numbers = [figure.text for figure in given.miscopied(self._composed(call), call.message.text)]
                numbers += [wrong[each.value] for each in operands_in(self._composed(call)) if each.value in wrong]
                if numbers:
                    spoilt[id(call)] = numbers
                    wrong |= dict.fromkeys(values_in([_text_of(call)]) - given.known, numbers[0])
                    wrong = {value: number for value, number in wrong.items() if value >= 100}
                    continue
            given.add(_text_of(call))
        return spoilt

    def _matters(self, call: Call, answer: str) -> bool:
        """Whether the answer has a figure that only this spoilt call gave. If it has none, the last call counts."""
        if not stated_in(answer):
            return call is self._results[-1]
        others = [*self._told, *(_text_of(each) for each in self._results if id(each) not in self._spoilt)]
        return len(unsupported(answer, [*others, _text_of(call)])) < len(unsupported(answer, others))

    def _with_workings(self, grounds: Grounds, answer: str) -> Grounds:
        sound = [call for call in self._results if id(call) not in self._spoilt or self._matters(call, answer)]
        queries = [self._composed(call) for call in sound if self._kind(call) in QUERYING]
        sums = [_as_a_sum(call) for call in sound if self._kind(call) == "calculator"]
        return replace(grounds, queries=list(dict.fromkeys(queries)), sums=list(dict.fromkeys(sums)))

    def _searched(self) -> list[str]:
        looks = [call for call in self._calls if self._kind(call) in (*_LOOKING, None)]
        return list(dict.fromkeys(f"{call.call['name']}: {_written(call)}" for call in looks))

    def _unfounded_marks(self, prose: str, known: Numbered) -> list[str]:
        """`[1, 2]` may be a list: the person's, that of a tool with no sources, or the model's if none is about."""
        if not (known or self._calls):
            can_search = any(tool.is_search for tool in self.tools.values())
            prose = " ".join(_LONE_MARK.findall(prose)) if can_search and cited_in(prose) else ""
        sourceless = [call.result.text for call in self._calls if call.result and not call.result.artifact]
        asked = [message.text for message in [*self.recalled, *self.messages] if message.type == "human"]
        cited = cited_in(prose, [*self.instructions, *asked, *sourceless])
        return [f"[{number}]" for number in sorted(cited - known.keys())]

    def _misplaced_marks(self, prose: str, used: Numbered) -> Iterator[str]:
        """Those after figures which their source lacks, and another has."""
        claims = [claim for claim in claims_in(prose) if claim.numbers and claim.numbers <= used.keys()]
        if not claims or len(every := self._every_source) < 2:
            return
        sourceless = [_text_of(call) for call in self._results if call.result and not call.result.artifact]
        free = [*self.instructions, own_words(self.messages[0]), *sourceless]
        for number, found in used.items():
            own = " ; ".join(claim.text for claim in claims if number in claim.numbers)
            figures = " ; ".join(figure.text for figure in unsupported(own, free) if figure.value >= 10)
            shares_a_claim = any(number in claim.numbers and len(claim.numbers) > 1 for claim in claims)
            if not figures or shares_a_claim:
                continue
            has_none = len(unsupported(figures, [found.source.title, *found.texts])) == len(stated_in(figures))
            if has_none and not unsupported(figures, [text for each in every.values() for text in each.texts]):
                yield f"[{number}]"

    def _repeats_earlier_reading(self, answer: str, prose: str) -> bool:
        """Whether most of what it adds to the question is in one passage of an earlier result or attachment."""
        read = [message.text for message in self.recalled if message.type == "tool" or attached_to(message)]
        new = set(terms(prose)) - set(terms(own_words(self.messages[0]))) if read else set()
        if len(new) < 2 and not any(term.isdigit() and len(term) > 1 for term in new):
            return False
        held = new & set(terms(best_quote(prose, read)))
        return len(held) >= _MOSTLY * len(new) and not self._lacking(answer, prose, {})


def _quoted(number: int, used: Numbered, prose: str, reply: BaseMessage) -> Source:
    found, chosen = used[number], reply.additional_kwargs.get(QUOTES)
    quote = as_written(str(chosen.get(str(number), "")), found.texts) if isinstance(chosen, dict) else None
    claim = " ; ".join(claim.text for claim in claims_in(prose) if number in claim.numbers)
    quote = quote or best_quote(claim if terms(claim) else MARKS.sub(" ", prose), found.texts)
    return replace(found.source, cited=True, quote=quote)


def _is_the_models_own(earlier: BaseMessage) -> bool:
    grounds = earlier.response_metadata.get(GROUNDS)  # an imported message's can be anything
    return isinstance(grounds, dict) and grounds.get("support") == "model"


def _prose(answer: str) -> str:
    """Of JSON, only the strings: its own quotation marks and brackets quote and cite nothing."""
    try:
        return "\n".join(_values(json.loads(answer))) if answer[:1] in "{[" else answer
    except (ValueError, RecursionError):
        return answer


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    else:
        yield str(value)


def _written(call: Call) -> str:
    return " ".join(filter(None, _values(call.call["args"])))


def _text_of(call: Call) -> str:
    return _without(call.result.additional_kwargs.get(UNVERIFIED, []), call.result.text) if call.result else ""


def _as_a_sum(call: Call) -> str:
    return result if "=" in (result := _text_of(call)) else f"{_written(call)} = {result}"


def _without(doubted: Sequence[str], text: str) -> str:
    for words in doubted:
        text = re.sub(rf"(?<!\d){re.escape(words)}(?!\d)", " ", text)
    return text
