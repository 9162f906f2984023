"""Giving a column the type that fits all its values. DuckDB would leave ¥1,200 as text, and guess at 01/02.

Each question is put as a search for a value that doesn't fit, so a wrong guess costs only the first rows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

from agent.text.figures import ERAS, SPECIAL_SPACES

NO_VALUE = ("NA", "N/A", "#N/A", "NULL", "NAN", "NONE", "-", "－", "—")
_WIDE = f"０１２３４５６７８９，．／－−▲△＋￥：％（）ＭＴＳＨＲ{SPECIAL_SPACES}"
_NARROW = "0123456789,./----+¥:%()MTSHR" + " " * len(SPECIAL_SPACES)
_SIGNS = r"[$¥\\€£円]"
_CURRENCY = rf"^([-+(]?) ?{_SIGNS} ?| ?{_SIGNS} ?([-)]?)$"
_PLAIN = r"[-+]?(0|[1-9]\d*)"  # 007 is a code
# So is 1E5. Fortran writes 3504. for a number, but 12. is an item's.
_FRACTION = rf"({_PLAIN}|[-+]?)\.\d+([eE][-+]?\d+)?|{_PLAIN}([eE][-+]\d+)?|[1-9]\d{{2,}}\."
_WITH_POINT = r"[-+]?((0|[1-9]\d*|[1-9]\d{0,2}([, '']\d{3})+)(\.\d+)?|\.\d+)"
_WITH_COMMA = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?"
_YEAR = r"(1\d|20)\d\d"
_RELEASE = r"\d+\.[12]0"  # the zero of 9.50 is a format's padding: few releases count so far
_NOT_NUMBERS = (  # what every value is like, and what one of them is like
    (r"\+\d+", r".*"),  # a country's code
    (r"\+?[\d ]+", r"\+[\d ]{8,}"),  # a telephone number
    (rf"\d+|{_YEAR}-", r".*-"),  # an open range
    (r"\(\d+\)", r"\(1\)"),  # an item's number
    (rf"{_YEAR}|\({_YEAR}\)", r"\(.*"),  # a planned year
    (r".*\d.*", r"[¥\\].*\d-"),  # on an invoice the dash closes the amount, and in a ledger it is a minus
)
_DOUBLE_DIGITS, _BIGINT_DIGITS, _DECIMAL_DIGITS = 15, 18, 38
_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%Y.%m.%d", "%d.%m.%Y",
    "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%B %d, %Y", "%b %d, %Y",
)  # fmt: skip
_ORDERS = (_DAYS, ("%m/%d/%Y", "%m-%d-%Y"), ("%d/%m/%Y", "%d-%m-%Y"))
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S", " %H:%M:%S.%f", "T%H:%M:%S.%f")
_ISO_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
_IN_UTC = r".*:\d\d(\.\d{1,6}0*)?(Z| UTC|\+00(:?00)?)"  # and no finer than DuckDB counts
_YEAR_OR_ERA = re.compile(r"\d{4}\W|\W\d{4}|年|^\D{1,3}\d\d?\W\d")
_ERA_DATE = r"^(\p{Han}{1,2}|[MTSHR])\.? ?(元|\d\d?) ?[年./] ?(\d\d?) ?[月./] ?(\d\d?)(?: ?日)?(.*)"
_SAMPLE_ROWS = 200
_COLUMNS_AT_ONCE = 16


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
    """One of a table that holds text."""

    def __init__(self, connection: Any, name: str, table: str = "raw") -> None:
        self._connection, self._name, self._table = connection, name, table
        self._given = f"CASE WHEN strlen({name}) > 4 OR upper({name}) NOT IN {NO_VALUE} THEN {name} END"

    @cached_property
    def _text(self) -> str:
        is_ascii = self._holds(f"strlen({self._name}) = length({self._name})")
        return self._given if is_ascii else f"translate({self._given}, '{_WIDE}', '{_NARROW}')"

    @cached_property
    def _first(self) -> str | None:
        return self._misfit("false")

    def read(self, may_have_decimal_commas: bool) -> Reading:
        if self._first is None:
            return Reading(self._name)
        if self._first.lower() in ("true", "false") and self._holds(f"lower({self._name}) IN ('true', 'false')"):
            return Reading(f"({self._given})::BOOLEAN")
        if self._all(self._name, r"0|-?[1-9]\d{0,17}"):  # the commonest, in one pass
            return Reading(f"({self._given})::BIGINT", is_number=True)
        return (
            self.as_percentages(may_have_decimal_commas)
            or self.as_numbers(may_have_decimal_commas)
            or self.as_dates()
            or self._as_text()
        )

    def as_percentages(self, may_have_decimal_commas: bool) -> Reading | None:
        if not {"%", "％"} & set(self._first or "") or not self._all(self._text, r"[^%]*\d ?%\)?"):
            return None
        reading = self._as_amounts(f"regexp_replace({self._text}, ' ?%', '')", may_have_decimal_commas)
        return reading and replace(reading, remark=reading.remark or "percentages")

    def as_numbers(self, may_have_decimal_commas: bool) -> Reading | None:
        if not any(map(str.isdigit, self._first or "")):
            return None
        name, text = self._name, self._text
        may_be_thousands = may_have_decimal_commas and self._all(name, _WITH_COMMA)
        if not may_be_thousands and self._all(name, _FRACTION):
            reading: Reading | None = self._as_held(self._given)
        else:
            reading = self._as_amounts(text, may_have_decimal_commas)
        if not (reading and reading.is_number):
            return reading
        if self._would_change():
            return Reading(name, remark="not_numbers")
        if self._all(text, r"\d\d?\.[1-3]\d") and self._any(text, _RELEASE):  # releases or prices: this suits both
            return Reading(f"({text})::DECIMAL(18, 2)", is_number=True)
        return reading

    def _would_change(self) -> bool:
        text = self._text
        if self._all(text, r"\d+(\.\d\d?)?"):
            if not (self._any(text, r"\d+\.[1-4]0") and self._any(text, r"\d+\.\d")):
                return False
            has_a_twin = f"{text} || '0' IN (SELECT {text} FROM {self._table} WHERE {text} LIKE '%._0')"
            return self._any(text, _RELEASE) or not self._holds(f"NOT {has_a_twin}")  # 1.10 and 1.9, or 1.30 and 1.3
        has_marks = self._any(text, r"[+(].*|.*-")
        return has_marks and any(self._all(text, every) and self._any(text, one) for every, one in _NOT_NUMBERS)

    def _as_amounts(self, text: str, may_have_decimal_commas: bool) -> Reading | None:
        """With separators, a currency's sign, or a loss as accountants write it."""
        bare = _bare(text)
        with_point = f"regexp_replace({bare}, '[, '']', '', 'g')"
        with_comma = f"replace(regexp_replace({bare}, '[. ]', '', 'g'), ',', '.')"
        forms = {with_point: _WITH_POINT, with_comma: _WITH_COMMA}
        if not (readings := [reading for reading, form in forms.items() if self._all(bare, form)]):
            return None
        sign = f"translate(regexp_extract({text}, '{_SIGNS}'), '円\\', '¥¥')"
        if self._connection.sql(f"SELECT DISTINCT {sign} AS sign FROM {self._table} WHERE sign != ''").fetchall()[1:]:
            return Reading(self._name)  # several currencies
        may_differ = may_have_decimal_commas and readings[1:]
        if may_differ and not self._holds(f"({with_point})::DOUBLE = ({with_comma})::DOUBLE"):
            return Reading(self._name, remark="ambiguous")
        return replace(self._as_held(readings[0]), has_decimal_commas=readings[0] == with_comma)

    def _as_held(self, number: str) -> Reading:
        """In a type that holds every digit. A whole number that is too long for BIGINT is an id."""
        if self._all(number, rf"[-+]?\d{{1,{_BIGINT_DIGITS}}}"):
            return Reading(f"({number})::BIGINT", is_number=True)
        if self._holds(_fits_a_double(number)):
            return Reading(f"({number})::DOUBLE", is_number=True)
        if self._all(number, r"[-+]?\d*\.?\d+"):
            lengths = ", ".join(f"max(strlen(split_part({number}, '.', {part})))" for part in (1, 2))
            [(whole, scale)] = self._connection.sql(f"SELECT {lengths} FROM {self._table}").fetchall()
            if scale and whole + scale <= _DECIMAL_DIGITS:
                return Reading(f"({number})::DECIMAL({_DECIMAL_DIGITS}, {scale})", is_number=True)
        return Reading(self._name, remark="too_long")

    def as_dates(self) -> Reading | None:
        if not _YEAR_OR_ERA.search(self._first or ""):
            return None
        return self._as_zoned_times() or self._as_days(self._text) or self._as_days(_without_eras(self._text), "eras")

    def _as_days(self, text: str, remark: str | None = None) -> Reading | None:
        dates = _dates(text)
        likely = compress(dates, self._shares(list(map(_is_date, dates)), rows=1))
        if not (readings := [date for date in likely if self._holds(_is_date(date))]):
            return None
        if readings[1:] and not self._holds(f"{readings[0]} = {readings[1]}"):
            return Reading(self._name, remark="ambiguous")
        has_times = not self._holds(f"NOT contains({self._text}, ':')")
        return Reading(readings[0] if has_times else f"{readings[0]}::DATE", remark=remark)

    def _as_zoned_times(self) -> Reading | None:
        """TIMESTAMPTZ keeps the instant but not the offset, so it loses nothing only of times in UTC."""
        if not (self._all(self._name, f"{_ISO_TIME}({_ZONE})?") and self._any(self._name, _ISO_TIME + _ZONE)):
            return None
        instant = f"try_cast({self._given} AS TIMESTAMPTZ)"
        if self._all(self._name, _IN_UTC) and self._holds(f"{instant} IS NOT NULL"):
            return Reading(instant)
        return Reading(self._name, remark="zones")

    def _as_text(self) -> Reading:
        """It is worth a remark if most of its values are numbers or dates."""
        if self._shares([_matches(self._text, r".*\d.*")])[0] < 0.5:
            return Reading(self._name)
        is_code, bare = _matches(self._name, r"0\d+"), _bare(f"rtrim({self._text}, ' %')")
        conditions = [f"{_matches(bare, form)} OR {is_code}" for form in (_WITH_POINT, _WITH_COMMA)]
        conditions += map(_is_date, _dates(self._text))
        share, best = max(zip(self._shares(conditions), conditions, strict=True), key=lambda pair: pair[0])
        return Reading(self._name, misfit=self._misfit(best) if share >= 0.5 else None)

    def _shares(self, conditions: list[str], rows: int = _SAMPLE_ROWS) -> list[float]:
        """Of the first values, for each condition."""
        averages = ", ".join(f"avg(coalesce({condition}, false)::INT)" for condition in conditions)
        sample = f"FROM {self._table} WHERE {self._given} IS NOT NULL LIMIT {rows}"
        return list(self._connection.sql(f"SELECT {averages} FROM ({sample})").fetchall()[0])

    def _any(self, text: str, pattern: str) -> bool:
        return not self._holds(f"NOT {_matches(text, pattern)}")

    def _all(self, text: str, pattern: str) -> bool:
        return self._holds(_matches(text, pattern))

    def _holds(self, condition: str) -> bool:
        return self._misfit(condition) is None

    def _misfit(self, condition: str) -> str | None:
        misfits = f"FROM {self._table} WHERE {self._given} IS NOT NULL AND NOT coalesce({condition}, false)"
        found = self._connection.execute(f"SELECT {self._name} {misfits} LIMIT 1").fetchall()
        return str(found[0][0]) if found else None


