"""Excel's older workbooks."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from agent.core.errors import Unreadable
from agent.documents.document import Block, Remark
from agent.documents.readers import xlsx
from agent.documents.readers.marks import Span, marked_in_a_cell
from agent.documents.readers.package import require_files_extra
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.workbook.cells import Cell, Sheet
from agent.documents.workbook.formats import built_in_formats, value_of
from agent.documents.workbook.sheets import blocks_of, tables_of

_FORMULA, _END, _TEXT_BOX = 0x06, 0x0A, 0x1B6  # kinds of record
_HEIGHTS = {1: 1, 2: -1}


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
        sheet = _without_cells(source)
        sheet.has_unread_drawings = sum(kind == _TEXT_BOX for kind, _ in _records(book, index)) > len(sheet.comments)
        for row in range(source.nrows):
            for column, (kind, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
                if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    continue
                style = book.xf_list[source.cell_xf_index(row, column)]
                code, is_struck = codes.get(style.format_key, ""), book.font_list[style.font_index].struck_out
                formula = formulas.get((row, column), "")
                if kind == xlrd.XL_CELL_ERROR:
                    value = xlrd.error_text_from_code[value]
                elif kind == xlrd.XL_CELL_BOOLEAN:
                    value = bool(value)
                elif kind != xlrd.XL_CELL_TEXT:
                    value = value_of(int(value) if value.is_integer() else value, code, bool(book.datemode))
                elif not value and '"' not in formula:  # a program that calculates nothing stores an empty text
                    value = None
                elif runs := source.rich_text_runlist_map.get((row, column)):
                    value, is_struck = _with_marks(value, [(0, style.font_index), *runs], book.font_list), False
                sheet.add(row + 1, column + 1, Cell(value, code, formula, is_struck=bool(is_struck)))
        book.unload_sheet(index)
        yield sheet


def _without_cells(source: Any) -> Sheet:
    return Sheet(
        source.name,
        bool(source.visibility),
        merged={(top + 1, left + 1): (bottom, right) for top, bottom, left, right in source.merged_cells},
        hidden_rows={row + 1 for row, about in source.rowinfo_map.items() if about.hidden},
        hidden_columns={column + 1 for column, about in source.colinfo_map.items() if about.hidden},
        comments={(row + 1, column + 1): note.text for (row, column), note in source.cell_note_map.items()},
    )


def _with_marks(text: str, runs: list[tuple[int, int]], fonts: list[Any]) -> str:
    """`runs` has where each starts, and its font."""
    pieces = [(text[start:end], fonts[font]) for (start, font), (end, _) in pairwise([*runs, (len(text), 0)])]
    return marked_in_a_cell(Span(t, _HEIGHTS.get(font.escapement, 0), bool(font.struck_out)) for t, font in pieces)


def _records(book: Any, index: int) -> Iterator[tuple[int, bytes]]:
    position, kind = book._sh_abs_posn[index], 0
    while kind != _END and book.biff_version >= 50:
        kind, length = struct.unpack_from("<HH", book.mem, position)
        position += 4 + length
        yield kind, book.mem[position - length : position]


def _formulas(book: Any, index: int) -> Iterator[tuple[tuple[int, int], str]]:
    """xlrd can spell a formula, but keeps only a cell's result."""
    from xlrd.formula import FMLA_TYPE_CELL, decompile_formula

    for kind, record in _records(book, index):
        if kind == _FORMULA:
            row, column, size = struct.unpack_from("<HH16xH", record)
            with suppress(Exception):  # it knows only some functions, and the result is there without it
                text = decompile_formula(book, record[22:], size, FMLA_TYPE_CELL, row, column)
                if text and not text.startswith("SHARED"):
                    yield (row, column), f"={text}"
