"""Drawing a query's result. It runs in the query's process, so matplotlib's global state is nobody else's."""

import calendar
import math
import re
import textwrap
import warnings
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib_fontja  # noqa: F401 (it adds the font IPAexGothic)
import numpy as np
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

_MOST_ROWS, _FIRST_ROWS = 1_000_000, 40
_MOST_BARS, _MOST_NUMBERED_BARS, _MOST_BARS_IN_TIME = 30, 120, 400
_MOST_SERIES, _MOST_SLICES, _MOST_TICKS = 10, 9, 24
_UNLIKE_SCALES = 25  # times: on one axis, the smaller column couldn't be read
_NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_JAPANESE = re.compile(r"[ぁ-ヿ一-鿿]")
_WORDS = {  # in English and in Japanese
    "by": ("{y} by {x}", "{x}別の{y}"),
    "against": ("{y} against {x}", "{x}と{y}"),
    "spread": ("distribution of {}", "{}の分布"),
    "sum": ("total {}", "{}の合計"),
    "avg": ("average {}", "{}の平均"),
    "count": ("count", "件数"),
    "month": ("month", "月"),
    "year": ("year", "年"),
    "other": ("other ({})", "その他（{}件）"),
    "blank": ("(blank)", "（空欄）"),
}
_PERIODS = {
    "month": r"""^"?month(name)?"?\(|^date_trunc\('month'|^strftime\(.*'(%Y.)?%-?[mbB]月?'""",
    "year": r"""^"?year"?\(|^date_trunc\('year'|^strftime\(.*'%Y年?'""",
}
_NAMED_TIMES = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)  # as DuckDB has them
_STYLE: Any = {
    "font.family": ["DejaVu Sans", "IPAexGothic"],
    "text.parse_math": False,  # $ is a dollar
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.35,
}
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


@dataclass
class Chart:
    query: str
    is_japanese: bool
    figure: Figure = field(default_factory=lambda: Figure((9, 5.4), dpi=140, layout="constrained"))
    title: str = ""
    cut: str = ""  # for the title: how many of how many are shown
    notes: list[dict[str, Any]] = field(default_factory=list)

    def word(self, name: str) -> str:
        return _WORDS[name][self.is_japanese]

    def largest(self, sizes: dict[Any, float], most: int) -> list[Any]:
        if len(sizes) <= most:
            return list(sizes)
        self.notes.append({"name": "chart_largest", "shown": most, "total": len(sizes)})
        self.cut += f" ({most} / {len(sizes):,})"
        return sorted(sizes, key=lambda key: -sizes[key])[:most]

    def texts(self, values: list[Any]) -> list[str]:
        form = _time_format(values)
        written = (
            f"{v:{form}}" if isinstance(v, datetime) else f"{v:.15g}" if isinstance(v, float) else v for v in values
        )
        return [_short(text or self.word("blank")) for text in written]


def write(connection: Any, result: Any, target: Path, job: dict[str, Any]) -> dict[str, Any]:
    connection.register("agent_result", result.limit(_MOST_ROWS + 1))
    [(total,)] = connection.execute("CREATE TEMP TABLE agent_rows AS FROM agent_result").fetchall()
    if not 0 < total <= _MOST_ROWS:
        return {"refused": "chart_too_many_rows" if total else "chart_no_rows"}
    matplotlib.rcdefaults()  # it has read any matplotlibrc in the working folder
    matplotlib.rcParams.update(_STYLE)
    rows, chart = connection.table("agent_rows"), Chart(job["query"], bool(_JAPANESE.search("".join(result.columns))))
    columns = [_column(rows, n, _name(chart, name)) for n, name in enumerate(result.columns)]
    try:
        {"bar": _bar, "line": _line, "scatter": _scatter, "histogram": _histogram, "pie": _pie}[job["kind"]](
            chart, columns
        )
    except Refused as why:
        return {"refused": f"chart_{why}"}
    title = job["title"] or chart.title[:1].upper() + chart.title[1:]
    chart.figure.suptitle(textwrap.fill(_short(title, 120) + chart.cut, 40 if _JAPANESE.search(title) else 70), size=14)
    with warnings.catch_warnings(record=True, action="always") as warned:
        chart.figure.savefig(target, format="png")
    if any("Glyph" in str(each.message) for each in warned):
        chart.notes.append({"name": "chart_glyphs"})
    return {"first": rows.limit(_FIRST_ROWS), "total": total, "notes": chart.notes}


