"""Reading a file of questions, as people really save one."""

import codecs
import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from agent.config.paths import read_bytes
from agent.config.syntax import parse_json
from agent.core.errors import UsageError, require_extra
from agent.documents.readers import ods, xls, xlsx
from agent.documents.workbook.cells import Sheet, plain
from agent.text.ranking import fold
from agent.text.strings import QUESTION_CHARACTERS, one_line

LARGEST_FILE_BYTES = 256 * 2**20
# The first group wins when a file has names from both.
QUESTION_NAMES = [["question", "質問"], ["questions", "質問文", "質問内容", "問題", "query", "prompt", "input"]]
_HEADER_WITHIN = 30
_NO_SEPARATOR = "\x1f"
_WORKBOOKS = {".xlsx": xlsx.sheets, ".xlsm": xlsx.sheets, ".xls": xls.sheets, ".ods": ods.sheets}

Row = dict[str, Any]
Cells = Iterator[tuple[int, list[Any]]]  # each row with its line number


class JsonRow(Row):
    def __init__(self, fields: Row, line: str) -> None:
        super().__init__(fields)
        self.line = line


@dataclass(frozen=True)
class _Header:
    line: int
    cells: list[Any]
    source: str  # the separator, or the sheet


class QuestionFile:
    """All of it is checked at once, so that a fault near the end costs no model calls.

    Its bytes are kept, so saving the file meanwhile changes nothing. A text's rows, which are far larger, aren't.
    """

    def __init__(
        self, path: Path, column: str | None = None, encoding: str = "utf-8", sheet: str | None = None
    ) -> None:
        self._content = read_bytes(path, LARGEST_FILE_BYTES)
        if not self._content.strip():
            raise UsageError(f"{path} holds no questions.")
        self.full_path, self.folder = path.resolve(), path.absolute().parent
        self.path, self._encoding, self._sheet = path, _codec(encoding), sheet
        self._names = [[fold(column).strip()]] if column else QUESTION_NAMES
        self._kind = path.suffix.lower()
        self._header: _Header | None = None
        self._spellings: dict[str, str] = {}
        self.titles: dict[str, Any] = {}  # each column's header, as it was written
        if self._kind in (".csv", ".tsv", ".tab", *_WORKBOOKS):
            self._header = self._find_header()
        elif self._kind == ".txt" and "\t" in next(self._lines(), ""):  # Excel's "Unicode text"
            self._header = self._header_in("\t")
        elif self._kind not in (".jsonl", ".ndjson", ".txt", ""):
            raise UsageError(f"{path}: questions are read from .csv, .tsv, .xlsx, .xls, .ods, .jsonl or .txt files.")
        self.count, seen = 0, dict[str, None]()
        for row in self:
            self.count += 1
            seen |= dict.fromkeys(row)
        self.columns = list(seen)
        if not self.count:
            raise UsageError(f"{path} holds no questions.")
        self.column = self.find_column(self._names) or self._no_column(self.columns)

    @property
    def separator(self) -> str:
        return ";" if self._header and self._header.source == ";" else ","

    def __iter__(self) -> Iterator[Row]:
        if self._header:
            return self._table_rows(self._header)
        return self._json_rows() if self._kind.startswith((".json", ".ndjson")) else self._plain_rows()

    def find_column(self, names: Sequence[Sequence[str]]) -> str | None:
        for group in names:
            found = [column for column in self.columns if fold(column) in group]
            if len(found) > 1 or (found and f"{found[0]} (2)" in self.columns):
                twice = " and ".join(found) if found[1:] else f"two called {found[0]}"
                raise UsageError(f"{self.path}: which column is meant? It has {twice}. Rename one.")
            if found:
                return found[0]
        return None

    def _no_column(self, columns: Sequence[Any]) -> NoReturn:
        raise UsageError(
            f"{self.path} has no column called {self._names[0][0]}. It starts with: "
            f"{one_line(', '.join(map(cell_text, columns)), 150)}. "
            "Name the column with --column, or save one question a line as .txt."
        )

    def _find_header(self) -> _Header:
        is_workbook = self._kind in _WORKBOOKS
        sources = self._sheets() if is_workbook else [_NO_SEPARATOR, *",;\t|"]
        found = [header for source in sources if (header := self._header_in(source))]
        if not found:
            self._no_column(next(self._cells(sources[0], strict=False), (0, []))[1])
        if is_workbook and len(found) > 1:
            sheets = ", ".join(header.source for header in found)
            raise UsageError(f"{self.path} has questions on several sheets ({sheets}). Choose one with --sheet.")
        if is_workbook and (rows := self._worksheets[found[0].source].uncalculated_rows()):
            raise UsageError(f"{self.path}, row {rows[0]}: a formula has no value. Open and save the file in Excel.")
        return max(found, key=lambda header: len(header.cells))

    def _header_in(self, source: str) -> _Header | None:
        """A title above the header may say "Questions" too, and a row below it may hold the word."""
        rows = list(islice(self._cells(source, strict=False), _HEADER_WITHIN))
        widths = [sum(bool(cell_text(cell)) for cell in cells) for _, cells in rows]
        named = [
            (rank, number)
            for number, (_, cells) in enumerate(rows)
            for rank, group in enumerate(self._names)
            if any(fold(cell_text(cell)) in group for cell in cells) and not _is_data(cells, number, widths)
        ]
        if not named:
            return None
        best_rank, best = min(named)
        wide = [n for rank, n in named if min(widths[n : n + 2]) > 1 and (rank == best_rank or n <= best + 1)]
        line, cells = rows[wide[0] if wide and widths[best] == 1 else best]
        return _Header(line, cells, source)

    def _table_rows(self, header: _Header) -> Iterator[Row]:
        names: list[str] = []
        for number, cell in enumerate(header.cells, 1):
            name = cell_text(cell) or f"column {number}"
            names.append(next(n for n in (name, *(f"{name} ({k})" for k in range(2, number + 2))) if n not in names))
        self.titles = dict(zip(names, header.cells, strict=True))
        for line, cells in self._cells(header.source, strict=True):
            if line <= header.line or cells == header.cells or cells == ["```"]:  # the last, if copied from a chat
                continue
            if any(map(cell_text, cells[len(names) :])):
                raise UsageError(
                    f"{self.path}, line {line}: it has more cells than the header. "
                    "Name every column, and put quotes around a cell that holds the separator."
                )
            padded = [*cells, *[""] * len(names)]
            yield {
                name: "" if value is None else value
                for name, title, value in zip(names, header.cells, padded, strict=False)
                if cell_text(title) or cell_text(value)
            }

    def _cells(self, source: str, strict: bool) -> Cells:
        is_workbook = self._kind in _WORKBOOKS
        rows = _values(self._worksheets[source]) if is_workbook else self._text_cells(source, strict)
        return ((line, cells) for line, cells in rows if any(map(cell_text, cells)))

    def _text_cells(self, separator: str, strict: bool) -> Cells:
        csv.field_size_limit(QUESTION_CHARACTERS)
        lines, again = tee(self._lines())
        reader = csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                # A space before a quote must be skipped. Any other belongs to its cell.
                written = list(islice(again, reader.line_num + 1 - line))
                with suppress(csv.Error):
                    spaced = next(csv.reader(written, delimiter=separator))
                    if list(map(str.strip, spaced)) == list(map(str.strip, cells)):
                        cells = spaced
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{self.path}, line {line}: {str(error).replace(_NO_SEPARATOR, ',')}. Check the quotes: "
                "a cell that starts with one must end with one, and one inside it is written twice."
            ) from None

    @cached_property
    def _worksheets(self) -> dict[str, Sheet]:
        require_extra("batch", "Reading a workbook")
        try:
            return {sheet.title: sheet for sheet in _WORKBOOKS[self._kind](self._content)}
        except Exception as error:
            raise UsageError(f"Can't read {self.path} as a workbook: {one_line(str(error), 150)}.") from None

    def _sheets(self) -> list[str]:
        names = [name for name, sheet in self._worksheets.items() if self._sheet or not sheet.is_hidden]
        if not (chosen := [name for name in names if fold(self._sheet or name) == fold(name)]):
            raise UsageError(f"{self.path} has no sheet {self._sheet!r}. It has: {', '.join(names)}.")
        return chosen

    def _json_rows(self) -> Iterator[Row]:
        for number, line in enumerate(self._lines(), 1):
            if not line.strip():
                continue
            if line.strip() == "[":
                raise UsageError(f"{self.path} is a JSON list. Write one object on each line, with no brackets around.")
            value = parse_json(line.strip(), f"{self.path}, line {number}", parse_float=Decimal)
            if not isinstance(value, dict | str):
                raise UsageError(f'{self.path}, line {number}: write an object, such as {{"question": "…"}}.')
            fields = {self._names[0][0]: value} if isinstance(value, str) else value
            row = {self._spellings.setdefault(fold(key).strip(), key.strip()): v for key, v in fields.items()}
            if len(row) < len(fields):
                raise UsageError(f"{self.path}, line {number}: two keys differ only in letter case. Rename one.")
            if row:
                yield JsonRow(row, line.strip()) if isinstance(value, dict) else row

    def _plain_rows(self) -> Iterator[Row]:
        lines = filter(None, map(str.strip, self._lines()))
        for number, line in enumerate(lines):
            if number or not any(fold(line) in group for group in self._names):
                yield {self._names[0][0]: line}

    def _lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(io.BytesIO(self._content), self._encoding, newline="") as file:
                for number, line in enumerate(file, 1):
                    if "\0" in line:
                        remedy = "Remove it, or for UTF-16 give --encoding utf-16."
                        raise UsageError(f"{self.path}, line {number} holds a NUL character. {remedy}")
                    yield line
        except UnicodeError:
            raise UsageError(
                f"{self.path} isn't {self._encoding.removesuffix('-sig')} text. Name its encoding: "
                "--encoding shift_jis for Japanese Excel's CSV, cp1252 for Western Excel's, utf-16 for its Unicode "
                "text, or utf-8."
            ) from None


def _values(sheet: Sheet) -> Cells:
    for number, cells in sorted(sheet.rows.items()):
        yield number, [cells[place].value if place in cells else None for place in range(1, max(cells) + 1)]


def _is_data(cells: list[Any], number: int, widths: list[int]) -> bool:
    """Under a row as wide as itself, one that starts with a number is no header."""
    return number > 0 and widths[number - 1] >= widths[number] > 1 and cell_text(cells[0]).isdigit()


def cell_text(value: Any) -> str:
    if isinstance(value, dict | list):
        quotes = uuid4().hex  # marks those that `json` would put around a number
        text = json.dumps(value, ensure_ascii=False, default=lambda number: f"{quotes}{number}{quotes}")
        return text.replace(f'"{quotes}', "").replace(f'{quotes}"', "")
    return plain(value)


def _codec(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise UsageError(f"--encoding: there is no encoding {name!r}. Try shift_jis or utf-16.") from None
    # What Windows calls Shift_JIS also has ① and ㈱.
    return {"utf-8": "utf-8-sig", "shift_jis": "cp932"}.get(codec, codec)
