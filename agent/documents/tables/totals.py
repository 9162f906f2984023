"""Knowing a row of totals by its arithmetic, since its label may be in any language."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_ROUNDING = 0.002  # as a share; figures in thousands seldom add up exactly
# A number is the sum of those above it to three digits about once in a thousand. 1, 2, 3 is common.
_DIGITS_BEYOND_CHANCE = 3
_FEWEST_SURE_ADDENDS = 3
_ROWS_LOOKED_AT = 1000  # from the top, for a first subtotal
_CLOSING_ROWS = 10  # a total may be followed by an average, a tax and the like


@dataclass(frozen=True)
class Totals:
    rowid: int
    text: str
    is_sure: bool


@dataclass(frozen=True)
class _Sum:
    stated: float
    actual: float
    addends: int

    def holds(self, tolerance: float) -> bool:
        return self.addends > 1 and math.isclose(self.stated, self.actual, rel_tol=tolerance)


def totals_in(connection: Any, numbers: list[str]) -> Totals | None:
    """In the table `raw`. `numbers` are the expressions that read its numeric columns."""
    if not numbers:
        return None
    values = [f"nullif({number}, 0)::DOUBLE" for number in numbers]
    source = f"SELECT rowid, {', '.join(values)} FROM raw WHERE coalesce({', '.join(values)}) IS NOT NULL"
    top = connection.sql(f"{source} LIMIT {_ROWS_LOOKED_AT}").fetchall()
    if len(top) < 3:
        return None
    bottom = connection.sql(f"{source} ORDER BY rowid DESC LIMIT {_CLOSING_ROWS}").fetchall()[::-1]
    [whole] = connection.sql(f"SELECT {', '.join(f'[sum({v}), count({v})]' for v in values)} FROM raw").fetchall()

    def of_all_others(row: Any) -> list[_Sum]:
        columns = zip(row[1:], whole, strict=True)
        return [_Sum(cell, total - cell, count - 1) for cell, (total, count) in columns if cell]

    def found(row: Any, is_sure: bool = False) -> Totals:
        [cells] = connection.sql(f"FROM raw WHERE rowid = {row[0]}").fetchall()
        return Totals(row[0], " | ".join(filter(None, cells))[:300], is_sure)

    sums = of_all_others(last := bottom[-1])
    if all(each.holds(1e-9) for each in sums):
        return found(last, _is_beyond_chance(sums) and min(each.addends for each in sums) >= _FEWEST_SURE_ADDENDS)
    others = [(last, sums), (top[0], of_all_others(top[0])), *_with_sums_above(top, [(0, 0)] * len(values))]
    others += _with_sums_above(bottom, _without(bottom, whole))
    return next((found(row) for row, sums in others if _is_beyond_chance(sums)), None)


def _is_beyond_chance(sums: list[_Sum]) -> bool:
    """Up to half of the columns may hold no sum, as one of rates doesn't."""
    holding = [each for each in sums if each.holds(_ROUNDING)]
    digits = sum(len(f"{abs(each.stated):.9e}".partition("e")[0].replace(".", "").rstrip("0")) for each in holding)
    return 2 * len(holding) >= len(sums) and digits >= _DIGITS_BEYOND_CHANCE


def _without(rows: list[Any], whole: Sequence[Any]) -> list[tuple[float, int]]:
    """Each column's sum and count, less these rows'."""
    columns = [[cell for cell in column if cell] for column in zip(*rows, strict=True)][1:]
    return [
        ((total or 0) - sum(cells), count - len(cells)) for (total, count), cells in zip(whole, columns, strict=True)
    ]


def _with_sums_above(rows: list[Any], earlier: Sequence[Any]) -> Iterator[tuple[Any, list[_Sum]]]:
    """`earlier` has each column's sum and count before these rows."""
    totals, counts = map(list, zip(*earlier, strict=True))
    for row in rows:
        cells = [(column, cell) for column, cell in enumerate(row[1:]) if cell]
        yield row, [_Sum(cell, totals[column], counts[column]) for column, cell in cells]
        for column, cell in cells:
            totals[column] += cell
            counts[column] += 1
