"""Finding the passages of an attachment that an answer draws on. The model had no numbers to cite them by."""

from collections.abc import Iterator, Mapping

from agent.documents.convert import blocks_of_text
from agent.documents.index.files import File
from agent.documents.index.passages import Passage, passages_in
from agent.events import Source
from agent.evidence.quotes import best_quote
from agent.evidence.sentences import sentence_spans
from agent.text.ranking import terms

_MOST_SENTENCES, _MOST_SOURCES = 60, 12
_LEAST_SHARE, _FEWEST_TERMS = 0.5, 2  # of a sentence's words, for a passage to count as its source


def sources_among(attachments: Mapping[str, str], answer: str) -> list[Source]:
    """One for each page or passage, in the order of the answer. No mark names them, so they have no numbers."""
    passages = [(name, each) for name, text in attachments.items() for each in passages_in(blocks_of_text(text, name))]
    found: dict[str, Source] = {}
    for sentence, name, passage in _closest(passages, answer):
        url = f"{File(name).url}#{passage.place.fragment}"
        found.setdefault(url, Source(f"{name}, {passage.place}", url, quote=best_quote(sentence, [passage.text])))
    return list(found.values())[:_MOST_SOURCES]


def _closest(passages: list[tuple[str, Passage]], answer: str) -> Iterator[tuple[str, str, Passage]]:
    held = [set(terms(f"{passage.headings} {passage.text}")) for _, passage in passages]
    for start, end in list(sentence_spans(answer))[:_MOST_SENTENCES] if passages else []:
        words = set(terms(answer[start:end]))
        shared = [len(words & each) for each in held]
        if max(shared) >= max(_FEWEST_TERMS, _LEAST_SHARE * len(words)):
            yield answer[start:end], *passages[shared.index(max(shared))]