def read_columns(connection: Any, names: list[str], may_have_decimal_commas: bool) -> list[Reading]:
    """Where one column has decimal commas, 1.500 in another may be thousands."""
    readings = [column.read(may_have_decimal_commas) for column in _columns(connection, names)]
    if not may_have_decimal_commas and any(reading.has_decimal_commas for reading in readings):
        return read_columns(connection, names, may_have_decimal_commas=True)
    return readings


def _columns(connection: Any, names: list[str]) -> Iterator[Column]:
    """A query takes longer to plan the wider its table is, so a wide one is copied a few columns at a time."""
    if len(names) <= 2 * _COLUMNS_AT_ONCE:
        yield from (Column(connection, name) for name in names)
        return
    for start in range(0, len(names), _COLUMNS_AT_ONCE):
        some = names[start : start + _COLUMNS_AT_ONCE]
        connection.execute(f"CREATE OR REPLACE TEMP TABLE narrow AS SELECT {', '.join(some)} FROM raw")
        yield from (Column(connection, name, "narrow") for name in some)
    connection.execute("DROP TABLE temp.narrow")


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, '{pattern}')"


def _bare(text: str) -> str:
    amount = rf"regexp_replace({text}, '{_CURRENCY}', '\1\2')"
    return rf"regexp_replace({amount}, '^\((.*)\)$|^(.+)-$', '-\1\2')"


