"""Text in a picture. RapidOCR's models come in its wheel, so nothing is downloaded."""

import os
import threading
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from agent.documents.layout.runs import Box, Layer, Run

LONGEST_SIDE = 2000  # pixels
_SURE, _LEGIBLE_PAGE, _LEGIBLE_LINE = 0.95, 0.8, 0.6  # of the model's confidence
_LOCK = threading.Lock()  # one picture at a time takes every core, and much memory


class _Line(NamedTuple):
    """Points are complex numbers, so that one multiplication turns and scales them."""

    corners: Any  # clockwise, from the top left
    text: str
    middles: Any  # of each letter but the spaces
    confidence: float


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    # Its classifier turns lines over one by one, and some wrongly. `layers_in` turns the whole page.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0})


def layers_in(picture: Any) -> list[Layer] | None:
    """None for writing that can't be read. `picture` is rows of blue, green and red, and needn't be upright."""
    lines = _lines(picture)
    if lines and _confidence(lines) < _SURE and _confidence(others := _lines(picture[::-1, ::-1])) > _confidence(lines):
        picture, lines = picture[::-1, ::-1], others
    if lines and _confidence(lines) < _LEGIBLE_PAGE:
        return None if len(lines) > 1 else []
    lines = [line for line in lines if line.confidence >= _LEGIBLE_LINE]
    is_vertical = sum(len(line.text) * (1 if _is_tall(line) else -1) for line in lines) > 0
    layers: dict[bool, list[_Line]] = {is_vertical: [], not is_vertical: []}
    for line in lines:
        is_turned = _is_tall(line) if len(line.text) > 2 else is_vertical
        layers[is_turned].append(line._replace(corners=np.roll(line.corners, -1)) if is_turned else line)
    return [_levelled(some, picture) for some in layers.values() if some]


def _lines(picture: Any) -> list[_Line]:
    # A thin strip is padded, since it would be enlarged until its short side was a page's.
    margins = [(0, max(0, max(picture.shape) // 4 - side, 32 - side)) for side in picture.shape[:2]]
    padded = np.pad(picture, [*margins, (0, 0)], constant_values=255)
    with _LOCK:
        found = _engine()(padded, return_word_box=True, return_single_char_box=True)
    if not getattr(found, "txts", None):
        return []
    return [
        _Line(
            box @ [1, 1j], text.strip(), np.array([np.mean(at, axis=0) @ [1, 1j] for *_, at in letters]), float(score)
        )
        for box, text, letters, score in zip(found.boxes, found.txts, found.word_results, found.scores, strict=True)
    ]


def _confidence(lines: list[_Line]) -> float:
    return sum(len(line.text) * line.confidence for line in lines) / max(sum(len(line.text) for line in lines), 1)


def _is_tall(line: _Line) -> bool:
    return bool(abs(line.corners[3] - line.corners[0]) > 1.5 * abs(line.corners[1] - line.corners[0]))


def _levelled(lines: list[_Line], picture: Any) -> Layer:
    """Turned level, and scaled so that the usual text is of 10 points."""
    edges = np.array([line.corners[1] - line.corners[0] for line in lines])
    scale = 12 / np.median([abs(line.corners[3] - line.corners[0]) for line in lines])
    turn = scale / np.exp(1j * np.angle((edges * abs(edges)).sum()))  # long lines show the skew best
    rules = _rules(picture, turn)
    return Layer([run for line in lines for run in _runs(line, turn, rules)], rules)


def _rules(picture: Any, turn: complex) -> list[Box]:
    """Straight strokes of ink that are longer than a letter's."""
    import cv2

    zoom = min(2, 2 / abs(turn))
    corners = np.array([0, 1, 0, 1]) * picture.shape[1] + np.array([0, 0, 1j, 1j]) * picture.shape[0]
    turn, corners = turn * zoom, corners * turn * zoom
    x, y, size = corners.real.min(), corners.imag.min(), (int(np.ptp(corners.real)) + 1, int(np.ptp(corners.imag)) + 1)
    ink = cv2.adaptiveThreshold(picture.min(axis=2), 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 15)
    matrix = np.array([[turn.real, -turn.imag, -x], [turn.imag, turn.real, -y]])
    level, length = (cv2.warpAffine(ink, matrix, size) > 40).astype(np.uint8), int(15 * zoom) + 1
    return [
        Box((left + x) / zoom, (top + y) / zoom, (left + width + x) / zoom, (top + height + y) / zoom)
        for shape in ((1, length), (length, 1))
        for strokes in [cv2.morphologyEx(level, cv2.MORPH_OPEN, np.ones(shape, np.uint8))]
        for left, top, width, height, _ in cv2.connectedComponentsWithStats(strokes)[2][1:].tolist()
        if min(width, height) < 3 * zoom + max(width, height) / 50
    ]


def _runs(line: _Line, turn: complex, rules: list[Box]) -> list[Run]:
    """A line is cut where a rule crosses it, since the model reads on from one cell into the next."""
    corners, xs = line.corners * turn, (line.middles * turn).real.tolist()
    height, y = float(abs(corners[3] - corners[0])), float(corners.imag.mean())
    size = 10.0 if height < 17 else height / 1.2  # a box's height varies with its letters
    walls = [rule.x for rule in rules if rule.top < y - height / 2 and y + height / 2 < rule.bottom]
    letters = [index for index, letter in enumerate(line.text) if not letter.isspace()]
    cuts = [(0, float(corners.real.min())), (len(line.text), float(corners.real.max()))]
    if len(xs) == len(letters):
        cuts[1:1] = [(letters[n], x) for n in range(1, len(xs)) for x in walls if xs[n - 1] < x <= xs[n]]
    return [
        Run(left + size / 5, y - size / 2, right - size / 5, y + size / 2, line.text[start:end].strip(), size)
        for (start, left), (end, right) in pairwise(cuts)
        if start < end
    ]
