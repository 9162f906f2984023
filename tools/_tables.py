"""Loading the files of --data into a database in memory, which is then shut off from everything else."""

import csv
import glob
import io
import json
import math
import re
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from agent import Settings, ToolError

from ._columns import quoted, typed
from ._headers import HEADER_WITHIN, column_names, header_and_start, separator_of

_SAMPLE_CHARACTERS = 60
_SQLITE_TYPES = {"BIGINT": {"integer"}, "DOUBLE": {"integer", "real"}, "DATE": {"date"}}
_NUMBER_TYPES = ("bigint", "decimal", "double")
_loading = threading.Lock()


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    count: int
    rows: list[list[str | None]]  # the first two, and the last two, which may be totals
    ambiguous: list[str]
    ends_in_totals: bool
    has_header: bool = True
    above: str = ""  # what was left out above its header


@dataclass(frozen=True)
class Database:
    connection: Any
    tables: list[Table]


def database(settings: Settings) -> Database:
    try:
        versions = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in dict.fromkeys(settings.data))
    except OSError as error:
        raise ToolError(f"can't read {error.filename}: {error.strerror}.") from None
    with _loading:
        return _load(versions, settings.codec)


@lru_cache(maxsize=4)
def _load(versions: tuple[tuple[Path, int, int], ...], encoding: str) -> Database:
    import duckdb

    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    connection = duckdb.connect(config={**dict.fromkeys(alone, False), "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    tables: list[Table] = []
    with tempfile.TemporaryDirectory() as folder:
        for path, *_ in versions:
            try:
                found = list(_Loader(connection, Path(folder) / "rows", encoding).tables_of(path))
            except UnicodeError:
                advice = "Give --encoding, such as shift_jis for Japanese Excel's CSV, or utf-16."
                raise ToolError(f"{path} isn't {encoding.removesuffix('-sig')} text. {advice}") from None
            except Exception as error:  # each library has errors of its own
                cause = " ".join(str(error).partition("Possible ")[0].split())[:300].rstrip(".")
                raise ToolError(f"can't read {path}: {cause}.") from error
            if not found:
                raise ToolError(f"{path} holds no table.")
            tables += found
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return Database(connection, tables)


@dataclass(frozen=True)
class _Loader:
    connection: Any
    scratch: Path
    encoding: str

    def tables_of(self, path: Path) -> Iterator[Table]:
        kind = path.suffix.lower()
        if kind == ".parquet":
            yield self._created(path.stem, "FROM read_parquet(?)", [glob.escape(str(path))])
        elif kind in (".jsonl", ".ndjson", ".json"):
            self.scratch.write_text(path.read_text(self.encoding), "utf-8")
            yield self._created(path.stem, "FROM read_json(?, sample_size = -1)", [str(self.scratch)])
        elif kind in (".xlsx", ".xlsm"):
            yield from self._sheets(path)
        elif kind in (".db", ".sqlite", ".sqlite3"):
            yield from self._sqlite_tables(path)
        elif kind in (".csv", ".tsv", ".tab", ".txt"):
            yield from self._separated(path)
        else:
            raise ValueError("tables are read from .csv, .tsv, .xlsx, .parquet, .jsonl and .sqlite files")

    def _separated(self, path: Path) -> Iterator[Table]:
        text = path.read_text(self.encoding)
        if "\0" in text:
            raise UnicodeError
        separator, file = separator_of(text), io.StringIO(text)
        reader = csv.reader(iter(file.readline, ""), delimiter=separator, skipinitialspace=True)
        if '"' in text:
            _check_quotes(text, separator)
        first = [(row, file.tell()) for row in islice(reader, HEADER_WITHIN)]
        if not any(cell.strip() for row, _ in first for cell in row):
            return
        header, start = header_and_start([row for row, _ in first])
        end = first[start - 1][1] if start else 0
        self.scratch.write_text("\n" * text.count("\n", 0, end) + text[end:], "utf-8")  # an error's line stays true
        yield _with_what_is_above(
            self._from_scratch(path.stem, header, separator), [row for row, _ in first], header, start
        )

    def _sheets(self, path: Path) -> Iterator[Table]:
        import openpyxl

        books = (closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) for values in (True, False))
        with next(books) as book, next(books) as as_written:
            filled = []
            for sheet in book.worksheets:
                rows = _rows_of(sheet)
                first, written = (
                    list(islice(rows, HEADER_WITHIN)),
                    islice(_rows_of(as_written[sheet.title]), HEADER_WITHIN),
                )
                results = [
                    value
                    for row in zip(first, written, strict=True)
                    for value, cell in zip(*row, strict=True)
                    if cell != value
                ]
                if results and not any(results):
                    raise ValueError("its formulas have no values. Open and save it in a spreadsheet")
                if any(map(any, first)):
                    filled.append((sheet.title, first, rows))
            for title, first, rest in filled:
                header, start = header_and_start(first)
                table = self._from_rows(
                    f"{path.stem}_{title}" if filled[1:] else path.stem, header, chain(first[start:], rest)
                )
                yield _with_what_is_above(table, first, header, start)

    def _sqlite_tables(self, path: Path) -> Iterator[Table]:
        """Its values have their types already."""
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
            listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            for (name,) in source.execute(listing).fetchall():
                rows = source.execute(f"SELECT * FROM {quoted(name)}")
                names = [column[0] for column in rows.description]
                with self.scratch.open("w", encoding="utf-8") as file:
                    file.writelines(
                        f"{json.dumps(dict(zip(names, row, strict=True)), default=bytes.hex)}\n" for row in rows
                    )
                kinds = {column: _sqlite_type(source, name, column) for column in names}
                query = "FROM read_json(?, format = 'newline_delimited', columns = ?)"
                yield self._created(name, query, [str(self.scratch), kinds])

    def _from_rows(self, name: str, header: list[str], rows: Iterable[Sequence[Any]]) -> Table:
        width = len(header)
        with self.scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for row in rows:
                writer.writerow(row)
                width = max(width, len(row))
        return self._from_scratch(name, header + [""] * (width - len(header)), ",")

    def _from_scratch(self, name: str, header: list[str], separator: str) -> Table:
        """All is read as text, and then each column is given the one type that fits every value."""
        places = [f"c{number}" for number in range(len(header))]
        self.connection.execute(
            f"""CREATE OR REPLACE TEMP TABLE raw AS FROM (SELECT nullif(trim(COLUMNS(*)), '') FROM read_csv(
                    ?, auto_detect = false, header = false, delim = ?,
                    quote = '"', escape = '"', columns = ?, null_padding = true, parallel = false))
                WHERE coalesce({", ".join(places)}) IS NOT NULL AND [{", ".join(places)}] IS DISTINCT FROM ?""",
            [str(self.scratch), separator, dict.fromkeys(places, "VARCHAR"), [cell.strip() or None for cell in header]],
        )
        columns, ambiguous = [], []
        for place, title, column in zip(places, header, column_names(header), strict=True):
            if title.strip() or self.connection.sql(f"FROM raw WHERE {place} IS NOT NULL LIMIT 1").fetchall():
                expression = typed(self.connection, place, has_decimal_commas=separator != ",")
                ambiguous += [column] * (expression is None)
                columns.append(f"{expression or place} AS {quoted(column)}")
        table = self._created(name, f"SELECT {', '.join(columns)} FROM raw", [], ambiguous)
        self.connection.execute("DROP TABLE temp.raw")
        return table

    def _created(self, name: str, query: str, values: list[Any], ambiguous: Sequence[str] = ()) -> Table:
        name = re.sub(r"\W+", "_", name).strip("_") or "data"
        if self.connection.execute(
            "FROM duckdb_tables() WHERE NOT temporary AND lower(table_name) = lower(?)", [name]
        ).fetchall():
            raise ValueError(f"there is already a table called {name}. Rename one of the files")
        self.connection.execute(f"CREATE TABLE memory.{quoted(name)} AS {query}", values)
        table = self.connection.sql(f"FROM memory.{quoted(name)}")
        [(count,)] = table.aggregate("count(*)").fetchall()
        short = table.project(f"left(COLUMNS(*)::VARCHAR, {_SAMPLE_CHARACTERS})")
        rows = short.limit(2).fetchall() + short.limit(2, max(count - 2, 2)).fetchall()
        columns = [
            f"{self._as_written(column)} {kind}" for column, kind in zip(table.columns, table.types, strict=True)
        ]
        totals = _ends_in_totals(table, count)
        return Table(self._as_written(name), columns, count, list(map(list, rows)), list(ambiguous), totals)

    def _as_written(self, name: str) -> str:
        """With quotes only where a query needs them."""
        reserved = "FROM duckdb_keywords() WHERE keyword_name = lower(?) AND keyword_category = 'reserved'"
        is_plain = name.isidentifier() and not self.connection.execute(reserved, [name]).fetchall()
        return name if is_plain else quoted(name)


def _ends_in_totals(table: Any, count: int) -> bool:
    """Whether each number in the last row is the sum of those above it."""
    numeric = [f"#{n}::DOUBLE" for n, kind in enumerate(table.types, 1) if kind.id in _NUMBER_TYPES]
    if count < 3 or not numeric:
        return False
    [last] = table.limit(1, count - 1).project(", ".join(numeric)).fetchall()
    [sums] = table.limit(count - 1).aggregate(", ".join(f"sum({column})" for column in numeric)).fetchall()
    matches = [math.isclose(cell, total or 0) for cell, total in zip(last, sums, strict=True) if cell]
    return bool(matches) and all(matches)


def _with_what_is_above(table: Table, rows: list[list[str]], header: list[str], start: int) -> Table:
    above = (" | ".join(filter(None, row)) for row in rows[: start - any(header)])
    return replace(table, has_header=any(header), above=" / ".join(filter(None, above))[:300])


def _check_quotes(text: str, separator: str) -> None:
    """DuckDB would take the rest of the file for one cell."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} has a quote that isn't closed, or one that isn't written twice") from None


def _sqlite_type(source: sqlite3.Connection, table: str, column: str) -> str:
    name = quoted(column)
    is_a_date = f"{name} GLOB '????-??-??' AND {name} = date({name}, '+0 days')"
    query = f"SELECT DISTINCT iif({is_a_date}, 'date', typeof({name})) FROM {quoted(table)}"
    kinds = frozenset(kind for (kind,) in source.execute(query)) - {"null"}
    return next((kind for kind, held in _SQLITE_TYPES.items() if kinds and kinds <= held), "VARCHAR")


def _rows_of(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size
    return (list(map(_cell, row)) for row in sheet.iter_rows(values_only=True))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")
