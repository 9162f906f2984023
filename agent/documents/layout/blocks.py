"""A page's headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.documents.document import Block, Heading, Paragraph, Place, Table
from agent.documents.layout.columns import columns_of
from agent.documents.layout.runs import (
    BREAK,
    BULLET,
    MARKER,
    Layer,
    Line,
    Run,
    cells_of,
    is_figure,
    joined,
    lines_of,
    merged,
)
from agent.documents.layout.tables import Rows, aligned_rows, grids_of, header_rows, ruled_rows, table_length

_WORD, _BROKEN = re.compile(rf"[\w{BREAK}]+"), re.compile(rf"\b(\w+){BREAK}(?=(\w+))")
_LONGEST_HEADING, _LONGEST_FOOTER = 120, 80


@dataclass(slots=True)
class _Ruled(Run):
    """Stands for a ruled table while the page is put in order."""

    rows: Rows = field(default_factory=list)


class Layout:
    """Of one document, whose pages so far say how large its body text is, and which words it uses."""

    def __init__(self) -> None:
        self._sizes: Counter[float] = Counter()
        self._words: set[str] = set()
        self._headings: set[tuple[int, str]] = set()
        self._last_page: tuple[int, list[Block]] = 0, []

    def blocks(self, layer: Layer, place: Place) -> list[Block]:
        """A page's main layer comes first."""
        blocks, (page, earlier) = list(self._blocks(layer, place)), self._last_page
        if place.page == page + 1:
            blocks = _with_header_carried(blocks, earlier)
        if place.page != page:
            self._last_page = place.page, blocks
        return blocks

    def _blocks(self, layer: Layer, place: Place) -> Iterator[Block]:
        for run in layer.runs:
            self._sizes[round(run.size * 2) / 2] += len(run.text)
        parts = [part for column in columns_of(lines_of(_with_ruled_tables(layer))) for part in _parts(column)]
        self._words.update(_WORD.findall(" ".join(part.text for part in parts if isinstance(part, Run)).lower()))
        for part in parts:
            if isinstance(part, list):
                yield Table([list(map(self._mended, row)) for row in part], place, header_rows(part))
            elif (level := _level(part, self._sizes.most_common(1)[0][0])) and self._is_new(part):
                yield Heading(self._mended(part.text), level, place)
            else:
                yield Paragraph(self._mended(part.text), place)

    def _is_new(self, heading: Run) -> bool:
        """What is repeated at the same height, but for a page's number, heads the page and not a section."""
        key = round(heading.top), re.sub(r"\d+", "", heading.text) if len(heading.text) > 20 else heading.text
        is_new = key not in self._headings
        self._headings.add(key)
        return is_new

    def _mended(self, text: str) -> str:
        """A hyphen at a line's end stays if it follows a word, and taking it out would make no word."""

        def mend(broken: re.Match[str]) -> str:
            start, end = broken[1].lower(), broken[2].lower()
            is_own = start in self._words and start + end not in self._words and (len(start) > 3 or end in self._words)
            return broken[1] + "-" if is_own else broken[1]

        return _BROKEN.sub(mend, text) if BREAK in text else text


def _with_header_carried(blocks: list[Block], earlier: list[Block]) -> list[Block]:
    """A table that starts a page with no header gets that of a like table which ended the page before."""
    repeated = {_without_digits(block.text) for block in earlier if not isinstance(block, Table)} | {""}
    at = next((n for n, b in enumerate(blocks) if isinstance(b, Table) or _without_digits(b.text) not in repeated), 0)
    body = [block for block in earlier[-3:] if not (isinstance(block, Paragraph) and len(block.text) < _LONGEST_FOOTER)]
    if not (blocks and body and isinstance(upper := body[-1], Table) and isinstance(lower := blocks[at], Table)):
        return blocks
    if lower.header_rows or not upper.header_rows or not _are_alike(upper.rows[-1], lower.rows[0]):
        return blocks
    whole = replace(lower, rows=[*upper.rows[: upper.header_rows], *lower.rows], header_rows=upper.header_rows)
    return [*blocks[:at], whole, *blocks[at + 1 :]]


