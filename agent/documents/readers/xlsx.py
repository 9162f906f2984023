"""Excel workbooks."""

import io
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from agent.core.errors import Unreadable
from agent.documents.document import Block, Remark
from agent.documents.readers.marks import HEIGHTS, Span, marked_in_a_cell
from agent.documents.readers.package import opened_zip, require_files_extra
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.workbook.cells import LAST_COLUMN, MOST_CELLS, Cell, Sheet
from agent.documents.workbook.formats import built_in_formats, value_of
from agent.documents.workbook.sheets import blocks_of, tables_of

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ON = ("1", "true")
_LEAST_CELL_BYTES = len("<c><v>1</v></c>")
_Text = str | Element  # an element, if it has runs with looks of their own


class _Style(NamedTuple):
    code: str = ""
    is_struck: bool = False


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    return blocks_of(sheets(data))


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    return tables_of(path.stem, sheets(path.read_bytes()), builder)


def sheets(data: bytes) -> Iterator[Sheet]:
    """By openpyxl's parts. As a whole it pads each row, and gives a cell's formula or its value but not both."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS

    package = opened_zip(data)
    book: Any = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
    book.read_manifest()
    book.read_workbook()
    settings = fromstring(package.read(book.parser.workbook_part_name))
    if not settings.tag.startswith(_MAIN):
        raise Unreadable("in the Strict Open XML format; save it as an ordinary .xlsx")
    asks_to_calculate = any(each.get("fullCalcOnLoad") in _ON for each in settings.iter(f"{_MAIN}calcPr"))
    styles = _styles(package.read("xl/styles.xml")) if "xl/styles.xml" in book.valid_files else {}
    shared = book.package.find(SHARED_STRINGS)
    texts = list(_shared_texts(package, shared.PartName[1:])) if shared else []
    for entry, link in book.parser.find_sheets():
        if link.Type.endswith("/worksheet"):
            sheet = Sheet(entry.name, entry.state != "visible")
            _check_size(sheet, package, link.target)
            with package.open(link.target) as xml:
                _fill(sheet, xml, texts, styles, counts_from_1904=book.wb.epoch.year == 1904)
            _add_comments_and_drawings(sheet, package, link.target)
            if asks_to_calculate:
                sheet.forget_zeros()
            yield sheet


def _check_size(sheet: Sheet, package: ZipFile, name: str) -> None:
    """Counting the values takes a hundredth of the time that parsing them would."""
    if package.getinfo(name).file_size > MOST_CELLS * _LEAST_CELL_BYTES:
        with package.open(name) as xml:
            chunks = iter(lambda: xml.read(2**20), b"")
            if sum(chunk.count(b"</v>") + chunk.count(b"</is>") for chunk in chunks) > MOST_CELLS:
                raise sheet.too_large()


def _styles(xml: bytes) -> dict[int, _Style]:
    """openpyxl knows no East Asian dates, and refuses a workbook for an odd font or fill."""
    styles = fromstring(xml)
    codes = built_in_formats({int(charset.get("val", 0)) for charset in styles.iterfind(".//{*}charset")})
    codes |= {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    struck = {n for n, font in enumerate(styles.iterfind("{*}fonts/*")) if _is_struck(font)}
    return {
        n: _Style(codes.get(int(each.get("numFmtId", 0)), ""), int(each.get("fontId", 0)) in struck)
        for n, each in enumerate(styles.iterfind("{*}cellXfs/*"))
    }


def _is_struck(font: Element) -> bool:
    return any(each.get("val", "1") in _ON for each in font.iterfind("{*}strike"))


def _shared_texts(package: ZipFile, name: str) -> Iterator[_Text]:
    with package.open(name) as xml:
        for _, element in iterparse(xml):
            if element.tag == f"{_MAIN}si":
                if isinstance(text := _text(element), str):
                    element.clear()
                yield text


def _text(element: Element) -> _Text:
    return element.findtext(f"{_MAIN}t", "") if element.find(f"{_MAIN}r") is None else element


def _spans(text: Element, style: _Style) -> Iterator[Span]:
    """Without furigana. A run with no font of its own has the cell's."""
    for run in (text, *text.iterfind(f"{_MAIN}r")):
        font, height = run.find(f"{_MAIN}rPr"), run.find(f"{_MAIN}rPr/{_MAIN}vertAlign")
        yield Span(
            run.findtext(f"{_MAIN}t", ""),
            0 if height is None else HEIGHTS.get(height.get("val", ""), 0),
            style.is_struck if font is None else _is_struck(font),
        )