def _column(rows: Any, place: int, name: str) -> Column:
    """Its values are floats, datetimes or texts, and None."""
    kind = rows.types[place].id
    cast = (
        "DOUBLE" if _NUMERIC.fullmatch(kind) else "TIMESTAMP" if kind.startswith(("date", "timestamp")) else "VARCHAR"
    )
    value = f"#{place + 1}::{cast}"
    values = rows.project(value if cast == "VARCHAR" else f"CASE WHEN isfinite({value}) THEN {value} END").fetchall()
    return Column(name, [value for (value,) in values], cast == "DOUBLE")


def _name(chart: Chart, name: str) -> str:
    """A column with no alias is named after its expression, such as sum("金額") or date_trunc('month', day)."""
    name = re.sub(r"^round\((.*), \d+\)$", r"\1", name)
    if re.fullmatch(r"count_star\(\)|count\(1\)", name):
        return chart.word("count")
    for word, expression in _PERIODS.items():
        if re.search(expression, name):
            return chart.word(word)
    if found := re.fullmatch(r'(sum|avg)\((?:\w+\.)?(\w+|"[^"]+")\)', name):
        name = chart.word(found[1]).format(found[2].strip('"'))
    elif re.match(r'(main\.)?"?(strftime|date_trunc|substr|substring|left|CAST)"?\(', name):
        inner = re.sub(r"""(main\.)?"?\w+"?\(|'[^']*'| AS \w+|\b\d+\b""", "", name)
        name = inner.strip(' ,()"') or name
    return _short(name.replace("_", " "))


