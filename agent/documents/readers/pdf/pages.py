"""What PDFium finds on each page: text, rules, pictures and what was filled in."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from ctypes import POINTER, byref, c_float, c_int, c_ushort, cast, create_string_buffer
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pypdfium2

from agent.core.errors import Unreadable
from agent.documents.layout.ocr import LONGEST_SIDE
from agent.documents.layout.runs import UNKNOWN, Box, Layer, Run
from agent.documents.readers.pdf.calls import pdfium, unchecked
from agent.documents.readers.pdf.letters import Array, runs_of, turned

# PDFium isn't thread-safe. All that it makes is closed under this lock, and not left to the collector.
LOCK = threading.RLock()
_THICKEST_RULE = 3.5
_STAMP_LETTERS = 60
_UNSHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)


@dataclass
class Page:
    layers: list[Layer]
    comments: list[str]
    fault: Literal["scans", "garbled", "damaged"] | None
    picture: Array | None = None  # of a scan or a garbled page, if it was asked for


def pages_of(data: bytes, with_pictures: bool) -> Iterator[Page]:
    with LOCK:
        document = opened(data)
        count = len(document)
    try:
        for number in range(count):
            with LOCK:
                try:
                    with closing(document[number]) as page:
                        found = _read(page, with_pictures)
                except pypdfium2.PdfiumError:
                    found = Page([], [], "damaged")
            yield found
    finally:
        with LOCK:
            document.close()


def opened(data: bytes) -> Any:
    """Call it, and use and close the document, under `LOCK`."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Unreadable("a PDF that needs a password; save a copy without one") from error
        raise Unreadable("a damaged PDF file") from error
    if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
        document.close()
        raise Unreadable("an XFA form, which only Adobe's viewer can show; print it to a PDF from there")
    logging.getLogger("pypdfium2").setLevel(logging.ERROR)  # it warns of XFA in forms that have ordinary fields too
    document.init_forms()
    return document


def _read(page: Any, with_pictures: bool) -> Page:
    rules, pictures, drawings = [], 0.0, 0
    for kind, (left, bottom, right, top) in _graphics(
        page.raw, pdfium.FPDFPage_CountObjects, unchecked.FPDFPage_GetObject
    ):
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            pictures += (right - left) * (top - bottom) / max(page.get_width() * page.get_height(), 1)
        elif min(right - left, top - bottom) < _THICKEST_RULE:
            rules.append((left, -top, right, -bottom))
        else:
            drawings += 1
    walls = np.array(rules).reshape(-1, 4)
    with closing(page.get_textpage()) as text:
        runs = runs_of(text.raw, walls)
        is_scan = (pictures > 0.5 or drawings > 200) and _is_only_stamped(page, text) and _is_paper(page)
    comments = _add_annotations(page, runs)
    letters = "".join(run.text for some in runs.values() for run in some)
    is_garbled = letters.count(UNKNOWN) > min(len(letters) / 4, 100)
    is_scan = is_scan or (not letters and (pictures > 0.02 or drawings > 20))
    layers = _layers(runs, walls)
    if not is_scan and not is_garbled:
        return Page(layers, comments, None)
    picture = _rendered(page, LONGEST_SIDE) if with_pictures else None
    return Page(layers, comments, "garbled" if is_garbled else "scans", picture)


def _layers(runs: dict[int, list[Run]], walls: Array) -> list[Layer]:
    """The main direction is first. It takes in the words that were turned to fit a narrow cell of its tables."""
    turns = sorted(runs, key=lambda turn: -sum(len(run.text) for run in runs[turn]))
    layers = [Layer(runs[turn], [Box(*box) for box in turned(walls, turn).tolist()]) for turn in turns]
    for turn, layer in zip(turns[1:], layers[1:], strict=True):
        for run in [run for run in layer.runs if len(run.text) < 30][:100]:
            box = Box(*turned(np.array([astuple(run)[:4]]), (turns[0] - turn) % 4)[0].tolist())
            near = [
                rule.x for rule in layers[0].rules if rule.top < box.y < rule.bottom and rule.meets(box, 3 * run.size)
            ]
            if near and min(near) < box.x < max(near):
                layer.runs.remove(run)
                layers[0].runs.append(
                    replace(run, left=box.left, top=box.top, right=box.right, bottom=box.top + run.size)
                )
    return layers


def _graphics(holder: Any, count: Callable[..., int], get: Callable[..., Any]) -> Iterator[tuple[int, Any]]:
    """The kind and the bounds of each picture and drawing, and of each straight stroke of a drawing."""
    a, b, c, d = c_float(), c_float(), c_float(), c_float()
    edges, left, bottom = (byref(a), byref(b), byref(c), byref(d)), 0.0, 0.0  # of the text before
    for index in range(count(holder)):
        kind = unchecked.FPDFPageObj_GetType(item := get(holder, index))
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            matrix = _matrix(item)
            for inner, bounds in _graphics(item, pdfium.FPDFFormObj_CountObjects, pdfium.FPDFFormObj_GetObject):
                yield inner, matrix.on_rect(*bounds)
        elif not unchecked.FPDFPageObj_GetBounds(item, *edges):
            continue
        elif kind == pdfium.FPDF_PAGEOBJ_TEXT:
            if c.value - a.value < 0.01:
                _widen(item)
            elif 0.3 < (a.value - left) / (c.value - a.value) <= 0.5 and b.value == bottom:
                _set_apart(item)
            left, bottom = a.value, b.value
        else:
            yield kind, (a.value, b.value, c.value, d.value)
            if kind == pdfium.FPDF_PAGEOBJ_PATH and min(c.value - a.value, d.value - b.value) >= _THICKEST_RULE:
                yield from ((kind, stroke) for stroke in _strokes(item))


