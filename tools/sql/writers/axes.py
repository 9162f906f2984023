"""A chart's axes, ticks and legend."""

import math
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .labels import JAPANESE, shortened, time_format
from .series import YEARS, Chart, Series

_MOST_TICKS = 24
_UNLIKE_SCALES = 25  # times: on one axis, the smaller column couldn't be read


def panels(chart: Chart, series: Series, measure: str, side_by_side: bool = False) -> list[tuple[Any, Series, str]]:
    """Columns of unlike sizes, such as sales and a count, get an axis each."""
    sizes = [np.nanmax(np.abs([0, *points.values()])) for points in series.values()]
    if not (", ".join(series) == measure and len(series) <= 4 and max(sizes) > _UNLIKE_SCALES * min(sizes) > 0):
        return [(chart.figure.subplots(), series, measure)]
    shape = (1, len(series)) if side_by_side else (len(series), 1)
    every = chart.figure.subplots(*shape, sharex=not side_by_side, sharey=side_by_side)
    return [(axes, {name: series[name]}, name) for axes, name in zip(every, series, strict=True)]


def fit_side_by_side(texts: list[str]) -> bool:
    return len(texts) * (max(len(text) + len(JAPANESE.findall(text)) for text in texts) + 2) <= 100


def label_places(axis: Any, name: str, texts: list[str], thinned: bool) -> None:
    step = math.ceil(len(texts) / _MOST_TICKS) if thinned else 1
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(
        range(0, len(texts), step), texts[::step], **(slant if thinned and not fit_side_by_side(texts[::step]) else {})
    )
    axis.set_label_text(name)


def label_scale(axis: Any, name: str, values: list[Any]) -> None:
    """Of numbers or times along the bottom."""
    if isinstance(values[0], datetime):
        form = time_format(values)
        axis.set_major_locator(AutoDateLocator())
        if "%d" not in form or len(values) <= 7:  # a tick between two months would repeat a label
            axis.set_ticks(values[:: math.ceil(len(values) / 12)])
        axis.set_major_formatter(DateFormatter(form))
        axis.set_tick_params(labelrotation=30, labelrotation_mode="xtick")
        axis.set_label_text(name)
        return
    label_numbers(axis, name, values)
    if set(values) <= set(YEARS):  # they take no comma
        axis.set_major_formatter("{x:.0f}")


def label_numbers(axis: Any, name: str, values: list[float]) -> None:
    are_whole = not any(value % 1 > 0 for value in values)
    is_long = axis.axis_name == "x" and any(abs(value) >= 1e6 for value in values)
    axis.set_major_locator(MaxNLocator(6 if is_long else "auto", steps=[1, 2, 5, 10], integer=are_whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{float(f'{value:.12g}') + 0:,.15g}"))
    axis.set_label_text(shortened(name))
    axis.grid(True)


def finish(axes: Any, drawn: list[Any], names: Any, measure: str) -> None:
    if list(names) != [measure]:
        axes.legend(drawn, list(map(shortened, names)), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.label_outer()
