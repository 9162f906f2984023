"""Finding rows of totals in the table `raw`. A label says so, and its place or the sums bear that out."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_WORD = (
    r"(?:grand |sub-? ?|sous-)?(?:totals?|totale|totaal|totaux)|sum|(?:gesamt|zwischen)summe|summe|gesamt|insgesamt"
    r"|итого|всего|計|총계|합계|소계"
)
_UNSPACED_WORD = "[合小総總总][計计]|総数"  # it follows a name with no space, as in 東京支店合計
_ENDS_A_LABEL = rf"(?:(?:^|[\s(（])(?:{_WORD})|{_UNSPACED_WORD})[\s:：)）*]*$"
_ENDS_IN_A_SUM = r"(?:全国|男女|産業|年齢|年度?|[月期週日部課店社品費類別区県市])計$|[)）\d]計$"  # and not 時計 or 設計
# These count only where the sums agree. Total Recall is a name, and 全国 may be one area among others.
_MAY_BE_A_LABEL = rf"^(?:(?:{_WORD})[\s:：(（]|{_UNSPACED_WORD})|^全[国体]$|{_ENDS_IN_A_SUM}"
_MAY_BE_A_NAME = r"(?:^|[\s(])(?<!grand )(?<!sub )(?:totale?|sum)\)?$|.総数$"
_SPACED = "([合小総總总全])[ \u3000]+([計计数国体])"
_COVERS = 0.9  # as a share of its parts' sum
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


@dataclass(frozen=True)
class _Labelled:
    rowid: int
    labels: list[str | None]
    numbers: Sums
    above: Sums  # of the plain rows above it
    position: int  # how many those are

    def says(self, pattern: str) -> bool:
        return any(re.search(pattern, label or "") for label in self.labels)


def totals_in(connection: Any, numbers: list[str], texts: list[str], known: Sequence[int]) -> Totals:
    """`numbers` are the expressions that read the numeric columns, and `texts` name the others."""
    if not numbers:
        return Totals(list(known))
    places = [f"n{n}" for n in range(len(numbers))]
    values = [f"nullif({number}, 0)::DOUBLE AS {place}" for number, place in zip(numbers, places, strict=True)]
    labels = [f"regexp_replace(trim(lower({text}), ' \u3000'), '{_SPACED}', '\\1\\2')" for text in texts] or ["''"]
    is_labelled = " OR ".join(f"regexp_matches({label}, $labels)" for label in labels)
    connection.execute(  # a table, since DuckDB would repeat a subquery's expressions in each sum
        f"""CREATE OR REPLACE TEMP TABLE figures AS
            SELECT rowid AS id, {", ".join(values)}, coalesce({is_labelled}, false) AS is_labelled
            FROM raw WHERE rowid NOT IN (SELECT unnest($known::BIGINT[]))""",
        {"labels": f"{_ENDS_A_LABEL}|{_MAY_BE_A_LABEL}", "known": list(known)},
    )

    def each(expression: str) -> str:
        return f"[{', '.join(map(expression.format, places))}]"

    def fetched(query: str) -> Any:
        return connection.execute(query).fetchall()

    rows, numbers_of_a_row = f"FROM figures WHERE coalesce({', '.join(places)}) IS NOT NULL", each("{}")
    [(whole, most, plain)] = fetched(
        f"SELECT {each('sum({})')}, {each('max({})')}, count(*) {rows} AND NOT is_labelled"
    )
    if fetched(f"SELECT 1 {rows} AND is_labelled LIMIT 1"):
        above = f"""SELECT id, {numbers_of_a_row} AS numbers, {each("sum(if(is_labelled, 0, {})) OVER so_far")} AS sums,
                           count_if(NOT is_labelled) OVER so_far AS count
                    {rows} WINDOW so_far AS (ORDER BY id) QUALIFY is_labelled"""
        query = f"SELECT id, [{', '.join(labels)}], numbers, sums, count FROM ({above}) JOIN raw ON raw.rowid = id"
        found = [_Labelled(*row) for row in fetched(f"{query} ORDER BY id")]
        totals = _of_labelled_rows(found, _Labelled(0, [], most, whole, plain))
        return Totals([*known, *totals.certain], totals.doubtful)
    if known or plain < 3:
        return Totals(list(known))
    [first] = fetched(f"SELECT id, {numbers_of_a_row} {rows} ORDER BY id LIMIT 1")
    closing = fetched(f"SELECT id, {numbers_of_a_row} {rows} ORDER BY id DESC LIMIT {_CLOSING_ROWS}")
    return Totals([], _unlabelled_total(first, closing, whole))


def _of_labelled_rows(rows: list[_Labelled], end: _Labelled) -> Totals:
    """A total closes some groups, or heads one or all of them. `end` is past all rows, with their largest numbers."""
    certain, covering, doubtful = [], [], []
    bounds = [_Labelled(0, [], [], [0.0] * len(end.above), 0), *rows, end]
    uses = Counter(label for row in rows for label in set(row.labels) if re.search(_ENDS_A_LABEL, label or ""))
    for index, row in enumerate(rows, 1):
        starts = [bounds[0], *bounds[max(index - _GROUPS_LOOKED_BACK, 1) : index]]
        spans = [*((start, row) for start in starts), (row, bounds[index + 1]), (row, end)]
        groups = [(_less(last.above, first.above), last.position - first.position) for first, last in spans]
        share = max(_share_that_agrees(row.numbers, sums) for sums, _ in groups)
        if not row.says(_ENDS_A_LABEL):
            certain += [row.rowid] if share > 0.5 else []
        elif share > 0 or (max(uses[label] for label in row.labels) == 1 and _is_in_its_place(row, end)):
            certain.append(row.rowid)
        elif any(size > 1 and _covers(row.numbers, sums) for sums, size in groups):
            covering.append(row.rowid)
        else:
            doubtful.append(row.rowid)
    if not doubtful and len(certain + covering) > 1:  # each closes its group, though not to the digit
        return Totals(certain + covering)
    doubtful += covering
    if len(doubtful) > len(certain) and max(uses.values()) > 1:  # it names a kind, as of eclipse; a few agree by chance
        return Totals([], min(certain or doubtful))
    return Totals(certain, min(doubtful, default=None))


def _is_in_its_place(row: _Labelled, end: _Labelled) -> bool:
    """Whatever the sums. Total is also a firm, and a kind of eclipse: such a row is no larger than its neighbours."""
    below = end.position - row.position
    is_at_an_end = not (row.position and below)
    if end.position < 2 or not (is_at_an_end or below < min(row.position, _CLOSING_ROWS)):
        return False
    if not row.says(_MAY_BE_A_NAME):
        return True
    is_largest = any(abs(n or 0) > abs(most or 0) for n, most in zip(row.numbers, end.numbers, strict=True))
    if is_at_an_end and len(list(filter(None, row.labels))) == 1:
        return is_largest
    return (is_at_an_end or row.says("^total$")) and _covers(row.numbers, row.above if row.position else end.above)


def _covers(numbers: Sums, sums: Sums) -> bool:
    """As a total does whose parts are rounded, or aren't all listed."""
    enough = [number / total > _COVERS for number, total in zip(numbers, sums, strict=True) if number and total]
    return sum(enough) > len(enough) / 2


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
