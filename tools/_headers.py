"""Finding the separator and the header of a table as people save it, with a title or empty rows above."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import median_high

HEADER_WITHIN = 40
_SEPARATORS = "\t;|,"  # of those that fit as well, the first wins: a comma may be inside each number


def separator_of(text: str) -> str:
    def fit(separator: str) -> int:
        """How many rows have the usual number of cells."""
        rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=separator), HEADER_WITHIN)
        widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
        several = max((count for width, count in widths.items() if width > 1), default=0)
        return several if several > min(1, widths.total() - 1) or several >= widths[1] else 0

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else ","


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first that is about as full as the rest."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    needed = max(median_high(filter(None, filled)), max(filled) // 2 + 1)
    number = next(n for n, count in enumerate(filled) if count >= needed)
    # pandas leaves the header of its index empty.
    above = rows[number - 1] if number else []
    is_index = len(above) > 1 and not above[0].strip() and all(cell.strip() for cell in above[1:])
    return number - 1 if is_index and len(above) == len(rows[number]) else number


def column_names(header: Sequence[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column_{number}"
        taken = {earlier.lower() for earlier in names}
        names.append(next(n for n in (name, *(f"{name}_{k}" for k in range(2, number + 2))) if n.lower() not in taken))
    return names
