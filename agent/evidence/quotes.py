"""Choosing the words of a source that support what an answer says."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.evidence.sentences import sentence_spans
from agent.messages.citations import MARKS, cited_in
from agent.text.figures import figures_in
from agent.text.ranking import terms

_QUOTE_CHARACTERS, _QUOTE_SENTENCES = 400, 3
_COST_OF_A_SENTENCE = 0.15  # the share of support that it must add
_WEIGHT_OF_A_FIGURE = 3


@dataclass(frozen=True)
class Claim:
    """The words that lead up to one or more marks."""

    text: str
    numbers: set[int]


def claims_in(answer: str) -> Iterator[Claim]:
    """With a claim for the rest of a sentence that goes on after its last mark."""
    last = ""
    for start, end in sentence_spans(answer):
        sentence, done = answer[start:end], 0
        numbers: set[int] = set()
        for marks in MARKS.finditer(sentence):
            lead, numbers, done = sentence[done : marks.start()], cited_in(marks[0]), marks.end()
            yield Claim(lead if terms(lead) else last, numbers)  # a mark may follow the full stop
        last = sentence[done:]
        if numbers and terms(last) and terms(sentence[: marks.start()]):
            yield Claim(last, numbers)


def as_written(words: str, texts: Sequence[str]) -> str | None:
    """Those words as a text has them, whatever its spacing."""
    pattern = r"\s*".join(map(re.escape, "".join(words.split())))
    return next((found[0] for text in texts if pattern and (found := re.search(pattern, text))), None)


def best_quote(claim: str, texts: Sequence[str]) -> str:
    """The few sentences in a row that hold most of the claim. Rare words and figures count most."""
    wanted = _features(claim)
    pieces = [[(a, b, _features(text[a:b]) & wanted) for a, b in _pieces(text)] for text in texts]
    counts = Counter(feature for each in pieces for _, _, held in each for feature in held)
    weights = {each: (_WEIGHT_OF_A_FIGURE if each[0] == "#" else 1) / count**0.5 for each, count in counts.items()}
    best, best_score = "", -1.0
    for text, each in zip(texts, pieces, strict=True):
        for first, (start, _, _) in enumerate(each):
            held: set[str] = set()
            for extra, (_, end, more) in enumerate(each[first : first + _QUOTE_SENTENCES]):
                held |= more
                score = sum(weights[feature] for feature in sorted(held)) * (1 - extra * _COST_OF_A_SENTENCE)
                # With no word in common, as across languages, the start is given at full length.
                is_longer_start = not counts and text is texts[0] and first == 0
                if end - start <= _QUOTE_CHARACTERS and (score > best_score or is_longer_start):
                    best, best_score = text[start:end].strip(), score
    return best


def _features(text: str) -> set[str]:
    return {*terms(text), *(f"#{figure.value}" for figure in figures_in(text))}


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """Its sentences, with a very long one cut at spaces."""
    for start, end in sentence_spans(text):
        while end - start > _QUOTE_CHARACTERS:
            half = start + _QUOTE_CHARACTERS // 2
            cut = max(text.rfind(" ", start + _QUOTE_CHARACTERS // 4, half), 0) or half
            yield start, cut
            start = cut
        yield start, end
