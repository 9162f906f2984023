"""Cutting a document into passages that can be ranked and cited."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from agent.documents.document import PAGE_BREAK, Block, Heading, Paragraph, Place, Table, row_text
from agent.documents.outline import blocks_in

PASSAGE_CHARACTERS = 700
_HEADINGS_CARRIED, _LONGEST_HEADING, _LONGEST_HEADER = 3, 120, 1000
_FIRST_CELL = re.compile(r"(?m)^\| ([^|\n]+)")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str  # a line for each paragraph, and for each row of a table
    place: Place
    headings: str = ""  # those above it, outermost first

    @property
    def titles(self) -> list[str]:
        """Its headings, and the first cell of each of its rows."""
        return [*self.headings.split(" > "), *_FIRST_CELL.findall(self.text)]


def passages_of(text: str, length: int = PASSAGE_CHARACTERS) -> list[Passage]:
    """Of plain text, or of the text of a document."""
    return list(passages_in(blocks_in(text, has_pages=PAGE_BREAK in text), length))


def passages_in(blocks: Iterable[Block], length: int = PASSAGE_CHARACTERS) -> Iterator[Passage]:
    """Short neighbours are joined, but never across a heading or a page."""
    held: Passage | None = None
    for piece in _pieces(blocks, length):
        if held and _are_together(held, piece) and len(held.text) + len(piece.text) <= length:
            held = replace(held, text=f"{held.text}\n{piece.text}")
            continue
        if held:
            yield held
        held = piece
    if held:
        yield held


def _are_together(one: Passage, other: Passage) -> bool:
    return one.headings == other.headings and one.place.part == other.place.part


def _pieces(blocks: Iterable[Block], length: int) -> Iterator[Passage]:
    above: list[Heading] = []
    bare: Heading | None = None  # no passage carries it yet
    for block in blocks:
        if isinstance(block, Heading):
            if bare:
                yield Passage(bare.text, bare.place, _joined(above[:-1]))
            above, bare = [*(heading for heading in above if heading.level < block.level), block], block
            continue
        if bare and (bare.place.part != block.place.part or len(bare.text) > _LONGEST_HEADING):
            yield Passage(bare.text, bare.place, _joined(above[:-1]))
        bare, headings = None, _joined(above)
        parts = _rows(block, length) if isinstance(block, Table) else _sentences(block, length)
        yield from (Passage(text, place, headings) for place, text in parts)
    if bare:
        yield Passage(bare.text, bare.place, _joined(above[:-1]))


def _joined(headings: list[Heading]) -> str:
    return " > ".join(" ".join(heading.text.split())[:_LONGEST_HEADING] for heading in headings[-_HEADINGS_CARRIED:])


def _sentences(paragraph: Paragraph, length: int) -> Iterator[tuple[Place, str]]:
    first, part = 0, f"[{paragraph.role}]" if paragraph.role else ""
    for number, line in enumerate(paragraph.text.split("\n")):
        for piece in _cut(" ".join(line.split()), length):
            if len(part) + len(piece) > length and part:
                yield replace(paragraph.place, line=paragraph.place.line + first), part
                first, part = number, ""
            part = f"{part} {piece}".strip()
    if part:
        yield replace(paragraph.place, line=paragraph.place.line + first), part


def _cut(line: str, length: int) -> list[str]:
    """At a sentence's end if it can be, and else at a space."""
    if len(line) <= length:
        return [line]
    some = f".{{1,{length}}}"
    return re.findall(rf"{some}(?:$|(?<=[.!?])\s|(?<=[。！？]))|{some}\s|{some}", line)


def _rows(table: Table, length: int) -> Iterator[tuple[Place, str]]:
    """Each run of rows comes under the header."""
    start = table.header_rows if len(table.rows) > table.header_rows else 0
    header = "".join(f"{row_text(row)}\n" for row in table.rows[:start])
    if len(header) > _LONGEST_HEADER:
        yield from _wide_rows(table, length)
        return
    first, part = start, ""
    for number in range(start, len(table.rows)):
        for piece in _cut(row_text(table.rows[number]), 2 * length):
            if part and len(part) + len(piece) > length:
                yield table.place_of(first), header + part.rstrip()
                first, part = number, ""
            part += f"{piece}\n"
    yield table.place_of(first), header + part.rstrip()


def _wide_rows(table: Table, length: int) -> Iterator[tuple[Place, str]]:
    """A header that is too long to repeat is written beside each value."""
    columns = [" ".join(cells)[:_LONGEST_HEADING] for cells in zip(*table.rows[: table.header_rows], strict=False)]
    for number, row in enumerate(table.rows[table.header_rows :], table.header_rows):
        names = columns + [""] * (len(row) - len(columns))
        cells = "\n".join(f"{name}: {cell};" for name, cell in zip(names, row, strict=False) if cell)
        for _, text in _sentences(Paragraph(cells), length):
            yield table.place_of(number), text
