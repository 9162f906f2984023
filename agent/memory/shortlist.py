"""Narrowing thousands of facts to those worth a closer look. Substrings are found far faster than stems."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

from agent.text.ranking import fold, terms

T = TypeVar("T")
ONESELF = re.compile(r"\b(?:i|me|my|mine|user)\b|私|わたし|僕|俺|自分|ユーザー")
_NAMES_OF_ONESELF = ["user", "ユーザー", "私", "わたし", "僕", "俺", "自分", '"i"', '"me"', '"my"']
_MOST_WORDS = 20
_APART = "\U0010ffff"  # JSON in ASCII never holds it


def shortlist(facts: list[T], as_json: Callable[[T], bytes], question: str, lately: str, limit: int) -> list[T]:
    """The best, in order. The JSON must be in ASCII. `lately` is what was said last, and counts less."""
    if len(facts) <= limit:
        return facts
    joined = _APART.encode("unicode_escape").join(map(as_json, facts)).decode("unicode_escape", errors="replace")
    texts = fold(joined).split(_APART)[: len(facts)]
    weights = dict.fromkeys(_word_starts(lately), 0.1) | dict.fromkeys(_word_starts(question), 1.0)
    if ONESELF.search(fold(question)):
        weights |= dict.fromkeys(_NAMES_OF_ONESELF, 1.0)
    scores = [0.0] * len(texts)
    for start, weight in weights.items():
        holders = [n for n, text in enumerate(texts) if start in text]
        rarity = weight * math.log((1 + len(texts)) / (1 + len(holders)))
        for n in holders:
            scores[n] += rarity
    best = sorted(range(len(texts)), key=scores.__getitem__)[-limit:]  # of equals, the later win
    return [facts[n] for n in sorted(best)]


def _word_starts(text: str) -> list[str]:
    """A stem may end otherwise than its word, as "happi" does."""
    words = list(dict.fromkeys(terms(text[:2000])))[:_MOST_WORDS]
    return [word[:-1] if len(word) > 3 and word.isalpha() else word for word in words]
