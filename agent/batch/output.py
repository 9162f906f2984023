"""Writing the rows again, with their answers. No cell is left for a spreadsheet to run."""

import csv
import math
import pickle
import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from agent.batch.answering import Outcome
from agent.batch.questions import JsonRow, QuestionFile, Row, cell_text
from agent.config.paths import check_writable, writing
from agent.core.errors import UsageError
from agent.documents.workbook.cells import in_hours
from agent.text.strings import json_or_text, json_text, shorten

ADDED = ["answer", "status", "sources", "tokens", "cost", "error", "run", "support", "evidence", "files"]
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?%?")
_NOT_XML = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_LONGEST_CELL, _MOST_ROWS, _MOST_COLUMNS, _MOST_DIGITS = 32_767, 2**20, 2**14, 15  # Excel's limits


def check_output(path: Path, questions: QuestionFile) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"-o must end in one of {', '.join(_SUFFIXES)}.")
    if path.resolve() == questions.full_path:
        raise UsageError("-o is the file of questions itself. Choose another name.")
    rows, columns = questions.count + 1, len(questions.columns) + len(ADDED)
    if path.suffix.lower() == ".xlsx" and (rows > _MOST_ROWS or columns > _MOST_COLUMNS):
        raise UsageError(f"A workbook can't hold {rows:,} rows of {columns:,} columns. Write a .csv or a .jsonl.")
    check_writable(path)


def write_answers(
    path: Path, questions: QuestionFile, answered: Iterable[tuple[Row, Outcome]], fields: Sequence[str] = ()
) -> None:
    """`fields` are those of --schema. Each gets a column."""
    # A file's own `answer` column is often the right answer, and must survive.
    added, taken = ADDED, {name.lower() for name in questions.columns}
    while taken & set(added):
        added = [f"agent_{name}" if name in taken else name for name in added]
    added = list(added)
    for name in fields:
        while name.lower() in taken or name in added:
            name = f"answer_{name}"
        added.append(name)
    columns = [*(_cell(questions.titles.get(name, name)) for name in questions.columns), *added]
    suffix = path.suffix.lower()
    # Rows wait in a file with no name, so that a batch that is killed leaves nothing behind.
    with writing(path) as partial, tempfile.TemporaryFile(dir=path.parent) as waiting:
        count = 0
        for row, outcome in answered:
            if suffix == ".jsonl":
                values = _values(outcome, fields)
                cells: Any = _json_line(row, dict(zip(added, values, strict=True)))
            else:
                values = _values(outcome, fields, sources=_links(outcome), files="\n".join(outcome.files))
                cells = list(map(_cell, [*map(row.get, questions.columns), *values]))
            pickle.dump(cells, waiting)
            count += 1
        waiting.seek(0)
        rows = (pickle.load(waiting) for _ in range(count))
        if suffix == ".jsonl":
            with partial.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in rows)
        elif suffix == ".xlsx":
            _write_xlsx(partial, chain([columns], rows))
        else:
            _write_csv(partial, chain([columns], rows), "\t" if suffix == ".tsv" else questions.separator)


def _json_line(row: Row, ours: Row) -> str:
    if isinstance(row, JsonRow):  # as it was written, so that no number is rounded
        return f"{row.line.removesuffix('}')}, {json_text(ours).removeprefix('{')}"
    return json_text(row | ours)


def _values(outcome: Outcome, fields: Sequence[str], **as_text: str) -> list[Any]:
    answer = json_or_text(outcome.answer or "") if fields else None
    values = [answer.get(name) if isinstance(answer, dict) else None for name in fields]
    return [*(as_text.get(name, getattr(outcome, name)) for name in ADDED), *values]


def _links(outcome: Outcome) -> str:
    cited = [source for source in outcome.sources if source.get("cited")]
    return " ".join(source["url"] for source in cited or outcome.sources)


def _cell(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():  # a workbook has no plain dates
        return value.date()
    return cell_text(value) if isinstance(value, dict | list) else value


def _write_csv(path: Path, rows: Iterable[list[Any]], separator: str) -> None:
    def text(cell: Any) -> str:
        if isinstance(cell, float) and 0 < cell < 1e-4:
            return f"{Decimal(repr(cell)):f}"
        if isinstance(cell, timedelta) and cell.days > 0:
            return in_hours(cell)
        cell = "" if cell is None else str(cell)
        return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell

    # Without the BOM, Excel reads Japanese as garbage.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(text, row) for row in rows)


def _write_xlsx(path: Path, rows: Iterable[list[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
            return value
        if not isinstance(value, str) and _fits_a_workbook(value):
            written, kind = str(value), "n"  # openpyxl would round it
        else:
            # This is how a workbook writes the characters that XML can't, and what would look like one.
            written, kind = _NOT_XML.sub(lambda odd: f"_x{ord(odd[0]):04X}_", str(value)), "s"
        if len(written) > _LONGEST_CELL:
            written = shorten(written, _LONGEST_CELL - 100, lambda count: f"[… {count} characters cut …]")
        made = WriteOnlyCell(sheet, written)
        made.data_type = kind
        return made

    book = Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    try:
        for row in rows:
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # also removes the workbook's scratch files


def _fits_a_workbook(number: float | Decimal) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    exact = Decimal(number)
    return len(exact.as_tuple().digits) <= _MOST_DIGITS and abs(exact.adjusted()) < 300
