"""Making a document, or tables for SQL, of a workbook's sheets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from agent.core.errors import Unreadable
from agent.documents.document import Block, Heading, Paragraph, Place, Remark, Table
from agent.documents.tables.builder import Builder, LoadedTable, TableNote, table_name
from agent.documents.tables.headers import Head, column_names
from agent.documents.workbook.cells import MOST_CELLS, MOST_CHARACTERS, Cell, Rows, Sheet, plain
from agent.documents.workbook.formats import is_percentage
from agent.documents.workbook.layout import NO_FIGURE, Region, doubtful_header, names_of, regions_of

_AMOUNT = re.compile(r"\W{0,2}\d[\d,.\s]*\S{0,2}")
_CODE = re.compile(r"0\d+|\d+(-\d+)+")
_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])|Err:\d+")
_LETTER = "[\u3005\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
_SPACED_OUT = re.compile(rf"{_LETTER}(\s+{_LETTER})+")
_BROKEN_LINE = re.compile(rf"(?<={_LETTER})\s*\n\s*(?={_LETTER})")
_SUM = re.compile(r"=\+?(?:SUM\(|SUBTOTAL\((?:10)?9[,;])([A-Z\d:,;+]+)\)|=SUBTOTAL\(109,\w*\[[^]]+]\)")
_ADDITION = re.compile(r"=\+?([A-Z]+\d+(?:\+[A-Z]+\d+)+)")
_NAMED = 10


def blocks_of(sheets: Iterable[Sheet]) -> Iterator[Block | Remark]:
    for sheet in sheets:
        if sheet.is_hidden:
            yield Remark("workbook.hidden", sheet.title)
            continue
        if sheet.uncalculated_rows():
            yield Remark("workbook.uncalculated", sheet.title)
        if sheet.has_unread_drawings:
            yield Remark("workbook.drawings", sheet.title)
        if sheet.rows or sheet.text_boxes or sheet.comments:
            yield Heading(sheet.title, place=Place(sheet=sheet.title))
        for region in regions_of(sheet):
            if hidden := _hidden_in(region, sheet):
                yield Remark("workbook.hidden_cells", f"{sheet.title}: {hidden}")
            yield from _paragraphs(region.above, sheet)
            yield from _table_block(region, sheet)
            yield from _paragraphs(region.below, sheet)
        yield from _beside_the_cells(sheet)


def _hidden_in(region: Region, sheet: Sheet) -> str:
    """Its hidden columns by name, and its hidden rows by their first cells. They are read, as a SUM counts them."""
    places = [place for place in region.columns if place in sheet.hidden_columns]
    names = _names(region.header, region.columns, " / ") if places else []
    found = [f"column {names[region.columns.index(place)] or place}" for place in places]
    found += [f"row {n} ({_label(cells)})" for n, cells in region.body.items() if n in sheet.hidden_rows]
    return ", ".join(found[:_NAMED]) + (f", +{len(found) - _NAMED:,}" if found[_NAMED:] else "")


def _label(cells: dict[int, Cell]) -> str:
    return cells[min(cells)].shown[:40]


def _beside_the_cells(sheet: Sheet) -> Iterator[Paragraph]:
    """A comment comes after its row's first cell and its own, since it is found without them."""
    for text in sheet.text_boxes:
        yield Paragraph(text, Place(sheet=sheet.title))
    for (number, place), text in sorted(sheet.comments.items()):
        cells = sheet.rows.get(number, {})
        about = " | ".join(cells[p].shown[:40] for p in sorted({min(cells, default=0), place}) if p in cells)
        yield Paragraph(f"({about}) {text}" if about else text, Place(sheet=sheet.title, row=number), "comment")


def _paragraphs(rows: Rows, sheet: Sheet) -> Iterator[Paragraph]:
    for number, cells in rows.items():
        text = " | ".join(_closed_up(cells[place].marked) for place in sorted(cells))
        yield Paragraph(text, Place(sheet=sheet.title, row=number))


def _table_block(region: Region, sheet: Sheet) -> Iterator[Block]:
    if len(region.columns) == 1:
        yield from _paragraphs(region.header | region.body, sheet)
        return
    body = _labelled_rows(region, sheet)[0]
    rows = [[cells[place].marked if place in cells else "" for place in region.columns] for cells in body.values()]
    header = [_names(region.header, region.columns, " / ")] if region.header else []
    numbers = [*list(region.header)[:1], *body]
    yield Table(header + rows, Place(sheet=sheet.title, row=numbers[0]), len(header), numbers)