def _widen(text: Any) -> None:
    """PDFium skips text of no width, as it is when this machine lacks its font. An outline gives it a width."""
    if not pdfium.FPDFFont_GetIsEmbedded(pdfium.FPDFTextObj_GetFont(text)):
        pdfium.FPDFTextObj_SetTextRenderMode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)
        pdfium.FPDFPageObj_SetStrokeWidth(text, 1)
        pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # so that it is measured again


def _set_apart(text: Any) -> None:
    """PDFium takes the second letter of a slanted "ff" for the first printed again, unless their sizes differ."""
    pdfium.FPDFTextObj_GetFontSize(text, size := c_float())
    pdfium.FPDFTextObj_SetFontSize(text, size.value * 1.0001)


def _matrix(item: Any) -> Any:
    pdfium.FPDFPageObj_GetMatrix(item, matrix := pdfium.FS_MATRIX())
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _strokes(path: Any) -> Iterator[tuple[float, ...]]:
    pdfium.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    count = pdfium.FPDFPath_CountSegments(path)
    if not is_stroked.value or count > 1000:
        return
    matrix, x, y, points = _matrix(path), c_float(), c_float(), []
    for index in range(count):
        pdfium.FPDFPathSegment_GetPoint(segment := pdfium.FPDFPath_GetPathSegment(path, index), x, y)
        points.append((*matrix.on_point(x.value, y.value), pdfium.FPDFPathSegment_GetType(segment)))
    for (x1, y1, _), (x2, y2, kind) in pairwise(points):
        if kind == pdfium.FPDF_SEGMENT_LINETO and min(abs(x2 - x1), abs(y2 - y1)) < 0.5:
            yield min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def _add_annotations(page: Any, runs: dict[int, list[Run]]) -> list[str]:
    """Puts what was filled in or typed on the page among its runs, and returns the comments."""
    comments, turn = [], max(runs, key=lambda turn: len(runs[turn]), default=0)
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        note = pdfium.FPDFPage_GetAnnot(page, index)
        kind, box = pdfium.FPDFAnnot_GetSubtype(note), pdfium.FS_RECTF()
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            text = _value(page.formenv, note)
        else:
            text = _string(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
        if text and not pdfium.FPDFAnnot_GetFlags(note) & _UNSHOWN and pdfium.FPDFAnnot_GetRect(note, box):
            if kind in (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT):
                corners = [*sorted([box.left, box.right]), *sorted([-box.top, -box.bottom])]
                left, top, right, bottom = turned(np.array([corners])[:, [0, 2, 1, 3]], turn)[0].tolist()
                size, y = 9, min((top + bottom) / 2, top + 12)
                right = min(right, left + 2 + size * len(text) / 2)
                runs.setdefault(turn, []).append(Run(left + 2, y - size / 2, right, y + size / 2, text, size))
            elif kind not in (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):
                comments.append(text)
        pdfium.FPDFPage_CloseAnnot(note)
    return comments


def _value(form: Any, widget: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind in _TICKED:
        return "☑" if pdfium.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind < 0:  # a tool that joins PDFs may keep the fields and drop the form
        return _string(pdfium.FPDFAnnot_GetStringValue, widget, b"V")
    for option in range(pdfium.FPDFAnnot_GetOptionCount(form, widget) if kind == pdfium.FPDF_FORMFIELD_COMBOBOX else 0):
        if pdfium.FPDFAnnot_IsOptionSelected(form, widget, option):
            return _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, option)
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    buffer = create_string_buffer(get(*arguments, None, 0))
    get(*arguments, cast(buffer, POINTER(c_ushort)), len(buffer))
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _rendered(page: Any, pixels: int) -> Array:
    with closing(page.render(scale=pixels / max(*page.get_size(), 1))) as bitmap:
        return np.array(bitmap.to_numpy()[:, :, :3])


def _is_only_stamped(page: Any, text: Any) -> bool:
    """Whether it has next to no text of its own, but for its margins."""
    left, bottom, right, top = page.get_bbox()
    x, y = (right - left) / 12, (top - bottom) / 8
    return len(text.get_text_bounded(left + x, bottom + y, right - x, top - y)) < _STAMP_LETTERS


def _is_paper(page: Any) -> bool:
    """Mostly one light shade, which a photo behind a title isn't."""
    shades = _rendered(page, 100).mean(axis=2)
    return bool(np.median(shades) > 150 and (abs(shades - np.median(shades)) < 40).mean() > 0.7)
