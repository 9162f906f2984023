"""Excel's older workbooks."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.core.errors import Unreadable
from agent.documents.document import Block, Remark
from agent.documents.readers import xlsx
from agent.documents.readers.package import require_files_extra
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.workbook.cells import Cell, Sheet
from agent.documents.workbook.formats import built_in_formats, value_of
from agent.documents.workbook.sheets import blocks_of, tables_of

_FORMULA, _END = 0x06, 0x0A  # kinds of record


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    return blocks_of(sheets(data))


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    return tables_of(path.stem, sheets(path.read_bytes()), builder)


def sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd

    if data.startswith(b"PK"):
        yield from xlsx.sheets(data)
        return
    if b"\0" not in data[:512]:
        raise Unreadable("a web page or text that is only named .xls; rename it to .html or .csv")
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": io.StringIO()}
    book = xlrd.open_workbook(file_contents=data, **options)
    codes = built_in_formats({font.character_set for font in book.font_list})
    for key, each in book.format_map.items():
        if each.format_str != xlrd.formatting.std_format_strings.get(key):  # xlrd fills in American ones
            codes[key] = each.format_str or codes.get(key, "")
    for index in range(book.nsheets):
        source, formulas = book.sheet_by_index(index), dict(_formulas(book, index))
        sheet = Sheet(source.name, bool(source.visibility))
        sheet.merged = {(top + 1, left + 1): (bottom, right) for top, bottom, left, right in source.merged_cells}
        for row in range(source.nrows):
            for column, (kind, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
                if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    continue
                code = codes.get(book.xf_list[source.cell_xf_index(row, column)].format_key, "")
                formula = formulas.get((row, column), "")
                if kind == xlrd.XL_CELL_ERROR:
                    value = xlrd.error_text_from_code[value]
                elif kind == xlrd.XL_CELL_BOOLEAN:
                    value = bool(value)
                elif kind != xlrd.XL_CELL_TEXT:
                    value = value_of(int(value) if value.is_integer() else value, code, bool(book.datemode))
                elif not value and '"' not in formula:  # a program that calculates nothing stores an empty text
                    value = None
                sheet.add(row + 1, column + 1, Cell(value, code, formula))
        book.unload_sheet(index)
        yield sheet


def _formulas(book: Any, index: int) -> Iterator[tuple[tuple[int, int], str]]:
    """xlrd can spell a formula, but keeps only a cell's result."""
    from xlrd.formula import FMLA_TYPE_CELL, decompile_formula

    position, kind = book._sh_abs_posn[index], 0
    while kind != _END and book.biff_version >= 50:
        kind, length = struct.unpack_from("<HH", book.mem, position)
        if kind == _FORMULA:
            row, column, size = struct.unpack_from("<HH16xH", book.mem, position + 4)
            tokens = book.mem[position + 26 : position + 4 + length]
            with suppress(Exception):  # it knows only some functions, and the result is there without it
                text = decompile_formula(book, tokens, size, FMLA_TYPE_CELL, row, column)
                if text and not text.startswith("SHARED"):
                    yield (row, column), f"={text}"
        position += 4 + length
