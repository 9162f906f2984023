"""Cutting a text into passages that can be ranked and cited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Passage:
    place: str  # "line 12" or "page 3"
    text: str

    @property
    def fragment(self) -> str:
        return self.place.replace("line ", "L").replace("page ", "page=")


@lru_cache(maxsize=10_000)
def passages_of(text: str, length: int, has_pages: bool = False) -> list[Passage]:
    if not has_pages:
        return [Passage(f"line {line}", passage) for line, passage in _cut(text, length)]
    return [Passage(f"page {n}", part) for n, page in enumerate(text.split("\f"), 1) for _, part in _cut(page, length)]


def _cut(text: str, length: int) -> Iterator[tuple[int, str]]:
    """Each passage with its first line. A heading starts one, and so does a paragraph once it is half full."""
    sentences = re.compile(rf".{{1,{length}}}(?:$|(?<=[.!?])\s|(?<=[。！？]))|.{{1,{length}}}")
    first, passage, after_gap = 0, "", False
    for number, line in enumerate(text.split("\n"), 1):
        for piece in sentences.findall(" ".join(line.split())):
            room = length // 2 if after_gap else length
            is_heading = bool(re.fullmatch(r"#[^.。]{0,80}", passage))
            if passage and not is_heading and (piece.startswith("#") or len(passage) + len(piece) > room):
                yield first, passage
                passage = ""
            first, passage = first if passage else number, f"{passage} {piece}".strip()
        after_gap = not line.strip()
    if passage:
        yield first, passage
