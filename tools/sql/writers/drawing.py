"""Drawing a query's result. It runs in the query's process, so matplotlib's global state is nobody else's."""

import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib_fontja  # noqa: F401 (it adds the font IPAexGothic)
import numpy as np
from matplotlib.ticker import MaxNLocator

from .axes import finish, fit_side_by_side, label_numbers, label_places, label_scale, panels
from .labels import JAPANESE, column_name, figure_text, shortened
from .series import (
    MOST_SERIES,
    Chart,
    Column,
    Refused,
    Series,
    arranged,
    in_own_order,
    note_empty,
    ordered,
    read_column,
    sizes_of,
    values_at,
    whole_texts,
    with_dates,
)

_MOST_ROWS, _FIRST_ROWS = 1_000_000, 40
_MOST_BARS, _MOST_NUMBERED_BARS, _MOST_BARS_IN_TIME = 30, 120, 400
_MOST_SLICES = 9
_STYLE: Any = {
    "font.family": ["DejaVu Sans", "IPAexGothic"],
    "text.parse_math": False,  # $ is a dollar
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.35,
}


def write(connection: Any, result: Any, target: Path, job: dict[str, Any]) -> dict[str, Any]:
    connection.register("agent_result", result.limit(_MOST_ROWS + 1))
    [(total,)] = connection.execute("CREATE TEMP TABLE agent_rows AS FROM agent_result").fetchall()
    if not 0 < total <= _MOST_ROWS:
        return {"refused": "chart_too_many_rows" if total else "chart_no_rows"}
    matplotlib.rcdefaults()  # it has read any matplotlibrc in the working folder
    matplotlib.rcParams.update(_STYLE)
    rows, chart = connection.table("agent_rows"), Chart(job["query"], bool(JAPANESE.search("".join(result.columns))))
    columns = [read_column(rows, n, column_name(name, chart.is_japanese)) for n, name in enumerate(result.columns)]
    kinds = {"bar": _bar, "line": _line, "scatter": _scatter, "histogram": _histogram, "pie": _pie}
    try:
        kinds[job["kind"]](chart, columns)
    except Refused as why:
        return {"refused": f"chart_{why}"}
    title = job["title"] or chart.title[:1].upper() + chart.title[1:]
    chart.figure.suptitle(
        textwrap.fill(shortened(title, 120) + chart.cut, 40 if JAPANESE.search(title) else 70), size=14
    )
    with warnings.catch_warnings(record=True, action="always") as warned:
        chart.figure.savefig(target, format="png")
    if any("Glyph" in str(each.message) for each in warned):
        chart.notes.append({"name": "chart_glyphs"})
    return {"first": rows.limit(_FIRST_ROWS), "total": total, "notes": chart.notes}


def _bar(chart: Chart, columns: list[Column]) -> None:
    _draw_bars(chart, *arranged(chart, columns))


def _draw_bars(chart: Chart, x: Column, series: Series, measure: str) -> None:
    labels, is_a_scale = ordered(chart, x, series)
    if x.is_number and len(labels) > _MOST_NUMBERED_BARS:  # customers' numbers, sooner than ages or hours
        is_a_scale = False
    if is_a_scale and len(labels) > _MOST_BARS_IN_TIME:
        chart.notes.append({"name": "chart_as_line"})
        _draw_lines(chart, x, series, measure)
        return
    labels = labels if is_a_scale else chart.largest(sizes_of(labels, series), _MOST_BARS)
    texts = chart.texts(labels)
    lies = not is_a_scale and not fit_side_by_side(texts)
    if lies:
        chart.figure.set_figheight(max(4, min(1.5 + 0.2 * len(labels) * (1 + len(series) / 3), 14)))
    for axes, own, name in panels(chart, series, measure, side_by_side=lies):
        width, drawn = 0.8 / len(own), list[Any]()
        for number, points in enumerate(own.values()):
            places, values = np.arange(len(labels)) - 0.4 + (number + 0.5) * width, values_at(points, labels)
            drawn.append((axes.barh if lies else axes.bar)(places, values, width))
            if len(labels) * len(own) <= (_MOST_BARS if lies else 12):
                axes.bar_label(drawn[-1], [figure_text(value) for value in values], padding=2, size=8)
        along, across = (axes.yaxis, axes.xaxis) if lies else (axes.xaxis, axes.yaxis)
        label_places(along, x.name, texts, thinned=not lies)
        label_numbers(across, name, [value for points in own.values() for value in points.values()])
        if lies:
            axes.set_ylim(len(labels) - 0.4, -0.6)
            axes.margins(x=0.15)
            across.get_major_locator().set_params(nbins=3 if len(own) == len(series) else 1)
        finish(axes, drawn, own, name)


