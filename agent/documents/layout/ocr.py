"""Text in a picture. RapidOCR's models come in its wheel, so nothing is downloaded."""

import os
import threading
from functools import cache
from typing import Any

import numpy as np

from agent.documents.layout.runs import Layer, Run

LONGEST_SIDE = 2000  # pixels
_SURE, _LEGIBLE = 0.9, 0.7  # of the model's confidence in a line
_LOCK = threading.Lock()  # one picture at a time takes every core, and much memory


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    # Its classifier turns lines over one by one, and some wrongly. `layers_in` turns the whole page.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0})


def layers_in(picture: Any) -> list[Layer]:
    """`picture` is an array of rows of blue, green and red. It may be askew, on its side or upside down."""
    lines = _lines(picture)
    if lines and _confidence(lines) < _SURE:
        lines = max(lines, _lines(np.rot90(picture, 2)), key=_confidence)
    lines = [(corners, text) for corners, text, score in lines if score >= _LEGIBLE]
    if not lines:
        return []
    tall = [abs(corners[3] - corners[0]) > 1.5 * abs(corners[1] - corners[0]) for corners, _ in lines]
    is_vertical = np.average(tall, weights=[len(text) for _, text in lines]) > 0.5
    layers: dict[bool, list[Any]] = {bool(is_vertical): [], not is_vertical: []}
    for (corners, text), is_tall in zip(lines, tall, strict=True):
        is_turned = is_tall if len(text) > 2 else is_vertical
        layers[bool(is_turned)].append((np.roll(corners, -1) * -1j if is_turned else corners, text))
    return [Layer(_levelled(some)) for some in layers.values() if some]


def _lines(picture: Any) -> list[Any]:
    """The corners, text and confidence of each. Corners go clockwise from the top left, as complex numbers."""
    if min(picture.shape[:2]) < 8:
        return []
    margins = [(0, max(0, max(picture.shape) // 4 - side)) for side in picture.shape[:2]]
    with _LOCK:  # a thin strip would be enlarged until its short side was a page's
        found = _engine()(np.pad(picture, [*margins, (0, 0)], constant_values=255))
    if not getattr(found, "txts", None):
        return []
    return list(zip(found.boxes @ [1, 1j], map(str.strip, found.txts), found.scores, strict=True))


def _confidence(lines: list[Any]) -> float:
    return sum(len(text) * float(score) for _, text, score in lines) / max(sum(len(text) for _, text, _ in lines), 1)


def _levelled(lines: list[Any]) -> list[Run]:
    """Scaled so that the usual text is of 10 points."""
    edges = np.array([corners[1] - corners[0] for corners, _ in lines])
    skew = np.exp(1j * np.angle((edges * abs(edges)).sum()))  # long lines show it best
    usual = float(np.median([abs(corners[3] - corners[0]) for corners, _ in lines]))
    runs = []
    for corners, text in lines:
        level, height = corners / skew * 12 / usual, abs(corners[3] - corners[0]) / usual
        size = 10.0 if height < 1.4 else 10 * float(height)  # a box's height varies with its letters
        left, right, y = level.real.min() + size / 5, level.real.max() - size / 5, level.imag.mean()
        runs.append(Run(float(left), float(y - size / 2), float(right), float(y + size / 2), text, size))
    return runs