def _names(header: Rows, columns: list[int], joint: str) -> list[str]:
    return [joint.join(_closed_up(_BROKEN_LINE.sub("", n)) for n in names) for names in names_of(header, columns)]


def _closed_up(text: str) -> str:
    return "".join(text.split()) if _SPACED_OUT.fullmatch(text) else text


def _labelled_rows(region: Region, sheet: Sheet) -> tuple[Rows, set[int]]:
    """A label that is merged over several rows belongs to each. An amount would then count twice: where are those?"""
    if len(region.body) * len(region.columns) > 4 * MOST_CELLS:
        raise Unreadable(f"over {4 * MOST_CELLS:,} cells, with the empty ones, in a table of the sheet {sheet.title}")
    spaced = [place for place in region.columns if _is_spaced_out(region.body, place)]
    rows, amounts, labels = {}, set(), dict[int, tuple[Cell, int]]()
    for number, cells in region.body.items():
        if spaced:
            cells = cells | {p: Cell(_closed_up(cells[p].plain)) for p in spaced if _is_text(cells.get(p))}
        labels = {place: label for place, label in labels.items() if label[1] >= number}
        for place, cell in cells.items() if sheet.merged else ():
            if (last := sheet.merged.get((number, place), (0, 0))[0]) > number:
                if place > region.columns[0] and _AMOUNT.fullmatch(cell.plain):  # the leftmost is a year or an id
                    amounts.add(place)
                else:
                    labels[place] = cell, last
        rows[number] = cells | {place: cell for place, (cell, _) in labels.items()} if labels else cells
    return rows, amounts


def _is_text(cell: Cell | None) -> bool:
    return cell is not None and isinstance(cell.value, str)


def _is_spaced_out(rows: Rows, place: int) -> bool:
    """As 北 海 道 is, to fill its cell. 林 茂 alone may be a name."""
    texts = (cells[place].plain for cells in rows.values() if _is_text(cells.get(place)))
    return any(_SPACED_OUT.fullmatch(text) and len(text.split()) > 2 for text in texts)


def tables_of(book: str, sheets: Iterable[Sheet], builder: Builder) -> Iterator[LoadedTable]:
    sheets = list(sheets)
    if sum(sheet.characters for sheet in sheets) > MOST_CHARACTERS:
        raise Unreadable(f"over {MOST_CHARACTERS:,} characters")
    found = [(sheet, list(regions_of(sheet))) for sheet in sheets if sheet.rows and not sheet.is_hidden]
    hidden = ", ".join(sheet.title for sheet in sheets if sheet.is_hidden)
    remarks = [TableNote("workbook.hidden_tables", text=hidden)] if hidden else []
    # A sheet of notes doesn't take the file's name away from its one table.
    main = [sheet for sheet, regions in found if any(region.columns[1:] for region in regions)]
    main, taken = main or [sheet for sheet, _ in found], list[str]()
    for sheet, regions in found:
        name = table_name(book if len(main) == 1 and main[0] is sheet else f"{book}_{sheet.title}")
        taken = column_names([*taken, *[name] * len(regions)])
        names = taken[-len(regions) :]
        if names[1:]:
            remarks.append(TableNote("workbook.several", sheet.title, ", ".join(names)))
        if beside := _line(_beside_the_cells(sheet)):
            remarks.append(TableNote("workbook.beside", text=beside))
        for name, region in zip(names, regions, strict=True):
            yield _table(name, region, sheet, builder).with_remarks(remarks)
            remarks = []


def _table(name: str, region: Region, sheet: Sheet, builder: Builder) -> LoadedTable:
    head, (body, amounts) = _head(region, sheet), _labelled_rows(region, sheet)
    totals = {number for number, cells in body.items() if _sums_its_column(cells)}
    for number in totals:  # one that was never calculated would make its column text
        body[number] = {place: cell for place, cell in body[number].items() if cell.value is not None}
    columns, said = [], dict[tuple[str, str], list[str]]()
    for place, title in zip(region.columns, column_names(head.names), strict=True):
        texts, remarks = _column([cells.get(place) for cells in body.values()])
        columns.append(texts)
        for remark in remarks + ([("compute.merged_amounts", "")] if place in amounts else []):
            said.setdefault(remark, []).append(title)
    rows = {
        n: row for n, row in zip(body, zip(*columns, strict=True), strict=True) if any(row) and list(row) != head.names
    }
    table = builder.from_rows(name, head, rows.values(), [index for index, n in enumerate(rows) if n in totals])
    notes = [TableNote(kind, ", ".join(titles), text) for (kind, text), titles in said.items()]
    return table.with_remarks(notes + _notes_on(region, sheet))


