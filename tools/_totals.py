"""Knowing a last row of totals by its arithmetic, since its label may be in any language."""

import math
from dataclasses import dataclass
from typing import Any

_BEYOND_CHANCE = 5  # numbers added up; 1, 2, 3 is a sum by chance


@dataclass(frozen=True)
class Totals:
    row: str
    is_sure: bool


def totals_in(connection: Any, names: list[str], numbers: list[str]) -> Totals | None:
    """Of the table `raw`. `numbers` are the expressions that read its numeric columns."""
    [(last,)] = connection.sql("SELECT max(rowid) FROM raw").fetchall()
    if not (last and numbers):
        return None

    def above(expressions: list[str]) -> Any:
        return connection.sql(f"SELECT {', '.join(expressions)} FROM raw WHERE rowid < {last}").fetchall()[0]

    row = connection.sql(f"SELECT {', '.join(names + numbers)} FROM raw WHERE rowid = {last}").fetchall()[0]
    cells, stated = row[: len(names)], dict(zip(numbers, row[len(names) :], strict=True))
    telling, matches = 0, []
    for number in filter(stated.get, numbers):
        total, largest, count = above([f"sum({number})", f"max(abs({number}))", f"count(nullif({number}, 0))"])
        matches.append(count > 1 and math.isclose(stated[number], total))  # a column of rates holds no sum
        if matches[-1] and abs(total) > largest:  # gains and losses often add up to one of themselves
            telling += count
    is_all_sums = bool(matches) and all(matches)
    is_always_filled = above([f"count({name}) = count(*)" for name in names])
    has_a_gap = any(filled and cell is None for filled, cell in zip(is_always_filled, cells, strict=True))
    is_sure = telling >= _BEYOND_CHANCE or (has_a_gap and is_all_sums)
    return Totals(" | ".join(filter(None, cells)), is_sure) if is_sure or is_all_sums else None
