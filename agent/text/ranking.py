"""Ranking texts for a query, with no model, in languages with and without spaces."""

import math
import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from snowballstemmer.english_stemmer import EnglishStemmer

_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
# A kanji may be a word. So may a Korean word's first syllable, which has its particle joined on.
_MAY_BE_A_WORD = re.compile("[\u3400-\u9fff]|^[\uac00-\ud7af]")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an the and or but if of to in on at by for with from as about into is are was were be been "
        "am do does did has have had will would can could should i me my you your he him his she her "
        "it its we us our they them their this that these those what which who whom when where why how "
        "s t m d ll re ve not so than then there "
        "です ます した まし でし すか ですか して てい いま ませ せん から ので こと",
    )
)
_K1, _B = 1.2, 0.75
_stemmer, _stemmer_lock = EnglishStemmer(), threading.Lock()


def fold(text: str) -> str:
    """Make width and letter case irrelevant."""
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    with _stemmer_lock:  # the stemmer keeps its word in the instance
        return str(_stemmer.stemWord(word))


def terms(text: str) -> list[str]:
    """Word stems; and for text without spaces, pairs of characters and those that may be words alone."""
    found: list[str] = []
    for unspaced, word in _RUN.findall(fold(text)):
        if word and word not in _STOP_WORDS:
            found.append(_stem(word) if word.isascii() and word.isalpha() else word)
        elif unspaced:
            pairs = (unspaced[i : i + 2] for i in range(len(unspaced) - 1))
            found += [pair for pair in pairs if pair not in _STOP_WORDS] + _MAY_BE_A_WORD.findall(unspaced)
    return found


def words_run_together(text: str) -> list[str]:
    """Each two neighbours as one word, as a file's name may have them."""
    words = [word for _, word in _RUN.findall(fold(text))]
    return [term for one, other in pairwise(words) if one and other for term in terms(one + other)]


def bm25(query: str, texts: Sequence[str]) -> list[float]:
    documents = [Counter(terms(text)) for text in texts]
    lengths = [document.total() for document in documents]
    average = sum(lengths) / len(lengths) if any(lengths) else 1.0
    scores = [0.0] * len(texts)
    for term in dict.fromkeys(terms(query)):
        holders = [n for n, document in enumerate(documents) if term in document]
        rarity = math.log(1 + (len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for n in holders:
            count = documents[n][term]
            scores[n] += rarity * count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * lengths[n] / average))
    return scores


def rank(query: str, texts: Sequence[str]) -> list[str]:
    """The texts, most relevant first. Ties keep their order."""
    scores = bm25(query, texts)
    return [texts[n] for n in sorted(range(len(texts)), key=lambda n: -scores[n])]
