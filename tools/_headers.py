"""Finding the separator and the header of a table as people save it, with a title or empty rows above."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import median_high

HEADER_WITHIN = 40
_SEPARATORS = "\t;|,"  # of those that fit as well, the first wins: a comma may be inside each number
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-+▲$¥€£( ]*\d[-\d.,/: ]*[%円)]?")  # a year can head a column
Rows = Sequence[Sequence[str]]


def separator_of(text: str) -> str:
    def fit(separator: str) -> int:
        """How many rows have the usual number of cells."""
        rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=separator), HEADER_WITHIN)
        widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
        several = max((count for width, count in widths.items() if width > 1), default=0)
        return several if several > min(1, widths.total() - 1) or several >= widths[1] else 0

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else ","


def header_and_start(rows: Rows) -> tuple[list[str], int]:
    """The header, whose cells are empty if there is none, and where the data starts."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    figures = [sum(bool(_FIGURE.fullmatch(cell.strip())) for cell in row) for row in rows]
    usual = median_high([count for count in filled if count])
    wide = [n for n, count in enumerate(filled) if count > max(usual, max(filled) - 1) // 2]
    named = [n for n in wide if not figures[n]]
    # A second title, or the upper row of a header, lies over a fuller row of names or over a gap.
    for number in named[:]:
        following = next((n for n in wide if n > number), None)
        is_over_names = following in named and any(figures[number:])
        if is_over_names and following and (filled[following] > filled[number] or following > number + 1):
            named.remove(number)
    starts_a_block = [n for n in named if n == wide[0] or n - 1 not in wide or not any(figures[wide[0] : n])]
    if starts_a_block:
        return list(rows[starts_a_block[0]]), starts_a_block[0] + 1
    first, below = wide[0], [figures[n] for n in wide[1:]]
    if figures[first] < min(below, default=0) or (len(rows[first]) > 3 and _counts_up(rows[first][1:])):
        return list(rows[first]), first + 1
    return [""] * max(len(rows[n]) for n in wide), first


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