def _notes_on(region: Region, sheet: Sheet) -> list[TableNote]:
    struck = [_label(cells) for cells in region.body.values() if any(cell.is_struck for cell in cells.values())]
    texts = {
        "workbook.below": _line(_paragraphs(region.below, sheet)),
        "workbook.hidden_kept": _hidden_in(region, sheet),
        "workbook.struck": ", ".join(struck),
        "workbook.may_be_several": " | ".join(cell.shown for cell in doubtful_header(region).values()),
    }
    return [TableNote(kind, text=text) for kind, text in texts.items() if text]


def _line(paragraphs: Iterable[Paragraph]) -> str:
    text = " / ".join(" ".join(paragraph.text.split()) for paragraph in paragraphs)
    return text if len(text) <= 500 else f"{text[:500]}…"


def _head(region: Region, sheet: Sheet) -> Head:
    """The lowest row holds units, if the names are whole without it."""
    head = Head(_names(region.header, region.columns, "_"), 0, _line(_paragraphs(region.above, sheet)), {})
    *upper, lowest = list(region.header.items()) or [(0, {})]
    names = _names(dict(upper), region.columns, "_")
    if not upper or region.columns[0] in lowest[1] or not all(names[1:]) or len(set(names)) < len(names):
        return head
    units = zip(column_names(names), _names(dict([lowest]), region.columns, ""), strict=True)
    return replace(head, names=names, units={name: unit for name, unit in units if unit.strip("-")})


def _column(cells: list[Cell | None]) -> tuple[list[str], list[tuple[str, str]]]:
    """Its texts, which keep each value in full, and the remarks on them."""
    numbers = [cell for cell in cells if cell and type(cell.value) in (int, float)]
    percentages = sum(is_percentage(cell.code) for cell in numbers)
    words = {cell.plain for cell in cells if cell and _is_text(cell)}
    are_marks = numbers and all(map(NO_FIGURE.fullmatch, words))
    missing = words if are_marks else set(filter(_ERROR.fullmatch, words))

    def text(cell: Cell) -> str:
        if type(cell.value) not in (int, float):
            return "" if cell.plain in missing else cell.plain
        if percentages == len(numbers):
            return f"{Decimal(plain(cell.value)).scaleb(2):f}%"
        may_be_code = cell.written or ("00" in cell.code and "." not in cell.code)
        return cell.shown if may_be_code and _CODE.fullmatch(cell.shown) else cell.plain

    remarks = [("workbook.missing", " ".join(sorted(missing)[:10]))] if missing else []
    if 0 < percentages < len(numbers):
        remarks.append(("workbook.fractions", ""))
    if numbers and all(36_526 <= cell.value < 51_136 and cell.shown == cell.plain for cell in numbers):
        remarks.append(("workbook.serials", ""))  # the days of 2000 to 2039, if they have lost their format
    if any(cell and cell.value is None for cell in cells):
        remarks.append(("workbook.formulas", ""))
    return [text(cell) if cell else "" for cell in cells], remarks


def _sums_its_column(cells: dict[int, Cell]) -> bool:
    """A running balance takes in another column, and a sum at the side of a record is among typed figures."""
    formulas = {place: cell.formula for place, cell in cells.items() if cell.formula}
    if not formulas or sum(type(c.value) in (int, float) and not c.formula for c in cells.values()) > len(formulas):
        return False
    from openpyxl.utils import get_column_letter

    for place, formula in formulas.items():
        written = re.sub(r"[$ ]", "", formula.upper())
        if found := _SUM.fullmatch(written) or _ADDITION.fullmatch(written):
            named = re.findall(r"([A-Z]+)(\d+)", found[1] or "")
            if not found[1] or (named[1:] and {letters for letters, _ in named} == {get_column_letter(place)}):
                return True
    return False
