"""Loading the files of --data into a database in memory, which is then shut off from everything else."""

import csv
import glob
import io
import re
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from agent import Settings, ToolError

from ._columns import quoted, typed
from ._headers import HEADER_WITHIN, column_names, header_row, separator_of

_SAMPLE_CHARACTERS = 60
_loading = threading.Lock()


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    count: int
    rows: list[list[str | None]]  # the first two and the last, which may be a total
    ambiguous: list[str]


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
        rows = [
            (row, file.tell())
            for row in islice(csv.reader(iter(file.readline, ""), delimiter=separator), HEADER_WITHIN)
        ]
        if (number := header_row([row for row, _ in rows])) is None:
            return
        header, end = rows[number]
        self.scratch.write_text("\n" * text.count("\n", 0, end) + text[end:], "utf-8")  # an error's line stays true
        yield self._from_scratch(path.stem, header, separator)

    def _sheets(self, path: Path) -> Iterator[Table]:
        import openpyxl

        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            filled = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size
                rows = (list(map(_cell, row)) for row in sheet.iter_rows(values_only=True))
                first = list(islice(rows, HEADER_WITHIN))
                if (number := header_row(first)) is not None:
                    filled.append((sheet.title, first[number], chain(first[number + 1 :], rows)))
            for title, header, rest in filled:
                yield self._from_rows(f"{path.stem}_{title}" if filled[1:] else path.stem, header, rest)

    def _sqlite_tables(self, path: Path) -> Iterator[Table]:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
            listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            for (name,) in source.execute(listing).fetchall():
                rows = source.execute(f"SELECT * FROM {quoted(name)}")
                yield self._from_rows(name, [column[0] for column in rows.description], rows)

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
                expression = typed(self.connection, place, has_decimal_commas=separator == ";")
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
        rows = short.limit(2).fetchall() + (short.limit(1, count - 1).fetchall() if count > 2 else [])
        columns = [
            f"{self._as_written(column)} {kind}" for column, kind in zip(table.columns, table.types, strict=True)
        ]
        return Table(self._as_written(name), columns, count, list(map(list, rows)), list(ambiguous))

    def _as_written(self, name: str) -> str:
        """With quotes only where a query needs them."""
        reserved = "FROM duckdb_keywords() WHERE keyword_name = lower(?) AND keyword_category = 'reserved'"
        is_plain = name.isidentifier() and not self.connection.execute(reserved, [name]).fetchall()
        return name if is_plain else quoted(name)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")