def _short(text: str, most: int = 44) -> str:
    """Labels often differ only in their ends, so the middle goes."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    most = most * 3 // 5 if _JAPANESE.search(text) else most
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"


def _time_format(values: list[Any]) -> str:
    times = [value for value in values if isinstance(value, datetime)]
    if any(each.time() != time() for each in times):
        return "%Y-%m-%d %H:%M:%S" if any(each.second for each in times) else "%Y-%m-%d %H:%M"
    if any(each.day != 1 for each in times):
        return "%Y-%m-%d"
    return "%Y-%m" if len(times) < 2 or any(each.month != 1 for each in times) else "%Y"


def _arranged(chart: Chart, columns: list[Column]) -> tuple[Column, Series, str]:
    """The labels, the series, and what their values are."""
    if len(columns[0].values) == 1 and len(columns) > 1 and all(each.is_number for each in columns):
        names = [each.name for each in columns]  # one row of totals
        columns = [Column("", list(names), False), Column("", [each.values[0] for each in columns], True)]
    if len(columns) == 2 and not columns[1].is_number:
        columns = columns[::-1]
    x, *rest = columns
    keys, numbers = [each for each in rest if not each.is_number], [each for each in rest if each.is_number]
    if x.is_unique and (x.is_text or all(key.is_unique for key in keys)):
        keys = []  # they only describe each label, as a name does a code
    if not (x.is_unique or keys) and len(numbers) == 2 and len(set(numbers[0].values)) <= len(x.values) / 2:
        keys = [numbers.pop(0)]  # such as a year
    series: Series = {}
    groups = [" / ".join(parts) for parts in zip(*(_whole_texts(chart, key) for key in keys), strict=True)]
    for number in numbers:
        for row, (label, value) in enumerate(zip(x.values, number.values, strict=True)):
            name = number.name if not keys else groups[row] if len(numbers) == 1 else f"{groups[row]}: {number.name}"
            if label in (points := series.setdefault(name, {})):
                raise Refused("repeats")
            points[label] = math.nan if value is None else value
    _note_empty(chart, numbers)
    measure = ", ".join(each.name for each in numbers)
    chart.title = chart.word("by").format(x=x.name, y=measure) if x.name else ", ".join(x.values)
    shown = chart.largest(
        {name: np.nansum(np.abs([*points.values()])) for name, points in series.items()}, _MOST_SERIES
    )
    return x, {name: series[name] for name in (sorted(shown) if keys else shown)}, measure


def _whole_texts(chart: Chart, column: Column) -> list[str]:
    return [
        value if isinstance(value, str) and value else text
        for value, text in zip(column.values, chart.texts(column.values), strict=True)
    ]


def _note_empty(chart: Chart, columns: list[Column]) -> None:
    if not columns or any(all(value is None for value in each.values) for each in columns[-1:]):
        raise Refused("no_numbers")
    if count := sum(each.values.count(None) for each in columns):
        chart.notes.append({"name": "chart_empty", "count": count})


def _in_own_order(labels: list[Any]) -> list[Any] | None:
    """If they have one: numbers, times, and texts such as 2024-01, 4月 or March."""
    known, blank = [label for label in labels if label is not None], [label for label in labels if label is None]
    if not any(isinstance(label, str) for label in known):
        return [*sorted(known), *blank]
    for names in map(list, _NAMED_TIMES):
        if set(known) <= set(names):
            return [*sorted(known, key=names.index), *blank]
    shapes = {re.sub(r"\d+", "0", label) for label in known}
    if len(shapes) == 1 and re.fullmatch(r"(?:FY|[QWH第]|0|[-/.: 年月日時週度期四半])+", shapes.pop()):
        digits = {label: re.findall(r"\d+", label) for label in known}
        years_first = {label: sorted(found, key=lambda each: len(each) != 4) for label, found in digits.items()}
        return [*sorted(known, key=lambda label: list(map(int, years_first[label]))), *blank]
    return None


def _ordered(chart: Chart, x: Column, series: Series) -> tuple[list[Any], bool]:
    """The query's order is kept, unless it is by chance, or alphabetical for times. And whether it is their own."""
    labels, query = list(dict.fromkeys(x.values)), chart.query.lower()
    is_by_chance = bool(re.search(r"\bgroup\s+by\b", query)) and not re.search(r"\border\s+by\b", query)
    if own := _in_own_order(labels):
        texts = [label for label in labels if isinstance(label, str)]
        labels = own if is_by_chance or texts == sorted(texts) != [] else labels
        return labels, labels in (own, own[::-1])
    sizes = _sizes(labels, series)
    return (sorted(labels, key=lambda label: -sizes[label]) if is_by_chance else labels), False


def _sizes(labels: list[Any], series: Series) -> dict[Any, float]:
    values = np.nansum(np.abs([_values(points, labels) for points in series.values()]), axis=0)
    return dict(zip(labels, values.tolist(), strict=True))


def _values(points: dict[Any, float], labels: list[Any]) -> list[float]:
    return [points.get(label, math.nan) for label in labels]


def _panels(chart: Chart, series: Series, measure: str, side_by_side: bool = False) -> list[tuple[Any, Series, str]]:
    """Columns of unlike sizes, such as sales and a count, get an axis each."""
    sizes = [np.nanmax(np.abs([0, *points.values()])) for points in series.values()]
    if not (", ".join(series) == measure and len(series) <= 4 and max(sizes) > _UNLIKE_SCALES * min(sizes) > 0):
        return [(chart.figure.subplots(), series, measure)]
    shape = (1, len(series)) if side_by_side else (len(series), 1)
    every = chart.figure.subplots(*shape, sharex=not side_by_side, sharey=side_by_side)
    return [(axes, {name: series[name]}, name) for axes, name in zip(every, series, strict=True)]


