"""Finding the separator and the header of a table as people save it, with a title or empty rows above."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_high

from agent.documents.tables.columns import NO_VALUE

HEADER_WITHIN = 40
_LONGEST_FORM = 10
_SEPARATORS = "\t;|,"  # of those that fit as well, the first wins: a comma may be inside each number
FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-+▲$¥€£(\s]*\d[-\d.,/:\s]*[%円)]?")  # a year can head a column
_STARTS_WITH_A_DIGIT = re.compile(r"\W*\d")
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Head:
    """All that comes before a table's data."""

    names: list[str]  # empty texts, if there is no header
    length: int
    above: str
    units: dict[str, str]  # by column


def separator_of(text: str) -> str:
    def fit(separator: str) -> int:
        """How many rows have the usual number of cells."""
        rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=separator), HEADER_WITHIN)
        widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
        several = max((count for width, count in widths.items() if width > 1), default=0)
        return several if several > min(1, widths.total() - 1) or several >= widths[1] else 0

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else ","


def head_of(rows: Rows) -> Head:
    names, start = header_and_start(rows)
    top, units = start - any(names), {}
    if any(names) and _starts_with_words_over_figures(rows[start:]):
        under = rows[start]
        if any(cell.strip("- ") and not name.strip() for name, cell in zip_longest(names, under, fillvalue="")):
            names = _joined(names, under)
        else:
            written = zip(column_names(names), map(str.strip, under), strict=False)
            units = {name: unit[:60] for name, unit in written if unit.strip("-")}
        start += 1
    elif any(names) and top and _filled(rows[top - 1]) > 1 and _filled(set(names)) < _filled(names):
        top -= 1  # only the row above tells its names apart
        names = _joined(rows[top], names)
    above = " / ".join(filter(None, (" | ".join(filter(None, row)) for row in rows[:top])))
    return Head(names, start, above[:300], units)


def _filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """A header of two rows. An upper cell, merged or not, reaches over the empty ones to its right."""
    names, group = [], ""
    for over, under in zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue=""):
        group = over or (under and group)
        names.append("_".join(filter(None, (group, under))))
    return names


def _starts_with_words_over_figures(rows: Rows) -> bool:
    """As units are. A row of data would have a name or a figure."""

    def is_over_figures(column: int) -> bool:
        below = [cell for row in rows[1:] for cell in map(str.strip, row[column : column + 1]) if cell]
        return sum(bool(_STARTS_WITH_A_DIGIT.match(cell)) for cell in below) > len(below) / 2

    written = {column: cell.strip() for column, cell in enumerate(rows[0] if rows else []) if cell.strip("- ")}
    return bool(written) and all(
        is_over_figures(column) and not (_STARTS_WITH_A_DIGIT.match(cell) or cell.upper() in NO_VALUE)
        for column, cell in written.items()
    )


def header_and_start(rows: Rows) -> tuple[list[str], int]:
    filled = list(map(_filled, rows))
    figures = [sum(bool(FIGURE.fullmatch(cell.strip())) for cell in row) for row in rows]
    usual = median_high(filter(None, filled))
    wide = [n for n, count in enumerate(filled) if count > max(usual, max(filled) - 1) // 2]
    if (header := _row_of_names(_rows_of_words(wide, filled, figures), wide, filled, figures)) is not None:
        return list(rows[header]), header + 1
    first, below = wide[0], [figures[n] for n in wide[1:]]
    if figures[first] < min(below, default=0) or (len(rows[first]) > 3 and _counts_up(rows[first][1:])):
        return list(rows[first]), first + 1
    return [""] * max(len(rows[n]) for n in wide), first


def _rows_of_words(wide: list[int], filled: list[int], figures: list[int]) -> list[int]:
    """Not a second title, or the upper row of a header. Those lie over a fuller row of names or over a gap."""
    named = []
    for number, following in zip_longest(wide, wide[1:]):
        is_over_names = following and not figures[following] and any(figures[number:])
        is_upper = is_over_names and (filled[following] > filled[number] or 0 in filled[number:following])
        if not (figures[number] or is_upper):
            named.append(number)
    return named


def _row_of_names(named: list[int], wide: list[int], filled: list[int], figures: list[int]) -> int | None:
    # A form's fields, such as its date and author, end at an empty row, above a fuller row of names.
    for number in named:
        is_fuller = wide[0] < number <= wide[0] + _LONGEST_FORM and filled[number] > max(filled[:number])
        if is_fuller and not filled[number - 1] and any(figures[number:]):
            return number
    starts_a_block = (n for n in named if n == wide[0] or n - 1 not in wide or not any(figures[wide[0] : n]))
    return next(starts_a_block, None)


def _counts_up(cells: Sequence[str]) -> bool:
    """As months or days do, across a header."""
    return all(cells) and list(cells) == sorted(set(cells), key=lambda cell: (len(cell), cell))


def column_names(header: Sequence[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column_{number}"
        taken = {earlier.lower() for earlier in names}
        names.append(next(n for n in (name, *(f"{name}_{k}" for k in range(2, number + 2))) if n.lower() not in taken))
    return names