def _without_digits(text: str) -> str:
    return re.sub(r"[\d\W]+", "", text)


def _are_alike(row: Sequence[str], other: Sequence[str]) -> bool:
    pairs = [(a, b) for a, b in zip(row, other, strict=False) if a and b]
    return len(row) == len(other) and all(is_figure(a) == is_figure(b) for a, b in pairs)


def _with_ruled_tables(layer: Layer) -> list[Run]:
    runs = layer.runs
    for grid in grids_of(layer.rules):
        left, top = min(rule.left for rule in grid), min(rule.top for rule in grid)
        right, bottom = max(rule.right for rule in grid), max(rule.bottom for rule in grid)
        inside: dict[bool, list[Run]] = {True: [], False: []}
        for run in runs:
            inside[left < run.x < right and top < run.y < bottom and not isinstance(run, _Ruled)].append(run)
        if rows := ruled_rows(grid, inside[True]):
            runs = [*inside[False], _Ruled(left, top, right, top + 1, " ", 1, rows=rows)]
    return runs


def _parts(column: list[Line]) -> Iterator[Run | Rows]:
    """Paragraphs and tables, from top to bottom."""
    lines: list[Line] = []
    for line in column:
        if text := [run for run in line if not isinstance(run, _Ruled)]:
            lines.append(cells_of(text))
        for table in (run for run in line if isinstance(run, _Ruled)):
            yield from _unruled_parts(lines)
            while not any(table.rows[0][1:]):  # a title inside the frame
                yield replace(table, text=table.rows.pop(0)[0] or " ")
            yield table.rows
            lines = []
    yield from _unruled_parts(lines)


def _unruled_parts(lines: list[Line]) -> Iterator[Run | Rows]:
    prose: list[Line] = []
    while lines:
        length = table_length(lines)
        if length and (rows := aligned_rows(lines[:length])):
            yield from _paragraphs(prose)
            yield rows
            prose = []
        else:
            prose += lines[: length or 1]
        lines = lines[length or 1 :]
    yield from _paragraphs(prose)


def _paragraphs(lines: list[Line]) -> Iterator[Run]:
    paragraphs: list[Line] = []
    runs = [merged(line) for line in lines]
    for number, run in enumerate(runs):
        margin = max(near.right for near in runs[max(number - 3, 0) : number + 3])
        if paragraphs and _goes_on(paragraphs[-1][-1], run, margin):
            paragraphs[-1].append(run)
        else:
            paragraphs.append([run])
    for paragraph in paragraphs:
        first, text = paragraph[0], joined(run.text for run in paragraph)
        yield Run(first.left, first.top, first.right, paragraph[-1].bottom, text, first.size, paragraph[-1].bold)


def _goes_on(above: Run, run: Run, margin: float) -> bool:
    gap, is_lower = (run.top - above.bottom) / run.size, run.text[0].islower()
    if not 0.85 < run.size / above.size < 1.15 or re.match(rf"{MARKER}\s|[•・●①-⑳]", run.text):
        return False
    if is_lower:
        return gap < 1.5
    word = min(len(run.text.split()[0]), 12) if run.text[0].isascii() else 2
    is_full = margin - above.right < (word + 2) * (run.right - run.left) / len(run.text)
    is_wide = above.right - above.left > (12 if run.text[0].isascii() else 9) * above.size
    is_indented = run.left - above.left > 0.8 * run.size and above.text[-1] in ".。"
    return gap < 0.9 and is_full and is_wide and above.bold == run.bold and not is_indented


def _level(paragraph: Run, body: float) -> int:
    """0 for what is no heading."""
    text, ratio = paragraph.text, paragraph.size / max(body, 0.5)
    if len(text) > _LONGEST_HEADING or sum(map(str.isalpha, text)) < max(2, len(text) / 3):
        return 0
    if text[0].islower() or re.match(BULLET, text):
        return 0
    if ratio > 1.15 and (paragraph.bold or text[-1] not in ".。,、"):
        return 1 if ratio > 1.6 else 2
    return 3 if paragraph.bold and ratio > 0.85 else 0