def _bar(chart: Chart, columns: list[Column]) -> None:
    x, series, measure = _arranged(chart, columns)
    labels, is_a_scale = _ordered(chart, x, series)
    if x.is_number and len(labels) > _MOST_NUMBERED_BARS:  # customers' numbers, sooner than ages or hours
        is_a_scale = False
    if is_a_scale and len(labels) > _MOST_BARS_IN_TIME:
        chart.notes.append({"name": "chart_as_line"})
        _draw_lines(chart, x, series, measure)
        return
    labels = labels if is_a_scale else chart.largest(_sizes(labels, series), _MOST_BARS)
    texts = chart.texts(labels)
    lies = not is_a_scale and not _fit_side_by_side(texts)
    if lies:
        chart.figure.set_figheight(max(4, min(1.5 + 0.2 * len(labels) * (1 + len(series) / 3), 14)))
    for axes, own, name in _panels(chart, series, measure, side_by_side=lies):
        width, drawn = 0.8 / len(own), []
        for number, points in enumerate(own.values()):
            places, values = np.arange(len(labels)) - 0.4 + (number + 0.5) * width, _values(points, labels)
            drawn.append((axes.barh if lies else axes.bar)(places, values, width))
            if len(labels) * len(own) <= (_MOST_BARS if lies else 12):
                axes.bar_label(drawn[-1], [_figure(value) for value in values], padding=2, size=8)
        along, across = (axes.yaxis, axes.xaxis) if lies else (axes.xaxis, axes.yaxis)
        _label_places(along, x.name, texts, thinned=not lies)
        _label_numbers(across, name, [value for points in own.values() for value in points.values()])
        if lies:
            axes.set_ylim(len(labels) - 0.4, -0.6)
            axes.margins(x=0.15)
            across.get_major_locator().set_params(nbins=3 if len(own) == len(series) else 1)
        _finish(axes, drawn, own, name)


def _line(chart: Chart, columns: list[Column]) -> None:
    _draw_lines(chart, *_arranged(chart, columns))


def _draw_lines(chart: Chart, x: Column, series: Series, measure: str) -> None:
    is_text = x.is_text
    if is_text:
        labels = _ordered(chart, x, series)[0]
    else:
        _note_empty(chart, [x])
        labels = sorted(set(x.values) - {None})
    for axes, own, name in _panels(chart, series, measure):
        drawn = []
        for points in own.values():
            held = [(place, label) for place, label in enumerate(labels) if label in points]
            places = [place if is_text else label for place, label in held]
            drawn += axes.plot(
                places, [points[label] for _, label in held], marker="o" if len(held) <= 60 else "", ms=4
            )
        if is_text:
            _label_places(axes.xaxis, x.name, chart.texts(labels), thinned=True)
        else:
            _label_scale(axes.xaxis, x.name, labels)
        _label_numbers(axes.yaxis, name, [value for points in own.values() for value in points.values()])
        _finish(axes, drawn, own, name)


def _scatter(chart: Chart, columns: list[Column]) -> None:
    texts = [each for each in columns if each.is_text]
    scales = [each for each in columns if not each.is_text]
    if len(scales) != 2 or not scales[1].is_number:
        raise Refused("scatter_columns")
    (x, y), axes = scales, chart.figure.subplots()
    _note_empty(chart, scales)
    keys = [each for each in texts if len(set(each.values)) <= _MOST_SERIES]
    groups: dict[str, list[tuple[Any, float]]] = {}
    for name, *point in zip(
        _whole_texts(chart, keys[0]) if keys else [y.name] * len(y.values), x.values, y.values, strict=True
    ):
        if None not in point:
            groups.setdefault(name, []).append((point[0], point[1]))
    if not groups:
        raise Refused("scatter_columns")
    size = 26 if len(x.values) <= 1000 else 5
    drawn = [axes.scatter(*zip(*points, strict=True), s=size, alpha=0.7, linewidths=0) for points in groups.values()]
    _label_scale(axes.xaxis, x.name, sorted(set(x.values) - {None}))
    _label_numbers(axes.yaxis, y.name, [value for value in y.values if value is not None])
    _finish(axes, drawn, groups, y.name)
    chart.title = chart.word("against").format(x=x.name, y=y.name)


