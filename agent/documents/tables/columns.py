"""Giving a column the type that fits all its values. DuckDB would leave ¥1,200 as text, and guess at 01/02."""

from dataclasses import dataclass
from typing import Any

from agent.text.figures import SPECIAL_SPACES

NO_VALUE = ("NA", "N/A", "#N/A", "NULL", "NAN", "NONE", "-", "－", "—")
_WIDE = f"０１２３４５６７８９，．／－−▲△￥：{SPECIAL_SPACES}"
_NARROW = "0123456789,./----¥:" + " " * len(SPECIAL_SPACES)
_SIGNS = r"[$¥\\€£円]"
_CURRENCY = f" ?{_SIGNS} ?"
_PLAIN = r"[-+]?(0|[1-9]\d*)"  # 007 is a code
_FRACTION = rf"({_PLAIN}|[-+]?)\.\d+([eE][-+]?\d+)?|{_PLAIN}([eE][-+]\d+)?"  # so is 1E5
_WITH_POINT = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([, '']\d{3})+)(\.\d+)?"
_WITH_COMMA = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?"
_YEAR = r"(1\d|20)\d\d"
_RELEASE = r"\d+\.[12]0"
_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%Y.%m.%d", "%d.%m.%Y",
    "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%B %d, %Y", "%b %d, %Y",
)  # fmt: skip
_ORDERS = (_DAYS, ("%m/%d/%Y", "%m-%d-%Y"), ("%d/%m/%Y", "%d-%m-%Y"))
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", "T%H:%M:%S", " %H:%M:%S.%f", "T%H:%M:%SZ")
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Reading:
    expression: str
    is_number: bool = False
    has_decimal_commas: bool = False
    remark: str | None = None  # the entry of prompts/compute.toml that says how it was read
    misfit: str | None = None  # a value that keeps a column of numbers or dates as text


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Column:
    """One of the table `raw`, which holds text."""

    def __init__(self, connection: Any, name: str) -> None:
        self._connection, self._name = connection, name
        self._given = given = f"CASE WHEN upper({name}) NOT IN {NO_VALUE} THEN {name} END"
        is_ascii = self._holds(f"strlen({name}) = length({name})")
        self._text = given if is_ascii else f"translate({given}, '{_WIDE}', '{_NARROW}')"
        amount = f"regexp_replace({self._text}, '{_CURRENCY}', '', 'g')"
        self._bare = rf"regexp_replace({amount}, '^\((.*)\)$|^(.+)-$', '-\1\2')"  # as accountants write a loss

    def read(self, may_have_decimal_commas: bool) -> Reading:
        if self._is_empty():
            return Reading(self._name)
        if self._holds(f"lower({self._name}) IN ('true', 'false')"):
            return Reading(f"({self._given})::BOOLEAN")
        if self._would_lose_something():
            return Reading(self._name, remark="not_numbers")
        return self._as_percentages() or self._as_numbers(may_have_decimal_commas) or self.as_dates() or self._as_text()

    def _would_lose_something(self) -> bool:
        """As numbers: a telephone number its plus, the open range 2019- its meaning, and release 1.10 its zero."""
        name, has = self._name, self._has
        if has(r"\+\d{8,}") and self._holds(_matches(name, r"\+?\d+")):
            return True
        if has(rf"{_YEAR}-") and self._holds(_matches(name, rf"{_YEAR}-?")):
            return True
        # Beside 1.9, the zero of 1.10 isn't a format's padding. That of 9.50 is: few releases count so far.
        if not (has(_RELEASE) and self._holds(_matches(name, r"\d+(\.\d\d?)?"))):
            return False
        long, short = (_matches(name, pattern) for pattern in (_RELEASE, r"\d+\.\d"))
        groups = f"SELECT 1 FROM raw GROUP BY split_part({name}, '.', 1) HAVING bool_or({long}) AND bool_or({short})"
        return bool(self._connection.sql(groups).fetchall())

    def _as_percentages(self) -> Reading | None:
        if not self._holds(_matches(self._text, r"[-+]?\d+(\.\d+|,\d\d?)? ?[%％]")):
            return None
        number = f"replace(rtrim({self._text}, ' %％'), ',', '.')::DOUBLE"
        return Reading(number, is_number=True, remark="percentages")

    def _as_numbers(self, may_have_decimal_commas: bool) -> Reading | None:
        name, bare = self._name, self._bare
        if self._holds(_matches(name, _PLAIN)):
            fits = self._holds(f"length({name}) < 19")
            return Reading(f"({self._given})::BIGINT", is_number=True) if fits else Reading(name)
        may_be_thousands = may_have_decimal_commas and self._holds(_matches(name, _WITH_COMMA))
        if not may_be_thousands and self._holds(_matches(name, _FRACTION)):
            return Reading(f"({self._given})::DOUBLE", is_number=True)
        with_point = f"regexp_replace({bare}, '[, '']', '', 'g')"
        with_comma = f"replace(regexp_replace({bare}, '[. ]', '', 'g'), ',', '.')"
        forms = {with_point: _WITH_POINT, with_comma: _WITH_COMMA}
        if not (readings := [reading for reading, form in forms.items() if self._holds(_matches(bare, form))]):
            return None
        sign = f"translate(regexp_extract({self._text}, '{_SIGNS}'), '円\\', '¥¥')"
        if self._connection.sql(f"SELECT DISTINCT {sign} AS sign FROM raw WHERE sign != ''").fetchall()[1:]:
            return Reading(name)  # several currencies
        may_differ = may_have_decimal_commas and readings[1:]
        if may_differ and not self._holds(f"({with_point})::DOUBLE = ({with_comma})::DOUBLE"):
            return Reading(name, remark="ambiguous")
        is_whole = self._holds(f"NOT contains({readings[0]}, '.') AND length({readings[0]}) < 19")
        number = f"({readings[0]})::{'BIGINT' if is_whole else 'DOUBLE'}"
        return Reading(number, is_number=True, has_decimal_commas=readings[0] == with_comma)

    def as_dates(self) -> Reading | None:
        if self._is_empty() or not (readings := [date for date in self._dates() if self._holds(_is_date(date))]):
            return None
        if readings[1:] and not self._holds(f"{readings[0]} = {readings[1]}"):
            return Reading(self._name, remark="ambiguous")
        return Reading(f"{readings[0]}::DATE" if self._holds(f"NOT contains({self._text}, ':')") else readings[0])

    def _as_text(self) -> Reading:
        is_code = _matches(self._name, r"0\d+")
        numbers = [f"{_matches(self._bare, form)} OR {is_code}" for form in (_WITH_POINT, _WITH_COMMA)]
        conditions = [*numbers, *map(_is_date, self._dates())]
        shares = ", ".join(f"avg(coalesce({condition}, false)::INT)" for condition in conditions)
        sample = f"FROM raw WHERE {self._given} IS NOT NULL LIMIT {_SAMPLE_ROWS}"
        [found] = self._connection.sql(f"SELECT {shares} FROM ({sample})").fetchall()
        best = conditions[found.index(max(found))]
        return Reading(self._name, misfit=self._misfit(best) if max(found) >= 0.5 else None)

    def _dates(self) -> list[str]:
        return [f"try_strptime({self._text}, {[day + time for time in _TIMES for day in days]})" for days in _ORDERS]

    def _is_empty(self) -> bool:
        return self._misfit("false") is None

    def _has(self, pattern: str) -> bool:
        return not self._holds(f"NOT {_matches(self._name, pattern)}")

    def _holds(self, condition: str) -> bool:
        return self._misfit(condition) is None

    def _misfit(self, condition: str) -> str | None:
        query = f"SELECT {self._name} FROM raw WHERE {self._given} IS NOT NULL AND NOT coalesce({condition}, false)"
        return next((value for (value,) in self._connection.sql(f"{query} LIMIT 1").fetchall()), None)


def read_columns(connection: Any, names: list[str], may_have_decimal_commas: bool) -> list[Reading]:
    """Where one column has decimal commas, 1.500 in another may be thousands."""
    readings = [Column(connection, name).read(may_have_decimal_commas) for name in names]
    if not may_have_decimal_commas and any(reading.has_decimal_commas for reading in readings):
        return read_columns(connection, names, may_have_decimal_commas=True)
    return readings


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, '{pattern}')"


def _is_date(reading: str) -> str:
    return f"year({reading}) >= 1000"
