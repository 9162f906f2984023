"""Excel workbooks."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring, iterparse

from agent.core.errors import Unreadable
from agent.documents.document import Block, Remark
from agent.documents.readers.package import opened_zip, require_files_extra
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.workbook.cells import Cell, Sheet
from agent.documents.workbook.formats import built_in_formats, value_of
from agent.documents.workbook.sheets import blocks_of, tables_of

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    return blocks_of(sheets(data))


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    return tables_of(path.stem, sheets(path.read_bytes()), builder)


def sheets(data: bytes) -> Iterator[Sheet]:
    """By openpyxl's parts. As a whole it pads each row, and gives a cell's formula or its value but not both."""
    from openpyxl.reader.excel import ExcelReader

    package = opened_zip(data)
    book: Any = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
    book.read_manifest()
    book.read_strings()
    book.read_workbook()
    settings = fromstring(package.read(book.parser.workbook_part_name))
    if not settings.tag.startswith(_MAIN):
        raise Unreadable("in the Strict Open XML format; save it as an ordinary .xlsx")
    asks_to_calculate = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings.iter(f"{_MAIN}calcPr"))
    codes = _format_codes(package.read("xl/styles.xml")) if "xl/styles.xml" in book.valid_files else {}
    for entry, link in book.parser.find_sheets():
        if link.Type.endswith("/worksheet"):
            sheet = Sheet(entry.name, entry.state != "visible")
            with package.open(link.target) as xml:
                _fill(sheet, xml, book, codes)
            if asks_to_calculate:
                sheet.forget_zeros()
            yield sheet


def _format_codes(xml: bytes) -> dict[int, str]:
    """By style. openpyxl knows no East Asian dates, and refuses a workbook for an odd font or fill."""
    styles = fromstring(xml)
    codes = built_in_formats({int(charset.get("val", 0)) for charset in styles.iterfind(".//{*}charset")})
    codes |= {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    return {n: codes.get(int(each.get("numFmtId", 0)), "") for n, each in enumerate(styles.iterfind("{*}cellXfs/*"))}


def _fill(sheet: Sheet, xml: Any, book: Any, codes: dict[int, str]) -> None:
    from openpyxl.utils import range_boundaries
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import WorkSheetParser

    parser: Any = WorkSheetParser(xml, book.shared_strings, data_only=True)
    counts_from_1904 = book.wb.epoch.year == 1904
    for _, element in iterparse(xml):
        if element.tag == f"{_MAIN}row":
            number, cells = parser.parse_row(element)
            for source, cell in zip(element, cells, strict=True):
                value, code, formula = cell["value"], codes.get(cell["style_id"], ""), source.findtext(f"{_MAIN}f")
                if isinstance(value, str):
                    value = unescape(value)
                elif type(value) in (int, float):
                    value = value_of(value, code, counts_from_1904)
                elif value is None and source.get("t") == "str" and source.find(f"{_MAIN}v") is not None:
                    continue  # a formula that gave an empty text
                sheet.add(number, cell["column"], Cell(value, code, "" if formula is None else f"={formula}"))
            element.clear()
        elif element.tag == f"{_MAIN}mergeCell":
            left, top, right, bottom = (edge or 0 for edge in range_boundaries(element.attrib["ref"]))
            sheet.merged[top, left] = bottom, right
