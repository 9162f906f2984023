"""A page's letters, gathered into runs. PDFium is asked about each letter, and numpy does the rest, for speed."""

import math
import re
from ctypes import byref, c_double, c_int, create_string_buffer
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.ctypeslib import as_ctypes
from numpy.typing import NDArray

from agent.documents.layout.runs import UNKNOWN, Run
from agent.documents.readers.pdf.calls import pdfium, unchecked

_DOWN = 1  # in quarter turns, clockwise. Vertical writing is read as if the page lay on its side.
_SPACES = [9, 32, 0xA0, 0x3000, *range(0x2000, 0x200B)]
_IS_SPACE = np.isin(np.arange(0x10000), _SPACES)
_IS_BLANK = np.isin(np.arange(0x10000), [0, 10, 11, 12, 13, 0x200B, 0xFEFF, *_SPACES])
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi\b|cmbx|-W[6-9]", re.IGNORECASE)
_OFF_CENTRE = 0.17  # of a letter's height
_FORCE_BOLD = 1 << 18
_PLAIN = {2: "-", 0xAD: "-", **{0xFB00 + n: letters for n, letters in enumerate(["ff", "fi", "fl", "ffi", "ffl"])}}
_STRIKE = 1  # no letter has this code
_PLAIN[_STRIKE] = "~~"
Array = NDArray[Any]


def turned(boxes: Array, turns: int) -> Array:
    """Rows of left, top, right and bottom, as they lie when text with that many turns is made level."""
    for _ in range(turns):
        boxes = boxes[:, [1, 2, 3, 0]] * [1, -1, 1, -1]
    return boxes


def runs_of(text: Any, walls: Array) -> dict[int, list[Run]]:
    """By their turns. `text` is PDFium's text page, and no run crosses one of the `walls`."""
    count = max(pdfium.FPDFText_CountChars(text), 0)
    codes = np.fromiter(map(unchecked.FPDFText_GetUnicode, repeat(text), range(count)), np.uint32, count)
    _mark_unknown(text, codes)
    at = np.flatnonzero(~_IS_BLANK.take(codes, mode="clip"))
    is_dot = np.r_[False, np.isin(codes[at], [ord(dot) for dot in ".…・"]), False]
    for start, end in np.flatnonzero(np.diff(is_dot)).reshape(-1, 2).tolist():
        if end - start > 4:  # dots that lead the eye across a gap
            at[start:end] = -1
    if not len(at := at[at >= 0]):
        return {}
    boxes: Array = np.zeros((len(at), 4), np.float32)
    places = map(byref, repeat(as_ctypes(boxes)), range(0, boxes.nbytes, boxes.strides[0]))
    list(map(unchecked.FPDFText_GetLooseCharBox, repeat(text), at.tolist(), places))
    boxes = boxes * [1, -1, 1, -1]
    turns = _turns(text, at, codes[at], boxes)
    return {
        turn: _runs(text, codes, at[turns == turn], turned(boxes[turns == turn], turn), turn, turned(walls, turn))
        for turn in np.unique(turns).tolist()
    }


def _mark_unknown(text: Any, codes: Array) -> None:
    """For a glyph that its font doesn't name, PDFium gives the glyph's number as if it were a letter."""
    samples = np.unique(codes, return_index=True)[1].tolist() + list(range(0, len(codes), 20))
    if any(unchecked.FPDFText_HasUnicodeMapError(text, index) for index in samples):
        errors = np.fromiter(map(unchecked.FPDFText_HasUnicodeMapError, repeat(text), range(len(codes))), bool)
        codes[errors & (codes != ord(" "))] = ord(UNKNOWN)
    codes[((codes < 32) & (codes != 2) & ~_IS_BLANK.take(codes, mode="clip")) | (codes > 0x10FFFF)] = ord(UNKNOWN)


def _is_unspaced(codes: Array) -> Array:
    return ((codes >= 0x2E80) & (codes < 0xA000)) | ((codes >= 0xFF00) & (codes < 0xFFA0))


def _steps(boxes: Array, codes: Array) -> tuple[Array, Array]:
    """From each letter to the next: whether it follows on the same line, and the gap as a share of their height."""
    left, top, right, bottom = boxes.T
    height = np.maximum(np.minimum((bottom - top)[1:], (bottom - top)[:-1]), 0.01)
    shared = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1])
    gap = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) / height
    is_leftward = ((codes >= 0x590) & (codes < 0x900)) | ((codes >= 0xFB1D) & (codes < 0xFE00))  # Hebrew and Arabic
    is_onward = (left[1:] > left[:-1] - 0.5 * height) | is_leftward[1:] | is_leftward[:-1]
    return (shared > 0.4 * height) & is_onward & (gap < 0.7), gap


def _turns(text: Any, at: Array, codes: Array, boxes: Array) -> Array:
    follows = _steps(boxes, codes)[0]
    starts = np.flatnonzero(np.r_[True, ~follows])
    lengths = np.diff(np.r_[starts, len(at)])
    angles = [pdfium.FPDFText_GetCharAngle(text, index) for index in at[starts].tolist()]
    turns = np.repeat(np.rint(np.array(angles) / (math.pi / 2)).astype(int) % 4, lengths)
    is_alone, is_wide = np.repeat(lengths == 1, lengths) & (turns == 0), (codes >= 0x2E80) & (codes != ord(UNKNOWN))
    below, gap = _steps(turned(boxes, _DOWN), codes)
    stacked = below & (gap < 0.5) & (is_alone & is_wide)[1:] & (is_alone & is_wide)[:-1]
    is_vertical = np.r_[stacked, False] | np.r_[False, stacked]
    if is_vertical.mean() > 0.4:  # so its short numbers and its stops, which are set level, belong to it
        is_vertical |= np.repeat(lengths <= 3, lengths) & (turns == 0)
    return np.where(is_vertical, _DOWN, turns)


