"""Finding rows of totals in the table `raw`. A label says so and the sums agree: either alone may be chance."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_WORD = (
    r"(?:grand |sub-? ?|sous-)?(?:totals?|totale|totaal|totaux)|sum|(?:gesamt|zwischen)summe|summe|gesamt|insgesamt"
    r"|итого|всего|計|총계|합계|소계"
)
_UNSPACED_WORD = "[合小総總总][計计]|総数"  # it follows a name with no space, as in 東京支店合計
_ENDS_A_LABEL = rf"(?:(?:^|[\s(（])(?:{_WORD})|{_UNSPACED_WORD})[\s:：)）*]*$"
_STARTS_A_LABEL = rf"^(?:(?:{_WORD})[\s:：(（]|{_UNSPACED_WORD})"  # or a name, as in Total Recall
_ROUNDING = 0.002  # as a share; figures in thousands seldom add up exactly
# A number is the sum of the others to three digits about once in a thousand. 1, 2, 3 is common.
_DIGITS_BEYOND_CHANCE = 3
_GROUPS_LOOKED_BACK = 50  # for a total of several subtotals' rows
_CLOSING_ROWS = 10  # a total may be followed by an average, a tax and the like
Sums = Sequence[float | None]  # one for each numeric column


@dataclass(frozen=True)
class Totals:
    certain: list[int]  # their row ids
    doubtful: int | None = None  # one that may hold totals, and stays


def totals_in(connection: Any, numbers: list[str], texts: list[str]) -> Totals:
    """`numbers` are the expressions that read the numeric columns, and `texts` name the others."""
    if not numbers:
        return Totals([])
    values = [f"nullif({number}, 0)::DOUBLE" for number in numbers]
    labels = [f"trim(lower({text}), ' \u3000')" for text in texts] or ["''"]
    is_labelled = " OR ".join(f"regexp_matches({label}, $labels)" for label in labels)
    rows = f"""SELECT rowid, [{", ".join(labels)}] AS labels, [{", ".join(values)}] AS numbers,
                      coalesce({is_labelled}, false) AS is_labelled
               FROM raw WHERE coalesce({", ".join(values)}) IS NOT NULL"""
    sums = [f"sum(numbers[{n}]) FILTER (NOT is_labelled)" for n in range(1, len(values) + 1)]
    given = {"labels": f"{_ENDS_A_LABEL}|{_STARTS_A_LABEL}"}
    query = f"SELECT [{', '.join(sums)}], count_if(is_labelled) FROM ({rows})"
    [(whole, labelled)] = connection.execute(query, given).fetchall()
    if labelled:
        above = ", ".join(f"{each} OVER (ORDER BY rowid)" for each in sums)
        query = f"SELECT rowid, labels, numbers, [{above}] FROM ({rows}) QUALIFY is_labelled ORDER BY rowid"
        return _of_labelled_rows(connection.execute(query, given).fetchall(), whole)
    ends = f"FROM ({rows} LIMIT 1) UNION ALL FROM ({rows} ORDER BY rowid DESC LIMIT {_CLOSING_ROWS})"
    first, *closing = connection.execute(f"SELECT rowid, numbers FROM ({ends})", given).fetchall() or [None]
    return Totals([], _unlabelled_total(first, closing, whole) if len(closing) > 2 else None)


def _of_labelled_rows(rows: list[Any], whole: Sums) -> Totals:
    """Each comes with the sums of the plain rows above it. A total closes some groups, or heads one or all of them."""
    certain, doubtful = [], []
    bounds: list[Sums] = [[0.0] * len(whole), *(above for *_, above in rows), whole]
    for position, (rowid, labels, numbers, above) in enumerate(rows, 1):
        starts = [bounds[0], *bounds[max(position - _GROUPS_LOOKED_BACK, 1) : position]]
        spans = [*((start, above) for start in starts), (above, bounds[position + 1]), (above, whole)]
        share = max(_share_that_agrees(numbers, _less(end, start)) for start, end in spans)
        is_plainly_labelled = any(re.search(_ENDS_A_LABEL, label or "") for label in labels)
        if share > 0.5 or (share > 0 and is_plainly_labelled):  # a column of rates holds no sum
            certain.append(rowid)
        elif is_plainly_labelled:
            doubtful.append(rowid)
    if len(doubtful) > len(certain):  # the word may name a kind, as of eclipse, and the few agree by chance
        return Totals([], min(certain or doubtful))
    return Totals(certain, min(doubtful, default=None))


def _unlabelled_total(first: Any, closing: list[Any], whole: Sums) -> int | None:
    """Its label may be in a language that isn't listed. `closing` are the last rows, from the bottom up."""
    suspects: list[tuple[int, Any, Sums]] = [(first[0], first[1], _less(whole, first[1]))]
    above = whole
    for rowid, numbers in closing[:-2]:  # a total has two rows above it at least
        above = _less(above, numbers)
        suspects.append((rowid, numbers, above))
    for rowid, numbers, others in suspects:
        agreeing = [number for number, total in zip(numbers, others, strict=True) if _agrees(number, total)]
        digits = sum(len(f"{abs(number):.9e}".partition("e")[0].replace(".", "").rstrip("0")) for number in agreeing)
        share = _share_that_agrees(numbers, others)
        if (share >= 0.5 and digits >= _DIGITS_BEYOND_CHANCE) or (share == 1 and rowid == closing[0][0]):
            return rowid
    return None


def _less(sums: Sums, others: Sums) -> Sums:
    return [(one or 0) - (other or 0) for one, other in zip(sums, others, strict=True)]


def _share_that_agrees(numbers: Sums, sums: Sums) -> float:
    agreeing = [_agrees(number, total) for number, total in zip(numbers, sums, strict=True) if number]
    return sum(agreeing) / len(agreeing) if agreeing else 0


def _agrees(number: Any, total: Any) -> bool:
    return bool(number) and math.isclose(number, total, rel_tol=_ROUNDING)
