"""Text columns such as "73 kg (161 lb)". Sorted as text, 99 would come after 157."""

from typing import Any

_NUMBER = r"[-−]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?"
_MEASURE = rf"^{_NUMBER}(?:\s*([^\s0-9.,:(/–-]+)\s*(?:\(.*\))?|\s*\(.*\))$"  # its group is the unit

# What isn't plainly one number, such as 1,5 or 1:55.4, fails in the cast.
FIRST_NUMBER = r"""CREATE TEMP MACRO first_number(cell) AS nullif(regexp_replace(
    regexp_extract(replace(cell::VARCHAR, '−', '-'), '(?:\B-)?(?:\B\.)?[0-9](?:[0-9,.:]*[0-9])?'),
    ',([0-9]{3})\b', '\1', 'g'
), '')::DOUBLE"""


def is_a_measure(table: Any, column: int) -> bool:
    """Not with two units, as in 2 GB and 300 MB, since those numbers can't be compared."""
    cells = table.project(f"#{column} AS cell").filter("regexp_matches(cell, '[0-9]')")
    all_fit = f"bool_and(regexp_matches(cell, '{_MEASURE}'))"
    [(is_one,)] = cells.aggregate(f"{all_fit} AND count(DISTINCT regexp_extract(cell, '{_MEASURE}', 1)) = 1").fetchall()
    return bool(is_one)