def _fits_a_double(number: str) -> str:
    """It is short, or is itself a double as programs print one, such as 0.30000000000000004."""

    def digits(text: str) -> str:
        return rf"trim(regexp_replace({text}, '[eE].*|\D', '', 'g'), '0')"

    double = f"try_cast({number} AS DOUBLE)"
    printed = f"printf('%.' || greatest(strlen({digits(number)}) - 1, 0) || 'e', {double})"
    is_a_long_id = _matches(number, rf"[-+]?\d{{{_DOUBLE_DIGITS + 1},}}")
    return f"""CASE WHEN strlen({number}) <= {_DOUBLE_DIGITS} AND NOT contains(lower({number}), 'e') THEN true
        WHEN {double}::VARCHAR = {number} THEN true
        ELSE NOT {is_a_long_id} AND {digits(number)} IN ({digits(f"{double}::VARCHAR")}, {digits(printed)}) END"""


def _dates(text: str) -> list[str]:
    return [f"try_strptime({text}, {[day + time for time in _TIMES for day in days]})" for days in _ORDERS]


def _without_eras(text: str) -> str:
    """令和8年2月1日 as 2026-2-1. A day before its era began, such as R1.2.3, is some other code."""
    era, year, month, day, rest = (f"regexp_extract({text}, '{_ERA_DATE}', {group})" for group in range(1, 6))
    starts = " ".join(f"WHEN {era} IN {names} THEN make_date{start}" for names, start in ERAS.items())
    start = f"CASE {starts} END"
    date = f"concat_ws('-', year({start}) - 1 + try_cast(replace({year}, '元', '1') AS INT), {month}, {day})"
    return f"CASE WHEN try_cast({date} AS DATE) >= {start} THEN {date} || {rest} ELSE {text} END"


def _is_date(reading: str) -> str:
    return f"year({reading}) >= 1000"
