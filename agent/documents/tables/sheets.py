"""Making tables of a workbook's sheets."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

from agent.documents.tables.builder import Builder, Remark, Table
from agent.documents.tables.headers import HEADER_WITHIN, column_names, head_of

_AMOUNT = re.compile(r"\W{0,2}\d[\d,.\s]*\S{0,2}")
Merged = dict[tuple[int, int], int]  # by a cell's row (from 1) and its place in it (from 0), the last row it covers


class Sheet:
    def __init__(self, title: str, is_hidden: bool, rows: Iterable[list[str]], merged: Merged) -> None:
        self.title, self._merged = title, merged
        self._rest = dropwhile(lambda row: not any(row[1]), enumerate(rows, 1))
        self._top = list(islice(self._rest, HEADER_WITHIN))
        self.first_rows = [cells for _, cells in self._top]
        self.holds_a_table = not is_hidden and any(sum(map(bool, cells)) > 1 for cells in self.first_rows)
        self.merged_amounts: set[int] = set()  # the places in which `rows_from` has met one

    def rows_from(self, start: int) -> Iterator[list[str]]:
        """A label that is merged over several rows belongs to each. An amount would then count twice."""
        labels: dict[int, tuple[str, int]] = {}
        leftmost = min(place for cells in self.first_rows for place, cell in enumerate(cells) if cell)
        for number, cells in chain(self._top[start:], self._rest):
            if not (self._merged and any(cells)):
                yield cells
                continue
            labels = {place: label for place, label in labels.items() if label[1] >= number}
            for place, cell in enumerate(cells):
                if last := self._merged.get((number, place)):
                    if place > leftmost and _AMOUNT.fullmatch(cell):  # the leftmost is a year or an id
                        self.merged_amounts.add(place)
                    else:
                        labels[place] = cell, last
            padded = cells + [""] * (max(labels, default=0) + 1 - len(cells))
            for place, (label, _) in labels.items():
                padded[place] = label
            yield padded


def tables_of(book: str, sheets: list[Sheet], builder: Builder) -> Iterator[Table]:
    sheets = [sheet for sheet in sheets if sheet.first_rows]
    # A sheet of notes doesn't take the file's name away from its one table.
    main = [sheet for sheet in sheets if sheet.holds_a_table] or sheets
    for sheet in sheets:
        head = head_of(sheet.first_rows)
        name = book if main == [sheet] else f"{book}_{sheet.title}"
        table = builder.from_rows(name, head, sheet.rows_from(head.length))
        merged = [name for place, name in enumerate(column_names(head.names)) if place in sheet.merged_amounts]
        yield table.with_remarks([Remark("compute.merged_amounts", column) for column in merged])
