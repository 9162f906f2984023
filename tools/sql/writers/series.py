"""From a query's columns to a chart's labels and series, in order."""

import calendar
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from . import NUMERIC
from .labels import WORDS, shortened, time_format

MOST_SERIES = 10
_MOST_DATES = 20_000  # reading is slow
YEARS = range(1800, 2201)
# As DuckDB has them.
_NAMED_TIMES = [[*calendar.month_name], [*calendar.month_abbr], [*calendar.day_name], [*calendar.day_abbr]]
# With their punctuation as spaces. Labels are read by the one form that fits them all.
_DATE_FORMS = ("%Y %m", "%Y %m %d", "%m %Y", "%d %m %Y", "%m %d %Y", "%b %Y", "%B %Y", "%Y %b", "%Y %B", "%d %b %Y")
_NUMBERED_DATE_FORMS = {6: "%Y%m", 8: "%Y%m%d"}  # by their digits
Series = dict[str, dict[Any, float]]  # by its name, each label's value


class Refused(Exception):
    """The name of the prompt that says why."""


@dataclass
class Column:
    name: str
    values: list[Any]
    is_number: bool

    @property
    def is_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    @property
    def is_unique(self) -> bool:
        return len(set(self.values)) == len(self.values)

    def is_within(self, numbers: range) -> bool:
        return self.is_number and set(self.values) <= set(numbers)


@dataclass
class Chart:
    query: str
    is_japanese: bool
    figure: Figure = field(default_factory=lambda: Figure((9, 5.4), dpi=140, layout="constrained"))
    title: str = ""
    cut: str = ""  # for the title: how many of how many are shown
    notes: list[dict[str, Any]] = field(default_factory=list)

    def word(self, name: str) -> str:
        return WORDS[name][self.is_japanese]

    def says(self, clause: str) -> bool:
        """Whether the query has a GROUP BY, or an ORDER BY."""
        return bool(re.search(rf"(?i)\b{clause}\s+by\b", self.query))

    @property
    def is_in_no_order(self) -> bool:
        return self.says("group") and not self.says("order")

    def largest(self, sizes: dict[Any, float], most: int) -> list[Any]:
        if len(sizes) <= most:
            return list(sizes)
        self.notes.append({"name": "chart_largest", "shown": most, "total": len(sizes)})
        self.cut += f" ({most} / {len(sizes):,})"
        return sorted(sizes, key=lambda key: -sizes[key])[:most]

    def texts(self, values: list[Any]) -> list[str]:
        form = time_format(values)
        written = (
            f"{v:{form}}" if isinstance(v, datetime) else f"{v:.15g}" if isinstance(v, float) else v for v in values
        )
        return [shortened(text or self.word("blank")) for text in written]


def read_column(rows: Any, place: int, name: str) -> Column:
    """Its values are floats, datetimes or texts, and None."""
    kind = rows.types[place].id
    cast = "DOUBLE" if NUMERIC.fullmatch(kind) else "TIMESTAMP" if kind.startswith(("date", "timestamp")) else "VARCHAR"
    if place == 0 and "int" in kind and rows.filter("abs(#1::DOUBLE) >= 1e15").limit(1).fetchall():
        cast = "VARCHAR"  # ids, whose last digits a float would lose
    value = f"#{place + 1}::{cast}"
    values = rows.project(value if cast == "VARCHAR" else f"CASE WHEN isfinite({value}) THEN {value} END").fetchall()
    return Column(name, [value for (value,) in values], cast == "DOUBLE")


def _as_dates(labels: list[Any]) -> dict[Any, datetime]:
    """Those of labels such as 2024-03, Mar 2024 or 202403. It is empty unless all are dates, in only one way."""
    if len(set(labels)) > _MOST_DATES:
        return {}
    written = {label: f"{label:.15g}" if isinstance(label, float) else str(label) for label in labels}
    spaced = {label: re.sub(r"[-/., 年月日]+", " ", text).strip() for label, text in written.items()}
    lengths = set(map(len, spaced.values()))
    readings = []
    for form in [*_DATE_FORMS, *(form for digits, form in _NUMBERED_DATE_FORMS.items() if lengths == {digits})]:
        with suppress(ValueError):
            readings.append({label: datetime.strptime(text, form) for label, text in spaced.items()})
    if not readings or readings[0] != readings[-1] or len(set(readings[0].values())) < len(written):
        return {}
    return readings[0] if all(each.year in YEARS for each in readings[0].values()) else {}


def with_dates(x: Column, series: Series) -> tuple[Column, Series]:
    """So that a line's slope is true where a month is missing, and from 202312 to 202401."""
    dates = _as_dates(x.values)
    may_be_quarters = x.is_text and all(each.month <= 4 and each.day == 1 for each in dates.values())
    if not dates or may_be_quarters:
        return x, series
    dated = {name: {dates[label]: value for label, value in points.items()} for name, points in series.items()}
    return Column(x.name, [dates[label] for label in x.values], False), dated


