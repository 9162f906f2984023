"""Writing a query's whole result to a file. It runs in the query's process, where `target` alone may be written."""

import csv
import io
import re
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

from . import NUMERIC

_FIRST_ROWS = 20
# A spreadsheet takes text that starts so for a formula, unless it is a number.
_FORMULA, _NUMBER = r"^(?:[\t\r]|[\s　]*[=+\-@＝＋－＠])", r"[-+]?[0-9][0-9,]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?%?"
_NEVER_A_FORMULA = re.compile(rf"{NUMERIC.pattern}|boolean|date|time.*")
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 2**20 - 1, 2**14, 32_767  # Excel's
_MOST_CELLS = 20_000_000
_TIME_FORMATS = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "timestamp": "yyyy-mm-dd hh:mm:ss"}


def write(connection: Any, result: Any, target: Path, job: dict[str, Any]) -> dict[str, Any]:
    """The query is run once, so the rows that are shown are those of the file."""
    if target.suffix.lower() == ".csv":
        return _csv(connection, result, target)
    if target.suffix.lower() == ".parquet":
        return _parquet(connection, result, target)
    return _workbook(connection, result, target, job)


def _copy(connection: Any, result: Any, target: Path, options: str) -> int:
    connection.register("agent_result", result)
    return int(connection.execute(f"COPY agent_result TO {_text(str(target))} ({options})").fetchone()[0])


def _csv(connection: Any, result: Any, target: Path) -> dict[str, Any]:
    def cell(value: str, kind: Any) -> str:
        if _NEVER_A_FORMULA.fullmatch(kind.id):
            return value
        value = f"{value}::VARCHAR"
        is_formula = f"regexp_matches({value}, '{_FORMULA}') AND NOT regexp_full_match({value}, '{_NUMBER}')"
        return f"CASE WHEN {is_formula} THEN '''' || {value} ELSE {value} END"

    header = io.StringIO()
    csv.writer(header).writerow(f"'{name}" if re.match(_FORMULA, name) else name for name in result.columns)
    start = _text(f"\ufeff{header.getvalue()}")  # without the BOM, Excel reads Japanese as garbage
    cells = result.project(", ".join(cell(f"#{n}", kind) for n, kind in enumerate(result.types, 1)))
    options = f"FORMAT csv, HEADER false, PREFIX {start}, NEW_LINE '\\r\\n', SUFFIX '\r\n'"
    if not (total := _copy(connection, cells, target, options)):
        target.write_text(header.getvalue(), "utf-8-sig", newline="")  # DuckDB would add an empty row
    csv.field_size_limit(2**31 - 1)
    with target.open(encoding="utf-8-sig", newline="") as file:
        return {"rows": list(islice(csv.reader(file), 1, 1 + _FIRST_ROWS)), "total": total}


def _parquet(connection: Any, result: Any, target: Path) -> dict[str, Any]:
    # A sum of integers is a HUGEINT, which would be written as a float.
    cells = [f"#{n}::DECIMAL(38)" if kind.id == "hugeint" else f"#{n}" for n, kind in enumerate(result.types, 1)]
    names = ['"' + name.replace('"', '""') + '"' for name in result.columns]
    named = result.project(", ".join(f"{cell} AS {name}" for cell, name in zip(cells, names, strict=True)))
    total = _copy(connection, named, target, "FORMAT parquet")
    return {"first": connection.read_parquet(str(target)).limit(_FIRST_ROWS), "total": total}


def _workbook(connection: Any, result: Any, target: Path, job: dict[str, Any]) -> dict[str, Any]:
    import xlsxwriter

    kinds = ["timestamp" if kind.id.startswith("timestamp") else kind.id for kind in result.types]
    casts = {"timestamp": "::TIMESTAMP", "date": "", "time": "", "boolean": "", "float": "::VARCHAR::DOUBLE"}
    cells = [f"#{n}" + casts.get(k, "" if NUMERIC.fullmatch(k) else "::VARCHAR") for n, k in enumerate(kinds, 1)]
    connection.register("agent_result", result.limit(_MOST_ROWS + 1).project(", ".join(cells)))
    [(total,)] = connection.execute("CREATE TEMP TABLE agent_rows AS FROM agent_result").fetchall()
    if total > _MOST_ROWS:
        return {"refused": "too_many_rows"}
    if len(kinds) > _MOST_COLUMNS or total * len(kinds) > _MOST_CELLS:
        return {"refused": "too_many_cells"}
    (busy := Path(job["busy"])).mkdir()  # what is left is slow, but sure to end
    book = xlsxwriter.Workbook(target, {"constant_memory": True, "tmpdir": str(busy), "use_zip64": True})
    sheet, rows = book.add_worksheet(), connection.table("agent_rows")
    forms = [_number_format(rows, place, kind.id, job["in_utc"]) for place, kind in enumerate(result.types, 1)]
    formats = [book.add_format({"num_format": form}) if form else None for form in forms]
    for place, column in enumerate(zip(result.columns, *rows.limit(200).fetchall(), strict=True)):
        sheet.set_column(place, place, min(max(map(_width, column)) + 3, 60))  # too narrow a date is shown as ###
        _put(sheet, 0, place, column[0], book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for number, row in enumerate(iter(connection.execute("FROM agent_rows").fetchone, None), 1):
        for place, value in enumerate(row):
            if isinstance(value, str) and len(value) > _LONGEST_CELL:
                return {"refused": "long_cell"}
            if value is not None:
                _put(sheet, number, place, value, formats[place])
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the system's own
    return {"first": rows.limit(_FIRST_ROWS), "total": total}


def _number_format(rows: Any, place: int, kind: str, in_utc: bool) -> str | None:
    if kind.startswith("timestamp"):  # Excel has no zones
        return _TIME_FORMATS["timestamp"] + (' "UTC"' if in_utc and kind.endswith("zone") else "")
    if not NUMERIC.fullmatch(kind):
        return _TIME_FORMATS.get(kind)
    # With no format, Excel shows a number of 12 digits, such as a barcode, as 4.90123E+11.
    [(is_long, is_whole)] = rows.aggregate(
        f"bool_or(abs(#{place}::DOUBLE) BETWEEN 1e11 AND 1e15), bool_and(#{place} = round(#{place}))"
    ).fetchall()
    return None if not is_long else "0" if is_whole else "0.00##"


def _put(sheet: Any, row: int, column: int, value: Any, look: Any) -> None:
    if _is_held_exactly(value):
        sheet.write(row, column, value, look)
    elif (text := str(value)).startswith("<r>"):  # XlsxWriter would take it for its own XML
        sheet.write_rich_string(row, column, *text[:2], text[2:])
    else:
        sheet.write_string(row, column, text, look)


def _is_held_exactly(value: Any) -> bool:
    """By Excel, as a number or a date. Anything else is written as text."""
    if isinstance(value, str):
        return False
    if isinstance(value, float):
        return abs(value) < 1e308
    if isinstance(value, date):
        return value.year > 1900
    return len(re.sub(r"\D", "", text).strip("0")) <= 15 if len(text := str(value)) > 15 else True


def _width(value: Any) -> int:
    return sum(1 + (east_asian_width(letter) in "WF") for letter in str(value)[:60])


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
