"""Putting the program's own messages in the page's words.

They are made in English, some in other processes, and are stored as text. So they are recognised when they are shown,
by the entries of words/messages/, which ja.toml explains.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
OUR_OWN = "cause"  # the placeholder that holds another message
_BETWEEN_SENTENCES = re.compile(r"[.;] ")
_FEWEST_LETTERS = 5  # an entry with fewer, such as "{name}: {cause}", would fit anybody's words
# A message can be read in many ways, and may hold others' text. These bound the work.
_LONGEST, _MOST_PARTS, _DEEPEST, _SENTENCES_IN_ONE = 10_000, 2000, 60, 8


class _Entry(NamedTuple):
    fixed: list[str]  # the words around its placeholders
    names: list[str]
    wording: str


class Reading(NamedTuple):
    text: str
    letters: int = 0  # how many of the English were recognised
    entries: int = 0


def reworded(message: str, language: str) -> str:
    """What no entry fits stays as it is."""
    return message if len(message) > _LONGEST else best_reading(message, language).text


@cache
def catalogue(language: str) -> dict[str, str]:
    return tomllib.loads((Path(__file__).parent / "words" / "messages" / f"{language}.toml").read_text("utf-8"))


@lru_cache(maxsize=256)  # a turn is drawn again at each token
def best_reading(message: str, language: str) -> Reading:
    """The one that recognises most, with the fewest entries."""
    entries = [entry for entry in _entries(language) if all(words in message for words in entry.fixed)]
    known: dict[str, Reading] = {}

    def best(part: str, depth: int) -> Reading:
        if part not in known and len(known) < _MOST_PARTS and depth < _DEEPEST:
            known[part] = Reading(part)
            known[part] = max(readings(part, depth + 1), key=lambda each: (each.letters, -each.entries))
        return known.get(part, Reading(part))

    def readings(part: str, depth: int) -> Iterator[Reading]:
        yield Reading(part)
        for entry in entries:
            for values in _values_in(part.removesuffix("."), entry):
                inner = best(values[OUR_OWN], depth) if OUR_OWN in values else Reading("")
                letters = inner.letters + _letters_of(entry)
                if letters:
                    yield Reading(_filled(entry.wording, values | {OUR_OWN: inner.text}), letters, inner.entries + 1)
        gaps = list(islice(_BETWEEN_SENTENCES.finditer(part), _SENTENCES_IN_ONE))
        for gap in reversed(gaps):  # so that, in a tie, a value keeps all its sentences
            first, rest = best(part[: gap.start()], depth), best(part[gap.end() :], depth)
            between = "" if first.text.endswith("。") else " " if first.text.endswith(".") else gap[0]
            yield Reading(first.text + between + rest.text, first.letters + rest.letters, first.entries + rest.entries)

    return best(message, 0)


@cache
def _entries(language: str) -> list[_Entry]:
    """A message loses its last full stop inside another, so that is no part of an entry."""
    split = ((PLACEHOLDER.split(key.removesuffix(".")), wording) for key, wording in catalogue(language).items())
    return [_Entry(pieces[::2], pieces[1::2], wording) for pieces, wording in split]


def _letters_of(entry: _Entry) -> int:
    letters = sum(map(str.isalpha, "".join(entry.fixed)))
    return letters if letters >= _FEWEST_LETTERS else 0


def _values_in(text: str, entry: _Entry) -> Iterator[dict[str, str]]:
    """A value may hold the words that follow it, so the first is tried at its shortest and at its longest."""
    if not entry.names:
        if text == entry.fixed[0]:
            yield {}
        return
    start, *between, end = entry.fixed
    if not (text.startswith(start) and text[len(start) :].endswith(end)):
        return
    for split in (str.partition, str.rpartition):
        values, rest = list[str](), text[len(start) :].removesuffix(end)
        for words in between:
            value, found, rest = rest.partition(words) if values else split(rest, words)
            if not found:
                break
            values.append(value)
        else:
            yield dict(zip(entry.names, [*values, rest], strict=True))


def _filled(wording: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda name: values[name[1]], wording)