def _labels_first(chart: Chart, columns: list[Column]) -> list[Column]:
    first, *rest = columns
    if len(first.values) == 1 and rest and all(each.is_number for each in columns) and not chart.says("group"):
        names, totals = [each.name for each in columns], [each.values[0] for each in columns]  # one row of totals
        return [Column("", names, False), Column("", totals, True)]
    if len(rest) == 1 and not rest[0].is_number:
        return columns[::-1]
    if len(rest) > 1 and not first.is_unique and first.is_within(YEARS) and rest[0].is_within(range(1, 54)):
        periods = [f"{year:.0f}-{part:.0f}" for year, part in zip(first.values, rest[0].values, strict=True)]
        return [Column(f"{first.name}-{rest[0].name}", periods, False), *rest[1:]]  # months, quarters or weeks
    return columns


def arranged(chart: Chart, columns: list[Column]) -> tuple[Column, Series, str]:
    """The labels, the series, and what their values are."""
    x, *rest = _labels_first(chart, columns)
    keys, numbers = [each for each in rest if not each.is_number], [each for each in rest if each.is_number]
    if x.is_unique and (x.is_text or all(key.is_unique for key in keys)):
        keys = []  # they only describe each label, as a name does a code
    if not (x.is_unique or keys) and len(numbers) == 2 and len(set(numbers[0].values)) <= len(x.values) / 2:
        keys = [numbers.pop(0)]  # such as a year
    series: Series = {}
    groups = [" / ".join(parts) for parts in zip(*(whole_texts(chart, key) for key in keys), strict=True)]
    for number in numbers:
        for row, (label, value) in enumerate(zip(x.values, number.values, strict=True)):
            name = number.name if not keys else groups[row] if len(numbers) == 1 else f"{groups[row]}: {number.name}"
            if label in (points := series.setdefault(name, {})):
                raise Refused("repeats")
            points[label] = math.nan if value is None else value
    note_empty(chart, numbers)
    measure = ", ".join(each.name for each in numbers)
    chart.title = chart.word("by").format(x=x.name, y=measure) if x.name else ", ".join(x.values)
    shown = chart.largest({name: np.nansum(np.abs([*points.values()])) for name, points in series.items()}, MOST_SERIES)
    return x, {name: series[name] for name in (sorted(shown) if keys else shown)}, measure


def whole_texts(chart: Chart, column: Column) -> list[str]:
    return [
        value if isinstance(value, str) and value else text
        for value, text in zip(column.values, chart.texts(column.values), strict=True)
    ]


def note_empty(chart: Chart, columns: list[Column]) -> None:
    if not columns or set(columns[-1].values) == {None}:
        raise Refused("no_numbers")
    if count := sum(each.values.count(None) for each in columns):
        chart.notes.append({"name": "chart_empty", "count": count})


def in_own_order(labels: list[Any]) -> list[Any] | None:
    """If they have one: numbers, times, and texts such as 2024-01, 4月 or March."""
    known, blank = [label for label in labels if label is not None], [label for label in labels if label is None]
    if not any(isinstance(label, str) for label in known):
        return [*sorted(known), *blank]
    if dates := _as_dates(known):
        return [*sorted(known, key=dates.__getitem__), *blank]
    for names in _NAMED_TIMES:
        if set(known) <= set(names):
            return [*sorted(known, key=names.index), *blank]
    shapes = {re.sub(r"\d+", "0", label) for label in known}
    if len(shapes) == 1 and re.fullmatch(r"(?:FY|[QWH第]|0|[-/.: 年月日時週度期四半])+", shapes.pop()):
        digits = {label: re.findall(r"\d+", label) for label in known}
        years_first = {label: sorted(found, key=lambda each: len(each) != 4) for label, found in digits.items()}
        return [*sorted(known, key=lambda label: list(map(int, years_first[label]))), *blank]
    return None


def ordered(chart: Chart, x: Column, series: Series) -> tuple[list[Any], bool]:
    """The query's order is kept, unless it is by chance, or alphabetical for times. And whether it is their own."""
    labels, is_by_chance = list(dict.fromkeys(x.values)), chart.is_in_no_order
    if own := in_own_order(labels):
        texts = [label for label in labels if isinstance(label, str)]
        labels = own if is_by_chance or (texts and texts == sorted(texts)) else labels
        return labels, labels in (own, own[::-1])
    sizes = sizes_of(labels, series)
    return (sorted(labels, key=lambda label: -sizes[label]) if is_by_chance else labels), False


def sizes_of(labels: list[Any], series: Series) -> dict[Any, float]:
    values = np.nansum(np.abs([values_at(points, labels) for points in series.values()]), axis=0)
    return dict(zip(labels, values.tolist(), strict=True))


def values_at(points: dict[Any, float], labels: list[Any]) -> list[float]:
    return [points.get(label, math.nan) for label in labels]
