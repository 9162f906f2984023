"""Excel workbooks: as text, as tables, and as the rows of a batch's questions."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from agent.documents.document import Block
from agent.documents.outline import blocks_in
from agent.documents.readers.package import opened_zip, require_files_extra
from agent.documents.tables.builder import Builder, Table
from agent.documents.tables.sheets import Merged, Sheet, tables_of

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"</(?:\w+:)?f>")


def read(data: bytes, encoding: str) -> Iterator[Block]:
    return blocks_in(_text(data, encoding))


def _text(data: bytes, encoding: str) -> str:
    """markitdown would go through pandas, which makes 7 of "007" and NaN of an empty cell."""
    require_files_extra()
    opened_zip(data)
    lines = []
    for sheet in worksheets(data):
        lines.append(f"## {sheet.title}")
        for row in sheet.values_with_formulas():
            cells = [" ".join(shown(formula if value is None else value).split()) for value, formula in row]
            if any(cells):
                lines.append(" | ".join(cells))
    return "\n".join(lines)


def tables(path: Path, builder: Builder) -> Iterator[Table]:
    sheets = []
    for sheet in worksheets(path.read_bytes()):
        if number := sheet.first_uncalculated_row():
            place = f"row {number} of {sheet.title}"
            raise ValueError(f"its formulas have no values, from {place}. Open and save it in a spreadsheet")
        rows = (list(map(shown, row)) for row in sheet.rows())
        sheets.append(Sheet(sheet.title, sheet.is_hidden, rows, sheet.merged))
    return tables_of(path.stem, sheets, builder)


class Worksheet:
    def __init__(self, title: str, book: Callable[[bool], Any]) -> None:
        self.title, self._book = title, book
        self.is_hidden = book(False)[title].sheet_state != "visible"

    def rows(self, formulas: bool = False) -> Iterator[list[Any]]:
        """From row 1. With `formulas`, those stand in place of their values."""
        from openpyxl.utils.escape import unescape

        sheet = self._book(formulas)[self.title]
        sheet.reset_dimensions()  # some programs write a wrong size
        for row in sheet.iter_rows(values_only=True):
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]

    def values_with_formulas(self) -> Iterator[list[tuple[Any, Any]]]:
        """A cell with no formula has its value twice."""
        for values, formulas in zip(self.rows(), self.rows(formulas=True), strict=True):
            yield list(zip(values, formulas, strict=True))

    def first_uncalculated_row(self) -> int | None:
        """A program that writes formulas stores no values for them. A spreadsheet does, though some are empty."""
        if not any(map(_FORMULA.search, self._xml())):
            return None
        first = None
        for number, row in enumerate(self.values_with_formulas(), 1):
            results = [value for value, formula in row if value != formula]
            if any(value is not None for value in results):
                return None
            if results and not first:
                first = number
        return first

    @property
    def merged(self) -> Merged:
        from openpyxl.utils import range_boundaries

        ranges: set[Any] = {range_boundaries(found.decode()) for xml in self._xml() for found in _MERGED.findall(xml)}
        return {(top, left - 1): bottom for left, top, _, bottom in ranges if bottom > top}

    def _xml(self) -> Iterator[bytes]:
        """In pieces that overlap. openpyxl tells what they do only by holding every cell in memory."""
        piece = b""
        with self._book(False)[self.title]._get_source() as xml:
            while more := xml.read(2**20):
                piece = piece[-100:] + more
                yield piece


def worksheets(data: bytes) -> list[Worksheet]:
    import openpyxl

    @cache
    def book(formulas: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas)

    return [Worksheet(sheet.title, book) for sheet in book(False).worksheets]


def shown(value: Any) -> str:
    """A cell's value, as a spreadsheet shows it."""
    if isinstance(value, datetime):  # a workbook has no plain dates
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, timedelta) and value.days > 0:
        return in_hours(value).removesuffix(":00")
    if isinstance(value, float):  # =1.1*3 is 3.3
        return f"{value:.15g}"
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def in_hours(duration: timedelta) -> str:
    """A spreadsheet has 26:00:00, and not "1 day, 2:00:00"."""
    hours, rest = divmod(duration, timedelta(hours=1))
    return f"{hours}{str(rest).removeprefix('0')}"
