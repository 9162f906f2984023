"""Writing the rows again, with their answers. No cell is left for a spreadsheet to run."""

import csv
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from agent.batch.answering import Outcome
from agent.batch.questions import QuestionFile, Row, cell_text
from agent.config.paths import check_writable, writing
from agent.core.errors import UsageError
from agent.text.strings import json_text, shorten, strip_controls

ADDED = ["answer", "status", "sources", "tokens", "cost", "error", "run"]
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?%?")
_LONGEST_CELL = 32_700  # Excel's limit, less room for the mark


def check_output(path: Path, questions: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise UsageError(f"-o must end in one of {', '.join(_WRITERS)}.")
    if path.resolve() == questions.resolve():
        raise UsageError("-o is the file of questions itself. Choose another name.")
    check_writable(path)


def write_answers(path: Path, questions: QuestionFile, answered: Iterable[tuple[Row, Outcome]]) -> None:
    added = ADDED
    # A file's own `answer` column is often the right answer, and must survive.
    while {name.lower() for name in questions.columns} & set(added):
        taken = {name.lower() for name in questions.columns}
        added = [f"agent_{name}" if name in taken else name for name in added]
    columns, suffix = [*questions.columns, *added], path.suffix.lower()
    # Rows wait in a file with no name, so that a batch that is killed leaves nothing behind.
    with writing(path) as partial, tempfile.TemporaryFile(dir=path.parent) as waiting:
        count = 0
        for row, outcome in answered:
            whole = row | dict(zip(added, _values(outcome), strict=True))
            cells = [json_text(whole)] if suffix == ".jsonl" else [_cell(whole.get(name)) for name in columns]
            pickle.dump(cells, waiting)
            count += 1
        waiting.seek(0)
        rows = (pickle.load(waiting) for _ in range(count))
        _WRITERS[suffix](partial, [_cell(name) for name in columns], rows, questions.separator)


def _values(outcome: Outcome) -> list[Any]:
    sources = _Sources(outcome.sources)
    return [outcome.answer, outcome.status, sources, outcome.tokens, outcome.cost, outcome.error, outcome.run]


class _Sources(list[dict[str, str]]):
    """Objects in JSON, and links in a table."""


def _cell(value: Any) -> Any:
    if isinstance(value, _Sources):
        return " ".join(source["url"] for source in value)
    if isinstance(value, str):
        return strip_controls(value)
    return cell_text(value) if isinstance(value, dict | list) else value


def _write_csv(path: Path, columns: list[str], rows: Iterable[list[Any]], separator: str) -> None:
    def text(cell: Any) -> str:
        if isinstance(cell, float) and 0 < cell < 1e-4:
            return f"{cell:.10f}".rstrip("0")
        cell = "" if cell is None else str(cell)
        return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell

    # Without the BOM, Excel reads Japanese as garbage.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else separator)
        writer.writerow(map(text, columns))
        writer.writerows(map(text, row) for row in rows)


def _write_jsonl(path: Path, columns: list[str], rows: Iterable[list[Any]], separator: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for (line,) in rows)


def _write_xlsx(path: Path, columns: list[str], rows: Iterable[list[Any]], separator: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value
        text = WriteOnlyCell(sheet, shorten(value, _LONGEST_CELL, lambda count: f"[… {count} characters cut …]"))
        text.data_type = "s"
        return text

    book = Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    try:
        sheet.append([cell(name) for name in columns])
        for row in rows:
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # also removes the workbook's scratch files


_WRITERS: dict[str, Callable[[Path, list[str], Iterable[list[Any]], str], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_csv,
    ".xlsx": _write_xlsx,
    ".jsonl": _write_jsonl,
}
