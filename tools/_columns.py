"""Giving a column the type that fits all its values. DuckDB would leave ¥1,200 as text, and guess at 01/02."""

from typing import Any

_EMPTY = "('NA', 'N/A', '#N/A', 'NULL', 'NAN', 'NONE', '-', '－', '—')"
_WIDE, _NARROW = "０１２３４５６７８９，．／－−▲△￥：\u00a0\u202f\u3000", "0123456789,./----¥:   "
_SIGNS = r"[$¥\\€£円]"
_CURRENCY = f" ?{_SIGNS} ?"
_PLAIN = r"[-+]?(0|[1-9]\d*)"  # 007 is a code
_FRACTION = rf"({_PLAIN}(\.\d+)?|[-+]?\.\d+)([eE][-+]?\d+)?"
_WITH_POINT = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([, '']\d{3})+)(\.\d+)?"
_WITH_COMMA = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?"
_DAYS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y年%m月%d日",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%B %d, %Y",
    "%b %d, %Y",
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", "T%H:%M:%S", " %H:%M:%S.%f", "T%H:%M:%SZ")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def typed(connection: Any, column: str, has_decimal_commas: bool) -> str | None:
    """An expression over the table `raw`. None if there are two readings that differ."""
    given = f"CASE WHEN upper({column}) NOT IN {_EMPTY} THEN {column} END"

    def holds(condition: str) -> bool:
        return not connection.sql(
            f"FROM raw WHERE {given} IS NOT NULL AND NOT coalesce({condition}, false) LIMIT 1"
        ).fetchall()

    if holds("false"):
        return column
    if holds(f"regexp_full_match({column}, '{_PLAIN}')"):
        return f"({given})::BIGINT" if holds(f"length({column}) < 19") else column
    may_be_thousands = has_decimal_commas and holds(f"regexp_full_match({column}, '{_WITH_COMMA}')")
    if not may_be_thousands and holds(f"regexp_full_match({column}, '{_FRACTION}')"):
        return f"({given})::DOUBLE"
    text = given if holds(f"strlen({column}) = length({column})") else f"translate({given}, '{_WIDE}', '{_NARROW}')"
    bare = rf"regexp_replace(regexp_replace({text}, '{_CURRENCY}', '', 'g'), '^\((.*)\)$', '-\1')"
    numbers = {
        f"regexp_replace({bare}, '[, '']', '', 'g')": _WITH_POINT,
        f"replace(regexp_replace({bare}, '[. ]', '', 'g'), ',', '.')": _WITH_COMMA,
    }
    readings = [reading for reading, form in numbers.items() if holds(f"regexp_full_match({bare}, '{form}')")]
    if readings:
        sign = f"translate(regexp_extract({text}, '{_SIGNS}'), '円\\', '¥¥')"
        signs = f"SELECT DISTINCT {sign} AS sign FROM raw WHERE sign != ''"
        if len(connection.sql(signs).fetchall()) > 1:  # several currencies
            return column
        if has_decimal_commas and readings[1:] and not holds(f"({readings[0]})::DOUBLE = ({readings[1]})::DOUBLE"):
            return None
        is_whole = holds(f"NOT contains({readings[0]}, '.') AND length({readings[0]}) < 19")
        return f"({readings[0]})::{'BIGINT' if is_whole else 'DOUBLE'}"
    if holds(f"lower({column}) IN ('true', 'false')"):
        return f"({given})::BOOLEAN"
    dates = [_date(text, days) for days in (_DAYS, ("%m/%d/%Y",), ("%d/%m/%Y",))]
    if not (readings := [reading for reading in dates if holds(f"year({reading}) >= 1000")]):
        return column
    if readings[1:] and not holds(f"{readings[0]} = {readings[1]}"):
        return None
    return f"{readings[0]}::DATE" if holds(f"NOT contains({text}, ':')") else readings[0]


def _date(text: str, days: tuple[str, ...]) -> str:
    return f"try_strptime({text}, {[day + time for time in _TIMES for day in days]})"
