"""Finding the best passages of several indexes.

FTS5 gives each index's candidates. They are scored again here, since its scores can't be compared between indexes,
and know nothing of a passage's titles or of its file's name.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from agent.documents.index.database import Index, Indexed, Match, first_of
from agent.documents.index.entries import words_of
from agent.documents.index.files import File
from agent.documents.index.passages import Passage
from agent.text.ranking import words_run_together

CANDIDATES = 200
_MOST_WORDS, _LONGEST_QUERY = 64, 2000
_K1, _B = 0.6, 0.75  # BM25's. A low k1 makes having every word count for more than repeating one.
_TITLE, _NAME = 2.0, 2.0  # their weights, beside the passage's own words
_NAME_ALONE = 0.01
_SAME_PAGE = 0.5  # what is left of a score, for each better passage of its page
_FUSION = 60  # the usual constant of reciprocal rank fusion
Key = tuple[int, int]  # a shelf's position, and an id in its index


@dataclass(frozen=True)
class Shelf:
    """An index, and those of its files that are to be searched."""

    index: Index
    files: Mapping[int, tuple[File, Indexed]]  # by id
    is_whole: bool


@dataclass(frozen=True)
class Found:
    file: File
    passage: Passage
    copies: list[File] = field(default_factory=list)  # other files that have the same passage

    @property
    def url(self) -> str:
        return f"{self.file.url}#{self.passage.place.fragment}"


def search(shelves: Sequence[Shelf], query: str, count: int, nearest: Sequence[Key] = ()) -> list[Found]:
    """Best first, and at least `count` if so many match. `nearest` are the passages closest in meaning, in order."""
    words = words_of(query[:_LONGEST_QUERY])
    rarities = _rarities(shelves, words)
    names = _name_scores(shelves, [*rarities, *words_run_together(query[:_LONGEST_QUERY])])
    pairs = [pair for pair in pairwise(words) if all(word in rarities for word in pair)]
    weights = rarities | {" ".join(pair): sum(map(rarities.__getitem__, pair)) / 2 for pair in pairs}
    matches = _loaded(shelves, _candidates(shelves, list(weights), names, max(count, CANDIDATES)))
    scores = _scores(matches, weights, names, _usual_length(shelves))
    if nearest:
        matches |= _loaded(shelves, nearest)
        scores = _fused(_in_order(shelves, matches, scores), [key for key in nearest if key in matches])
    return _without_copies(shelves, matches, _in_order(shelves, matches, scores))


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def _rarities(shelves: Sequence[Shelf], words: Iterable[str]) -> dict[str, float]:
    total = sum(shelf.index.size for shelf in shelves)
    holders = {word: sum(shelf.index.holders(word) for shelf in shelves) for word in dict.fromkeys(words)}
    return {word: _rarity(holders[word], total) for word in sorted(holders, key=holders.__getitem__)[:_MOST_WORDS]}


def _usual_length(shelves: Sequence[Shelf]) -> float:
    files = [indexed for shelf in shelves for _, indexed in shelf.files.values()]
    return max(sum(each.words for each in files), 1) / max(sum(each.passages for each in files), 1)


def _name_scores(shelves: Sequence[Shelf], words: Iterable[str]) -> dict[Key, float]:
    """Of the files whose paths have some of the words. A word that all paths have tells none apart."""
    scores: dict[Key, float] = defaultdict(float)
    total = sum(len(shelf.files) for shelf in shelves)
    for word in dict.fromkeys(words):
        named = [(n, id) for n, shelf in enumerate(shelves) for id in shelf.index.named(word) if id in shelf.files]
        for key in named:
            scores[key] += _rarity(len(named), total) / _rarity(1, total)
    return dict(scores)


def _candidates(shelves: Sequence[Shelf], phrases: list[str], names: dict[Key, float], count: int) -> list[Key]:
    keys: list[Key] = []
    top = max(names.values(), default=0)
    for number, shelf in enumerate(shelves if phrases else []):
        ids = shelf.index.best(phrases, count, None if shelf.is_whole else shelf.files.keys())
        if named := [id for (n, id), score in names.items() if n == number and score == top]:
            ids += [*shelf.index.best(phrases, count, named), *map(first_of, named[:count])]
        keys += [(number, id) for id in ids]
    return keys


def _loaded(shelves: Sequence[Shelf], keys: Sequence[Key]) -> dict[Key, Match]:
    return {
        (number, id): match
        for number, shelf in enumerate(shelves)
        for id, match in shelf.index.matches({id for n, id in keys if n == number}).items()
        if match.file in shelf.files
    }


def _page_of(key: Key, match: Match) -> tuple[object, ...]:
    """In a format with no pages, a passage is its own."""
    place = match.passage.place
    return (key[0], match.file, place.page, place.slide) if place.page or place.slide else key


def _scores(
    matches: dict[Key, Match], weights: dict[str, float], names: dict[Key, float], usual_length: float
) -> dict[Key, float]:
    """A file's name strengthens its passages' matches. Alone it counts for little, and can't displace a real one."""
    scores = {}
    for key, match in matches.items():
        own = _text_score(match.words.split(), weights, usual_length) + _TITLE * _title_score(match.passage, weights)
        name = names.get((key[0], match.file), 0)
        scores[key] = (own + _NAME_ALONE) * (1 + _NAME * name)
    return scores


def _with_pairs(words: Sequence[str]) -> list[str]:
    return [*words, *map(" ".join, pairwise(words))]


def _text_score(words: list[str], weights: dict[str, float], usual_length: float) -> float:
    counts = Counter(word for word in _with_pairs(words) if word in weights)
    damping = _K1 * (1 - _B + _B * len(words) / usual_length)
    return sum(weights[word] * count * (_K1 + 1) / (count + damping) for word, count in counts.items())


def _title_score(passage: Passage, weights: dict[str, float]) -> float:
    """A heading or a row's label counts by the share of it that the query names."""
    shares: dict[str, float] = {}
    for title in filter(None, map(words_of, passage.titles)):
        share = sum(word in weights for word in title) / len(title)
        shares |= {word: max(share, shares.get(word, 0)) for word in _with_pairs(title) if word in weights}
    return sum(weights[word] * share for word, share in shares.items())


def _in_order(shelves: Sequence[Shelf], matches: dict[Key, Match], scores: dict[Key, float]) -> list[Key]:
    """One page doesn't take every place. Ties go by name, and not by which file happened to be read first."""

    def ordered(scores: dict[Key, float]) -> list[Key]:
        return sorted(scores, key=lambda k: (-round(scores[k], 9), shelves[k[0]].files[matches[k].file][0].name, k))

    seen, spread = Counter[object](), {}
    for key in ordered(scores):
        page = _page_of(key, matches[key])
        spread[key] = scores[key] * _SAME_PAGE ** seen[page]
        seen[page] += 1
    return ordered(spread)


def _fused(*rankings: Sequence[Key]) -> dict[Key, float]:
    scores: dict[Key, float] = defaultdict(float)
    for ranking in rankings:
        for rank, key in enumerate(ranking):
            scores[key] += 1 / (_FUSION + rank)
    return scores


def _without_copies(shelves: Sequence[Shelf], matches: dict[Key, Match], keys: list[Key]) -> list[Found]:
    found: dict[bytes, Found] = {}
    for key in keys:
        match = matches[key]
        file = shelves[key[0]].files[match.file][0]
        first = found.setdefault(match.digest, Found(file, match.passage))
        if file != first.file and file not in first.copies:
            found[match.digest] = replace(first, copies=[*first.copies, file])
    return list(found.values())