def _fill(sheet: Sheet, xml: Any, texts: list[Any], styles: dict[int, _Style], counts_from_1904: bool) -> None:
    from openpyxl.utils import range_boundaries
    from openpyxl.worksheet._reader import WorkSheetParser

    parser: Any = WorkSheetParser(xml, texts, data_only=True)
    for _, element in iterparse(xml):
        if element.tag == f"{_MAIN}row":
            number, cells = parser.parse_row(element)
            for source, cell in zip(element, cells, strict=True):
                style = styles.get(cell["style_id"], _Style())
                sheet.add(number, cell["column"], _cell(source, cell["value"], style, counts_from_1904))
            if element.get("hidden") in _ON:
                sheet.hidden_rows.add(number)
            element.clear()
        elif element.tag == f"{_MAIN}col" and element.get("hidden") in _ON:
            first, last = int(element.get("min", 1)), int(element.get("max", 0))
            sheet.hidden_columns.update(range(max(first, 1), min(last, LAST_COLUMN) + 1))
        elif element.tag == f"{_MAIN}mergeCell":
            left, top, right, bottom = (edge or 0 for edge in range_boundaries(element.attrib["ref"]))
            sheet.merged[top, left] = bottom, right


def _cell(source: Element, value: Any, style: _Style, counts_from_1904: bool) -> Cell:
    formula, is_struck = source.findtext(f"{_MAIN}f"), style.is_struck
    if (inline := source.find(f"{_MAIN}is")) is not None:
        value = _text(inline)
    if isinstance(value, Element):
        value, is_struck = marked_in_a_cell(_spans(value, style)), False
    if isinstance(value, str):
        value = _unescaped(value)
    elif type(value) in (int, float):
        value = value_of(value, style.code, counts_from_1904)
    elif value is None and source.get("t") == "str" and source.find(f"{_MAIN}v") is not None:
        value = ""  # a formula that gave an empty text
    return Cell(value, style.code, "" if formula is None else f"={formula}", is_struck=is_struck)


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    from openpyxl.utils.escape import unescape

    return unescape(text)


def _add_comments_and_drawings(sheet: Sheet, package: ZipFile, name: str) -> None:
    from openpyxl.utils import coordinate_to_tuple

    for part in _related(package, name, "comments"):
        for comment in part.iterfind(".//{*}comment"):
            pieces = [*comment.iterfind("{*}text/{*}t"), *comment.iterfind("{*}text/{*}r/{*}t")]
            place = coordinate_to_tuple(comment.attrib["ref"].partition(":")[0])
            sheet.comments[place] = _unescaped("".join(piece.text or "" for piece in pieces)).strip()
    threads = defaultdict(list)  # each is also stored above, behind a notice for older programs
    for part in _related(package, name, "threadedComment"):
        for comment in part.iterfind("{*}threadedComment[@ref]"):
            threads[coordinate_to_tuple(comment.attrib["ref"])].append(comment.findtext("{*}text", ""))
    sheet.comments |= {place: "\n".join(thread) for place, thread in threads.items()}
    for part in _related(package, name, "drawing"):
        for box in part.iterfind(".//{*}txBody"):
            lines = ("".join(each.text or "" for each in line.iterfind(".//{*}t")) for line in box.iterfind("{*}p"))
            if text := "\n".join(lines).strip():
                sheet.text_boxes.append(text)
        sheet.has_unread_drawings |= any(part.find(f".//{{*}}{tag}") is not None for tag in ("pic", "graphicFrame"))


def _related(package: ZipFile, name: str, kind: str) -> Iterator[Element]:
    from openpyxl.packaging.relationship import get_dependents

    folder, file = posixpath.split(name)
    if (links := posixpath.join(folder, "_rels", f"{file}.rels")) in package.NameToInfo:
        for link in get_dependents(package, links):
            if link.Type.endswith(f"/{kind}") and link.target in package.NameToInfo:
                yield fromstring(package.read(link.target))
