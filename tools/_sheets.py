"""A workbook's sheets as rows of text."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ._headers import HEADER_WITHIN

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


@dataclass(frozen=True)
class Sheet:
    title: str
    first_rows: list[list[str]]
    other_rows: Iterator[list[str]]
    merged: dict[tuple[int, int], int]  # the row and column of a cell, from 0, and the last row that it covers

    def rows_from(self, start: int) -> Iterator[list[str]]:
        """A label that is merged over several rows belongs to each. An amount would then count twice."""
        labels: dict[int, tuple[str, int]] = {}
        for number, row in enumerate(chain(self.first_rows, self.other_rows)):
            if number < start or not any(row):
                continue
            if self.merged:
                labels = {column: label for column, label in labels.items() if label[1] >= number}
                for column, cell in enumerate(row):
                    if (number, column) in self.merged and not isinstance(cell, _Number):
                        labels[column] = cell, self.merged[number, column]
                row = row + [""] * (max(labels, default=0) + 1 - len(row))
                row = [labels[column][0] if column in labels else cell for column, cell in enumerate(row)]
            yield row


class _Number(str):
    """A cell that the workbook holds as a number."""


@contextmanager
def sheets_of(path: Path) -> Iterator[list[Sheet]]:
    """Those that aren't empty."""
    import openpyxl

    books = (closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) for values in (True, False))
    with next(books) as book, next(books) as as_written:
        sheets = []
        for sheet in book.worksheets:
            rows = _rows_of(sheet)
            first = list(islice(rows, HEADER_WITHIN))
            pairs = zip(first, islice(_rows_of(as_written[sheet.title]), HEADER_WITHIN), strict=True)
            results = [value for pair in pairs for value, written in zip(*pair, strict=True) if written != value]
            if results and not any(results):
                raise ValueError("its formulas have no values. Open and save it in a spreadsheet")
            if any(map(any, first)):
                sheets.append(Sheet(sheet.title, first, rows, _merged_in(sheet)))
        yield sheets


def _merged_in(sheet: Any) -> dict[tuple[int, int], int]:
    """openpyxl lists them only if it loads every cell."""
    from openpyxl.utils import range_boundaries

    ranges, tail = set[Any](), b""
    with sheet._get_source() as xml:
        while piece := xml.read(2**20):
            if b"mergeCell" in (text := tail + piece):
                ranges |= {range_boundaries(found.decode()) for found in _MERGED.findall(text)}
            tail = text[-100:]
    return {(top - 1, left - 1): bottom - 1 for left, top, _, bottom in ranges if bottom > top}


def _rows_of(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size
    return (list(map(_cell, row)) for row in sheet.iter_rows(values_only=True))


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return _Number(f"{value:.15g}" if isinstance(value, float) else value)
    return "" if value is None else str(value).removesuffix(" 00:00:00")
