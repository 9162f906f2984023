"""What each kind of workbook is read into. Only cells that hold something are kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from agent.core.errors import Unreadable
from agent.documents.workbook.formats import formatted

MOST_CELLS = 5_000_000
MOST_CHARACTERS = 50_000_000  # a file holds a text once, however many cells show it
LAST_COLUMN = 16_384
_ZEROS = (None, 0, time(), timedelta())


class Cell(NamedTuple):
    value: Any  # None if its formula was never calculated
    code: str = ""  # of its format
    formula: str = ""
    written: str = ""  # as it is shown, where the file stores that
    is_struck: bool = False

    @property
    def plain(self) -> str:
        return self.formula if self.value is None else plain(self.value)

    @property
    def shown(self) -> str:
        return self.written or formatted(self.value, self.code) or self.plain

    @property
    def marked(self) -> str:
        return f"~~{self.shown}~~" if self.is_struck else self.shown


Rows = dict[int, dict[int, Cell]]  # by row and column, each counted from 1


@dataclass
class Sheet:
    title: str
    is_hidden: bool
    rows: Rows = field(default_factory=dict)
    merged: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)  # from the first cell to the last
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    comments: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column
    text_boxes: list[str] = field(default_factory=list)
    has_unread_drawings: bool = False
    count: int = 0
    characters: int = 0

    def add(self, row: int, column: int, cell: Cell, down: int = 1, across: int = 1) -> None:
        if cell.value is None and not cell.formula:
            return
        if isinstance(cell.value, str):
            if not cell.value.strip():
                return
            self.characters += len(cell.value) * down * across
        self.count += down * across
        if self.count > MOST_CELLS or self.characters > MOST_CHARACTERS:
            raise self.too_large()
        for number in range(row, row + down):
            cells = self.rows.setdefault(number, {})
            for place in range(column, column + across):
                cells[place] = cell

    def too_large(self) -> Unreadable:
        return Unreadable(f"over {MOST_CELLS:,} cells or {MOST_CHARACTERS:,} characters on the sheet {self.title}")

    def formulas(self) -> Iterator[tuple[int, int, Cell]]:
        return ((n, place, cell) for n, cells in self.rows.items() for place, cell in cells.items() if cell.formula)

    def forget_zeros(self) -> None:
        """A program that calculates nothing stores 0 for each formula. A column with any other result is believed."""
        calculated = {place for _, place, cell in self.formulas() if cell.value not in _ZEROS}
        for number, place, cell in self.formulas():
            if place not in calculated:
                self.rows[number][place] = cell._replace(value=None)

    def uncalculated_rows(self) -> list[int]:
        return [number for number, _, cell in self.formulas() if cell.value is None]


def plain(value: Any) -> str:
    """A value in full, whatever its cell's format."""
    if isinstance(value, datetime):  # a workbook has no plain dates
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, timedelta) and value.days > 0:
        return in_hours(value).removesuffix(":00")
    if isinstance(value, float):  # =1.1*3 is 3.3
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def in_hours(duration: timedelta) -> str:
    """A spreadsheet has 26:00:00, and not "1 day, 2:00:00"."""
    hours, rest = divmod(duration, timedelta(hours=1))
    return f"{hours}{str(rest).removeprefix('0')}"
