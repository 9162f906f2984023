"""A workbook's sheets as rows of text."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from agent.documents.tables.headers import HEADER_WITHIN

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"</(?:\w+:)?f>")
_AMOUNT = re.compile(r"\W{0,2}\d[\d,.\s]*\S{0,2}")
Row = tuple[int, list[str]]  # with its number, from 1


@dataclass(frozen=True)
class Sheet:
    title: str
    is_hidden: bool
    top: list[Row]  # from the first that isn't empty
    rest: Iterator[Row]
    merged: dict[tuple[int, int], int]  # by a cell's row and place in it, the last row that it covers
    merged_amounts: set[int] = field(default_factory=set)  # the places in which `rows_from` has met one

    @property
    def first_rows(self) -> list[list[str]]:
        return [cells for _, cells in self.top]

    @property
    def holds_a_table(self) -> bool:
        return not self.is_hidden and any(sum(map(bool, cells)) > 1 for cells in self.first_rows)

    def rows_from(self, start: int) -> Iterator[list[str]]:
        """A label that is merged over several rows belongs to each. An amount would then count twice."""
        labels: dict[int, tuple[str, int]] = {}
        leftmost = min(place for cells in self.first_rows for place, cell in enumerate(cells) if cell)
        for number, cells in chain(self.top[start:], self.rest):
            if self.merged and any(cells):
                labels = {place: label for place, label in labels.items() if label[1] >= number}
                for place in (place for place in range(len(cells)) if (number, place) in self.merged):
                    if place > leftmost and _AMOUNT.fullmatch(cells[place]):  # the leftmost is a year or an id
                        self.merged_amounts.add(place)
                    else:
                        labels[place] = cells[place], self.merged[number, place]
                padded = cells + [""] * (max(labels, default=0) + 1 - len(cells))
                yield [labels[place][0] if place in labels else cell for place, cell in enumerate(padded)]
            else:
                yield cells


@contextmanager
def sheets_of(path: Path) -> Iterator[list[Sheet]]:
    """Those that aren't empty."""
    import openpyxl

    books = (closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) for values in (True, False))
    with next(books) as book, next(books) as as_written:
        sheets = []
        for sheet in book.worksheets:
            merged, has_formulas = _survey(sheet)
            if has_formulas:
                _check_formulas(sheet, as_written[sheet.title])
            rows = dropwhile(lambda row: not any(row[1]), _rows_of(sheet))
            if top := list(islice(rows, HEADER_WITHIN)):
                sheets.append(Sheet(sheet.title, sheet.sheet_state != "visible", top, rows, merged))
        yield sheets


def _survey(sheet: Any) -> tuple[dict[tuple[int, int], int], bool]:
    """Its merged cells, and whether it has formulas. openpyxl tells that only by holding every cell in memory."""
    from openpyxl.utils import range_boundaries

    ranges, has_formulas, tail = set[Any](), False, b""
    with sheet._get_source() as xml:
        while piece := xml.read(2**20):
            text = tail + piece
            ranges |= {range_boundaries(found.decode()) for found in _MERGED.findall(text)}
            has_formulas, tail = has_formulas or bool(_FORMULA.search(text)), text[-100:]
    return {(top, left - 1): bottom for left, top, _, bottom in ranges if bottom > top}, has_formulas


def _check_formulas(values: Any, as_written: Any) -> None:
    """A program that writes formulas stores no values for them. A spreadsheet does, though some are empty."""
    first = None
    for (number, shown), (_, written) in zip(_rows_of(values), _rows_of(as_written), strict=True):
        results = [value for value, cell in zip(shown, written, strict=True) if value != cell]
        if any(results):
            return
        first = first or (number if results else None)
    if first:
        place = f"row {first} of {values.title}"
        raise ValueError(f"its formulas have no values, from {place}. Open and save it in a spreadsheet")


def _rows_of(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write a wrong size
    return enumerate((list(map(_cell, row)) for row in sheet.iter_rows(values_only=True)), 1)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")