def _histogram(chart: Chart, columns: list[Column]) -> None:
    if len(numbers := [each for each in columns if each.is_number]) != 1:
        raise Refused("histogram_columns")
    _note_empty(chart, numbers)
    name, values = numbers[0].name, np.array([value for value in numbers[0].values if value is not None])
    low, high, count = values.min(), values.max(), min(max(round(2 * len(values) ** (1 / 3)), 5), 60)
    if (values % 1 == 0).all() and high - low <= 40:
        edges = np.arange(low - 0.5, high + 1)  # a bar for each whole number
    else:
        edges = np.array(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    axes = chart.figure.subplots()
    axes.hist(values, edges.tolist(), edgecolor="white")
    _label_scale(axes.xaxis, name, values.tolist())
    _label_numbers(axes.yaxis, chart.word("count"), [])
    chart.title = chart.word("spread").format(name)


def _pie(chart: Chart, columns: list[Column]) -> None:
    _, series, _ = _arranged(chart, columns)
    if len(series) > 1:
        raise Refused("pie_columns")
    [points] = series.values()
    if any(value < 0 for value in points.values()) or not any(value > 0 for value in points.values()):
        raise Refused("pie_negative")
    labels = sorted((label for label in points if points[label] >= 0), key=lambda label: -points[label])
    texts, values = chart.texts(labels), _values(points, labels)
    if len(small := values[_MOST_SLICES:]) > 1:
        chart.notes.append({"name": "chart_merged", "count": len(small)})
        texts, values = (
            [*texts[:_MOST_SLICES], chart.word("other").format(len(small))],
            [*values[:_MOST_SLICES], sum(small)],
        )
    axes, shares = chart.figure.subplots(), [value / sum(values) for value in values]
    inside = [f"{share:.0%}" if share >= 0.04 else "" for share in shares]
    look = {"color": "white", "ha": "center"}
    axes.pie(
        values,
        labels=inside,
        labeldistance=0.72,
        startangle=90,
        counterclock=False,
        textprops=look,
        wedgeprops={"ec": "white"},
    )
    keys = [f"{text}: {_figure(value)} ({share:.1%})" for text, value, share in zip(texts, values, shares, strict=True)]
    chart.figure.legend(axes.patches, keys, loc="outside right center", frameon=False)


def _figure(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 or not value else f"{value:.3g}"


def _fit_side_by_side(texts: list[str]) -> bool:
    return len(texts) * (max(len(text) + len(_JAPANESE.findall(text)) for text in texts) + 2) <= 100


def _label_places(axis: Any, name: str, texts: list[str], thinned: bool) -> None:
    step = math.ceil(len(texts) / _MOST_TICKS) if thinned else 1
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(
        range(0, len(texts), step), texts[::step], **(slant if thinned and not _fit_side_by_side(texts[::step]) else {})
    )
    axis.set_label_text(name)


def _label_scale(axis: Any, name: str, values: list[Any]) -> None:
    """Of numbers or times along the bottom."""
    if isinstance(values[0], datetime):
        form = _time_format(values)
        axis.set_major_locator(AutoDateLocator())
        if "%d" not in form or len(values) <= 7:  # a tick between two months would repeat a label
            axis.set_ticks(values[:: math.ceil(len(values) / 12)])
        axis.set_major_formatter(DateFormatter(form))  # type: ignore[no-untyped-call]
        axis.set_tick_params(labelrotation=30, labelrotation_mode="xtick")
        axis.set_label_text(name)
        return
    _label_numbers(axis, name, values)
    if all(value % 1 == 0 and 1800 <= value <= 2200 for value in values):  # years take no comma
        axis.set_major_formatter("{x:.0f}")


def _label_numbers(axis: Any, name: str, values: list[float]) -> None:
    are_whole = not any(value % 1 > 0 for value in values)
    is_long = axis.axis_name == "x" and any(abs(value) >= 1e6 for value in values)
    axis.set_major_locator(MaxNLocator(6 if is_long else "auto", steps=[1, 2, 5, 10], integer=are_whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{float(f'{value:.12g}') + 0:,.15g}"))
    axis.set_label_text(_short(name))
    axis.grid(True)


def _finish(axes: Any, drawn: list[Any], names: Any, measure: str) -> None:
    if list(names) != [measure]:
        axes.legend(drawn, list(map(_short, names)), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.label_outer()