def _line(chart: Chart, columns: list[Column]) -> None:
    x, series, measure = arranged(chart, columns)
    if x.is_text and chart.is_in_no_order and not in_own_order(x.values):  # a line would show a trend that isn't there
        chart.notes.append({"name": "chart_no_order"})
        _draw_bars(chart, x, series, measure)
    else:
        _draw_lines(chart, *with_dates(x, series), measure)


def _draw_lines(chart: Chart, x: Column, series: Series, measure: str) -> None:
    is_text = x.is_text
    if is_text:
        labels = ordered(chart, x, series)[0]
    else:
        note_empty(chart, [x])
        labels = sorted(set(x.values) - {None})
    for axes, own, name in panels(chart, series, measure):
        drawn: list[Any] = []
        for points in own.values():
            held = [(place, label) for place, label in enumerate(labels) if label in points]
            places = [place if is_text else label for place, label in held]
            drawn += axes.plot(
                places, [points[label] for _, label in held], marker="o" if len(held) <= 60 else "", ms=4
            )
        if is_text:
            label_places(axes.xaxis, x.name, chart.texts(labels), thinned=True)
        else:
            label_scale(axes.xaxis, x.name, labels)
        label_numbers(axes.yaxis, name, [value for points in own.values() for value in points.values()])
        finish(axes, drawn, own, name)


def _scatter(chart: Chart, columns: list[Column]) -> None:
    texts = [each for each in columns if each.is_text]
    scales = [each for each in columns if not each.is_text]
    if len(scales) != 2 or not scales[1].is_number:
        raise Refused("scatter_columns")
    (x, y), axes = scales, chart.figure.subplots()
    note_empty(chart, scales)
    keys = [each for each in texts if len(set(each.values)) <= MOST_SERIES]
    groups: dict[str, list[tuple[Any, float]]] = {}
    names = whole_texts(chart, keys[0]) if keys else [y.name] * len(y.values)
    for name, across, up in zip(names, x.values, y.values, strict=True):
        if None not in (across, up):
            groups.setdefault(name, []).append((across, up))
    if not groups:
        raise Refused("scatter_columns")
    size = 26 if len(x.values) <= 1000 else 5
    clouds = [zip(*points, strict=True) for points in groups.values()]
    drawn = [axes.scatter(across, up, s=size, alpha=0.7, linewidths=0) for across, up in clouds]
    label_scale(axes.xaxis, x.name, sorted(set(x.values) - {None}))
    label_numbers(axes.yaxis, y.name, [value for value in y.values if value is not None])
    finish(axes, drawn, groups, y.name)
    chart.title = chart.word("against").format(x=x.name, y=y.name)


def _histogram(chart: Chart, columns: list[Column]) -> None:
    if len(numbers := [each for each in columns if each.is_number]) != 1:
        raise Refused("histogram_columns")
    if len(columns) == 2 and columns[0].is_unique and len(columns[0].values) <= _MOST_BARS and chart.says("group"):
        chart.notes.append({"name": "chart_counted"})  # the query has made the bands, and counted them
        _bar(chart, columns)
        return
    note_empty(chart, numbers)
    name, values = numbers[0].name, np.array([value for value in numbers[0].values if value is not None])
    low, high, count = values.min(), values.max(), min(max(round(2 * len(values) ** (1 / 3)), 5), 60)
    if low == high or ((values % 1 == 0).all() and high - low <= 40):
        edges = low - 0.5 + np.arange(high - low + 2)  # a bar for each whole number
    else:
        edges = np.array(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    axes = chart.figure.subplots()
    axes.hist(values, edges.tolist(), edgecolor="white")
    label_scale(axes.xaxis, name, values.tolist())
    label_numbers(axes.yaxis, chart.word("count"), [])
    chart.title = chart.word("spread").format(name)


def _pie(chart: Chart, columns: list[Column]) -> None:
    _, series, _ = arranged(chart, columns)
    if len(series) > 1:
        raise Refused("pie_columns")
    [points] = series.values()
    if any(value < 0 for value in points.values()) or not any(value > 0 for value in points.values()):
        raise Refused("pie_negative")
    labels = sorted((label for label in points if points[label] >= 0), key=lambda label: -points[label])
    texts, values = chart.texts(labels), values_at(points, labels)
    if len(small := values[_MOST_SLICES:]) > 1:
        chart.notes.append({"name": "chart_merged", "count": len(small)})
        texts[_MOST_SLICES:], values[_MOST_SLICES:] = [chart.word("other").format(len(small))], [sum(small)]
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
    keys = [
        f"{text}: {figure_text(value)} ({share:.1%})" for text, value, share in zip(texts, values, shares, strict=True)
    ]
    chart.figure.legend(axes.patches, keys, loc="outside right center", frameon=False)