def _runs(text: Any, codes: Array, at: Array, boxes: Array, turn: int, walls: Array) -> list[Run]:
    shift = np.abs(np.diff(boxes, axis=0)).max(axis=1)
    is_echo = (codes[at][1:] == codes[at][:-1]) & (shift > 0) & (shift < 0.3 * (boxes[1:, 2] - boxes[1:, 0]))
    at, boxes = at[np.r_[True, ~is_echo]], boxes[np.r_[True, ~is_echo]]
    is_after_space = _IS_SPACE.take(codes[at[1:] - 1], mode="clip")
    codes, (left, top, right, bottom) = codes[at], boxes.T
    follows, gap = _steps(boxes, codes)
    is_digit, height = (codes >= ord("0")) & (codes <= ord("9")), bottom - top
    follows &= ~(is_digit[1:] & is_digit[:-1] & (gap > 0.4))
    x, y = (left + right) / 2, (top + bottom) / 2
    for wall in walls[walls[:, 3] - walls[:, 1] > np.maximum(walls[:, 2] - walls[:, 0], 5)][:2000]:
        follows &= ~((x[:-1] < wall[0]) & (wall[2] < x[1:]) & (wall[1] < y[1:]) & (y[1:] < wall[3]))
    is_spaced = _is_spaced(text, at, is_after_space & follows, gap, _is_unspaced(codes))
    is_raised = (
        (is_digit[1:] | is_digit[:-1])
        & (height[1:] < 0.85 * height[:-1])
        & (bottom[:-1] - bottom[1:] > 0.25 * height[:-1])
    )
    before = np.r_[0, np.where(is_spaced, ord(" "), np.where(is_raised, ord("^"), 0)) * follows]
    slots = [before, codes]
    if (is_struck := _is_struck(boxes, walls)).any():
        goes_on = is_struck[1:] & is_struck[:-1] & follows
        opens, closes = is_struck & ~np.r_[False, goes_on], is_struck & ~np.r_[goes_on, False]
        slots = [before, opens * _STRIKE, codes, closes * _STRIKE]
    letters = np.column_stack(slots).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    runs = []
    for start, end in pairwise([0, *(np.flatnonzero(~follows) + 1).tolist(), len(at)]):
        words = letters[len(slots) * start : len(slots) * end].replace("\0", "").translate(_PLAIN)
        words = words.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        usual = start + int(height[start:end].argsort()[(end - start) // 2])
        size, middle = _size_and_middle(text, int(at[usual]))
        middle = float(y[usual]) if turn else middle
        bold = _is_bold(text, int(at[start])) and _is_bold(text, int(at[max(start, end - 2)]))
        edges = float(left[start:end].min()), middle - size / 2, float(right[start:end].max()), middle + size / 2
        runs.append(Run(*edges, words, size, bold))
    return runs


def _is_struck(boxes: Array, walls: Array) -> Array:
    """A line through the middle of some letters strikes them if it ends where they do, as a chart's grid doesn't."""
    left, top, right, bottom = boxes.T
    x, y, height = (left + right) / 2, (top + bottom) / 2, bottom - top
    lines = walls[(walls[:, 3] - walls[:, 1] < 2.5) & (walls[:, 2] - walls[:, 0] > 3)]
    levels, middles, reach = (lines[:, 1] + lines[:, 3]) / 2, np.sort(y), _OFF_CENTRE * np.median(height)
    is_near = np.searchsorted(middles, levels - reach) < np.searchsorted(middles, levels + reach)
    is_struck = np.zeros(len(boxes), bool)
    for (start, _, end, _), level in zip(lines[is_near][:500], levels[is_near], strict=False):
        if (under := (start < x) & (x < end) & (np.abs(y - level) < _OFF_CENTRE * height)).any():
            ends = np.abs([left[under].min() - start, right[under].max() - end])
            is_covered = (right - left)[under].sum() > 0.6 * (end - start)
            is_struck |= under & is_covered & (ends.max() < 0.4 * height[under].max())
    return is_struck


def _is_spaced(text: Any, at: Array, has_space: Array, gap: Array, is_unspaced: Array) -> Array:
    """PDFium's guesses at spaces are checked where a script has none, and where letters are as far apart as words."""
    is_unspaced = is_unspaced[1:] | is_unspaced[:-1]
    inside = np.r_[np.inf, np.where(has_space | (gap > 0.35), np.inf, gap), np.inf]
    tracking = np.nan_to_num(np.minimum(inside[:-2], inside[2:]), posinf=0).clip(min=0)
    for step in np.flatnonzero(has_space & (is_unspaced | ((tracking > 0.02) & (gap < tracking + 0.05)))).tolist():
        has_space[step] = not pdfium.FPDFText_IsGenerated(text, int(at[step + 1]) - 1)
    return has_space | (gap > np.where(is_unspaced, 0.5, 0.2 + tracking))


def _size_and_middle(text: Any, index: int) -> tuple[float, float]:
    """From the baseline, since a letter's box is as tall as its font chooses."""
    pdfium.FPDFText_GetCharOrigin(text, index, c_double(), y := c_double())
    pdfium.FPDFText_GetMatrix(text, index, matrix := pdfium.FS_MATRIX())
    size = max(abs(pdfium.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d), 0.5)
    return size, -y.value - 0.3 * size


def _is_bold(text: Any, index: int) -> bool:
    name, flags = create_string_buffer(128), c_int()
    pdfium.FPDFText_GetFontInfo(text, index, name, len(name), flags)
    return bool(flags.value & _FORCE_BOLD or _BOLD.search(name.value))
