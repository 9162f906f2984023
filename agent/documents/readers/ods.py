"""OpenDocument workbooks. Each cell has its value and the text that is shown; no library gives both."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from agent.core.errors import Unreadable
from agent.documents.document import Block, Remark
from agent.documents.readers.marks import Span, marked_in_a_cell
from agent.documents.readers.package import opened_zip, require_files_extra
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.workbook.cells import LAST_COLUMN, Cell, Sheet
from agent.documents.workbook.sheets import blocks_of, tables_of

_DRAW, _OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("drawing", "office", "style", "table", "text")
)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_CHEAP_CELLS, _CELLS_TO_A_BYTE = 200_000, 10  # a cell can be told to repeat itself over the whole sheet
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n", f"{_TEXT}ruby-text": ""}
_HIDDEN = ("collapse", "filter")
_PLAIN = Span("")
_Looks = dict[str | None, Span]  # by the name of a style


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    return blocks_of(sheets(data))


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    return tables_of(path.stem, sheets(path.read_bytes()), builder)


def sheets(data: bytes) -> Iterator[Sheet]:
    hidden_styles, looks, sheet, number, column = set(), _Looks(), Sheet("", False), 1, 1
    room = max(_CHEAP_CELLS, _CELLS_TO_A_BYTE * len(data))
    with opened_zip(data).open("content.xml") as xml:
        for event, element in iterparse(xml, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    is_hidden = element.get(f"{_TABLE}style-name") in hidden_styles
                    sheet, number, column = Sheet(element.get(f"{_TABLE}name", ""), is_hidden), 1, 1
            elif element.tag == f"{_TABLE}table-column":
                first, column = column, min(column + _count(element, "columns-repeated"), LAST_COLUMN + 1)
                if element.get(f"{_TABLE}visibility") in _HIDDEN:
                    sheet.hidden_columns.update(range(first, column))
            elif element.tag in (f"{_DRAW}image", f"{_DRAW}object"):
                sheet.has_unread_drawings = True
            elif element.tag in (f"{_DRAW}text-box", f"{_DRAW}custom-shape", f"{_DRAW}rect"):
                sheet.text_boxes += filter(None, [_text(element, looks, _PLAIN).strip()])
            elif element.tag == f"{_TABLE}table-row":
                _add_row(sheet, number, element, looks, room)
                number += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                room -= sheet.count
                yield sheet
            elif element.tag == f"{_STYLE}style":
                looks[element.get(f"{_STYLE}name")] = _look(element)
                if any(each.get(f"{_TABLE}display") == "false" for each in element):
                    hidden_styles.add(element.get(f"{_STYLE}name"))


def _look(style: Element) -> Span:
    font = {key.removeprefix(_STYLE): value for each in style for key, value in each.items()}
    position = font.get("text-position", "0")  # such as "super 58%" or "-33% 58%"
    height = 0 if position.startswith("0") else -1 if position.startswith(("sub", "-")) else 1
    return Span("", height, any(font.get(f"text-line-through-{key}", "none") != "none" for key in ("style", "type")))


def _count(element: Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _add_row(sheet: Sheet, number: int, row: Element, looks: _Looks, room: int) -> None:
    column, down = 1, _count(row, "rows-repeated")
    for element in row:
        across = _count(element, "columns-repeated")
        cell = _cell(element, looks)
        if (comment := element.find(f"{_OFFICE}annotation")) is not None:
            sheet.comments[number, column] = _text(comment, {}, _PLAIN)
        if element.tag == f"{_TABLE}table-cell" and cell.plain:  # and not one that a merged cell covers
            if (count := sheet.count + down * across) > room:
                raise Unreadable(f"too large once unpacked: {count:,} cells or more, most of them repeats")
            sheet.add(number, column, cell, down, across)
            height, width = _count(element, "rows-spanned"), _count(element, "columns-spanned")
            if height * width > 1:
                sheet.merged[number, column] = number + height - 1, column + width - 1
        column += across
    if number in sheet.rows and row.get(f"{_TABLE}visibility") in _HIDDEN:
        sheet.hidden_rows.update(range(number, number + down))


def _cell(element: Element, looks: _Looks) -> Cell:
    kind, paragraphs = element.get(f"{_OFFICE}value-type"), element.findall(f"{_TEXT}p")
    look, has_runs = looks.get(element.get(f"{_TABLE}style-name"), _PLAIN), any(map(len, paragraphs))
    text = _text(element, looks, look if has_runs else _PLAIN)
    formula = re.sub(r"^\w+:|\[\.|(?<=:)\.|]", "", element.get(f"{_TABLE}formula", ""))  # of:=SUM([.B2:.B4])
    value: Any = text if paragraphs else element.get(f"{_OFFICE}string-value")
    if kind in ("float", "percentage", "currency") and not re.match(r"#[A-Z]|Err:", text):
        value = float(element.attrib[f"{_OFFICE}value"])
        value = int(value) if value.is_integer() else value
    elif kind == "date":
        value = datetime.fromisoformat(element.attrib[f"{_OFFICE}date-value"])
    elif kind == "boolean":
        value = element.get(f"{_OFFICE}boolean-value") == "true"
    elif kind == "time" and (found := _DURATION.fullmatch(element.get(f"{_OFFICE}time-value", ""))):
        days, hours, minutes, seconds = (float(found[1] + (part or "0")) for part in found.groups()[1:])
        value = timedelta(days, seconds, minutes=minutes, hours=hours)
    written = " ".join(text.split()) if kind != "string" else ""
    return Cell(value, "0.00%" if kind == "percentage" else "", formula, written, look.is_struck and not has_runs)


def _text(holder: Element, looks: _Looks, look: Span) -> str:
    return "\n".join(marked_in_a_cell(_spans(line, looks, look)) for line in holder.findall(f"{_TEXT}p"))


def _spans(element: Element, looks: _Looks, look: Span) -> Iterator[Span]:
    if element.tag in _SPACES:
        yield look._replace(text=_SPACES[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), 100))
        return
    look = looks.get(element.get(f"{_TEXT}style-name"), look)
    yield look._replace(text=element.text or "")
    for child in element:
        yield from _spans(child, looks, look)
        yield look._replace(text=child.tail or "")
