"""Loading the files of --data into one database, which is kept in memory."""

import csv
import glob
import io
import json
import re
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from agent.config.settings import Settings
from agent.core.errors import ToolError
from agent.documents.tables.columns import Column, Reading, quoted, read_columns
from agent.documents.tables.headers import HEADER_WITHIN, Head, column_names, head_of, separator_of
from agent.documents.tables.sheets import sheets_of
from agent.documents.tables.text import check_json, check_quotes, text_of
from agent.documents.tables.totals import totals_in

_SAMPLE_CHARACTERS = 60
_SQLITE_TYPES = {"BIGINT": {"integer"}, "DOUBLE": {"integer", "real"}, "DATE": {"date"}}
_loading = threading.Lock()


@dataclass(frozen=True)
class Remark:
    """Something assumed or left out, which both the person and the model are told."""

    kind: str  # an entry of prompts/compute.toml
    column: str = ""
    text: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    count: int
    rows: list[list[str | None]]  # the first two, and the last two
    remarks: Sequence[Remark] = ()


@dataclass(frozen=True)
class LoadedTables:
    image: bytes  # DuckDB's file. On disk, a copy of the person's data could outlast the program.
    tables: list[Table]


def load_tables(settings: Settings) -> LoadedTables:
    try:
        versions = tuple((path, _version_of(path)) for path in dict.fromkeys(settings.data))
    except OSError as error:
        raise ToolError(f"can't read {error.filename}: {error.strerror}.") from None
    with _loading:
        return _load(versions, settings.codec)


def _version_of(path: Path) -> tuple[int, ...]:
    """In write-ahead mode, SQLite's changes go to a log beside the file. Merely reading makes an empty log."""
    version = (path.stat().st_mtime_ns, path.stat().st_size)
    with suppress(OSError):
        if (log := Path(f"{path.resolve()}-wal").stat()).st_size:
            return (*version, log.st_mtime_ns, log.st_size)
    return version


@lru_cache(maxsize=4)
def _load(versions: tuple[tuple[Path, tuple[int, ...]], ...], encoding: str) -> LoadedTables:
    import duckdb

    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "agent_tables.duckdb")
        with duckdb.connect(file, config={**dict.fromkeys(alone, False), "temp_directory": ""}) as connection:
            connection.execute("SET enable_progress_bar = false")
            loader = _Loader(connection, Path(folder, "rows"), encoding)
            tables = [table for path, _ in versions for table in loader.load(path)]
        return LoadedTables(file.read_bytes(), tables)


@dataclass(frozen=True)
class _Loader:
    connection: Any
    scratch: Path
    encoding: str

    def load(self, path: Path) -> list[Table]:
        try:
            size = path.stat().st_size
            found = list(self._tables_of(path)) if size else []
        except UnicodeError:
            advice = "Give --encoding, such as shift_jis for Japanese Excel's CSV, or utf-16."
            raise ToolError(f"{path} isn't {self.encoding.removesuffix('-sig')} text. {advice}") from None
        except Exception as error:  # each library has errors of its own
            said = str(error).replace(str(self.scratch), path.name)
            cause = " ".join(re.split("Possible |Try |LINE 1:", said)[0].split())[:300].rstrip(".")
            raise ToolError(f"can't read {path}: {cause}.") from error
        if not found:
            raise ToolError(f"{path} holds no table." if size else f"{path} is empty.")
        return found

    def _tables_of(self, path: Path) -> Iterator[Table]:
        kind = path.suffix.lower()
        if kind == ".parquet":
            yield self._created(path.stem, "FROM read_parquet(?)", [glob.escape(str(path))])
        elif kind in (".jsonl", ".ndjson", ".json"):
            yield from self._records(path)
        elif kind in (".xlsx", ".xlsm"):
            yield from self._sheets(path)
        elif kind in (".db", ".sqlite", ".sqlite3"):
            yield from self._sqlite_tables(path)
        elif kind in (".csv", ".tsv", ".tab", ".txt"):
            yield from self._separated(path)
        else:
            raise ValueError("tables are read from .csv, .tsv, .xlsx, .parquet, .jsonl and .sqlite files")

    def _records(self, path: Path) -> Iterator[Table]:
        """Text stays text, unless it is dates, or shares its column with numbers."""
        if not (text := text_of(path, self.encoding)).strip():
            return
        self.scratch.write_text(text, "utf-8")
        source = "read_json(?, sample_size = -1, dateformat = 'iso', timestampformat = 'iso')"
        try:
            self.connection.execute(f"CREATE OR REPLACE TEMP TABLE raw AS FROM {source}", [str(self.scratch)])
        except Exception:
            check_json(text)
            raise
        readings = {}
        for name, kind, *_ in self.connection.sql("DESCRIBE raw").fetchall():
            column = quoted(name)
            if kind == "JSON":
                readings[name] = Column(self.connection, f"({column} ->> '$')").read(may_have_decimal_commas=False)
            else:
                readings[name] = (kind == "VARCHAR" and Column(self.connection, column).as_dates()) or Reading(column)
        yield self._from_raw(path.stem, readings)

    def _separated(self, path: Path) -> Iterator[Table]:
        text = text_of(path, self.encoding)
        separator, file = separator_of(text), io.StringIO(text)
        reader = csv.reader(iter(file.readline, ""), delimiter=separator, skipinitialspace=True)
        if '"' in text:
            check_quotes(text, separator)
        first = [(row, file.tell()) for row in islice(reader, HEADER_WITHIN)]
        if not any(cell.strip() for row, _ in first for cell in row):
            return
        head = head_of([row for row, _ in first])
        end = first[head.length - 1][1] if head.length else 0
        self.scratch.write_text("\n" * text.count("\n", 0, end) + text[end:], "utf-8")  # an error's line stays true
        yield self._from_scratch(path.stem, head, separator)

    def _sheets(self, path: Path) -> Iterator[Table]:
        with sheets_of(path) as sheets:
            # A sheet of notes doesn't take the file's name away from its one table.
            main = [sheet for sheet in sheets if sheet.holds_a_table] or sheets
            for sheet in sheets:
                head = head_of(sheet.first_rows)
                name = path.stem if main == [sheet] else f"{path.stem}_{sheet.title}"
                table = self._from_rows(name, head, sheet.rows_from(head.length))
                merged = [name for place, name in enumerate(column_names(head.names)) if place in sheet.merged_amounts]
                yield _remarked(table, [Remark("merged_amounts", column) for column in merged])

    def _sqlite_tables(self, path: Path) -> Iterator[Table]:
        """Its values have their types already."""
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
            source.execute("BEGIN")  # every table as of one moment, though another program writes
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

    def _from_rows(self, name: str, head: Head, rows: Iterable[Sequence[Any]]) -> Table:
        width = len(head.names)
        with self.scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for row in rows:
                writer.writerow(row)
                width = max(width, len(row))
        return self._from_scratch(name, replace(head, names=head.names + [""] * (width - len(head.names))), ",")

    def _from_scratch(self, name: str, head: Head, separator: str) -> Table:
        """All is read as text, and then each column is given the one type that fits every value."""
        places, header = [f"c{number}" for number in range(len(head.names))], head.names
        self.connection.execute(
            f"""CREATE OR REPLACE TEMP TABLE raw AS FROM (SELECT nullif(trim(COLUMNS(*)), '') FROM read_csv(
                    ?, auto_detect = false, header = false, delim = ?,
                    quote = '"', escape = '"', columns = ?, null_padding = true, parallel = false))
                WHERE coalesce({", ".join(places)}) IS NOT NULL AND [{", ".join(places)}] IS DISTINCT FROM ?""",
            [str(self.scratch), separator, dict.fromkeys(places, "VARCHAR"), [cell.strip() or None for cell in header]],
        )
        names = {
            place: column
            for place, title, column in zip(places, header, column_names(header), strict=True)
            if title.strip() or self.connection.sql(f"FROM raw WHERE {place} IS NOT NULL LIMIT 1").fetchall()
        }
        readings = read_columns(self.connection, list(names), may_have_decimal_commas=separator != ",")
        remarks = [Remark("no_header")] * (not any(header)) + [Remark("above", text=head.above)] * bool(head.above)
        remarks += [Remark("unit", column, unit) for column, unit in head.units.items()]
        if totals := totals_in(self.connection, [each.expression for each in readings if each.is_number]):
            remarks.append(Remark("totals_left_out" if totals.is_sure else "totals_kept", text=totals.text))
        if totals and totals.is_sure:
            self.connection.execute(f"DELETE FROM raw WHERE rowid = {totals.rowid}")
            readings = read_columns(self.connection, list(names), may_have_decimal_commas=separator != ",")
        return _remarked(self._from_raw(name, dict(zip(names.values(), readings, strict=True))), remarks)

    def _from_raw(self, name: str, readings: dict[str, Reading]) -> Table:
        columns = ", ".join(f"{reading.expression} AS {quoted(column)}" for column, reading in readings.items())
        table = self._created(name, f"SELECT {columns} FROM raw", [])
        self.connection.execute("DROP TABLE temp.raw")
        remarks = [
            Remark(
                "ambiguous" if reading.is_ambiguous else "misfit", column, (reading.misfit or "")[:_SAMPLE_CHARACTERS]
            )
            for column, reading in readings.items()
            if reading.is_ambiguous or reading.misfit
        ]
        return _remarked(table, remarks)

    def _created(self, name: str, query: str, values: list[Any]) -> Table:
        name = re.sub(r"\W+", "_", name).strip("_") or "data"
        if self.connection.execute(
            "FROM duckdb_tables() WHERE NOT temporary AND lower(table_name) = lower(?)", [name]
        ).fetchall():
            raise ValueError(f"there is already a table called {name}. Rename a file or a sheet")
        self.connection.execute(f"CREATE TABLE agent_tables.{quoted(name)} AS {query}", values)
        table = self.connection.sql(f"FROM agent_tables.{quoted(name)}")
        [(count,)] = table.aggregate("count(*)").fetchall()
        short = table.project(f"left(COLUMNS(*)::VARCHAR, {_SAMPLE_CHARACTERS})")
        rows = short.limit(2).fetchall() + short.limit(2, max(count - 2, 2)).fetchall()
        columns = [
            f"{self._as_written(column)} {kind}" for column, kind in zip(table.columns, table.types, strict=True)
        ]
        return Table(self._as_written(name), columns, count, list(map(list, rows)))

    def _as_written(self, name: str) -> str:
        """With quotes only where a query needs them."""
        reserved = "FROM duckdb_keywords() WHERE keyword_name = lower(?) AND keyword_category = 'reserved'"
        is_plain = name.isidentifier() and not self.connection.execute(reserved, [name]).fetchall()
        return name if is_plain else quoted(name)


def _remarked(table: Table, remarks: list[Remark]) -> Table:
    return replace(table, remarks=[*remarks, *table.remarks])


def _sqlite_type(source: sqlite3.Connection, table: str, column: str) -> str:
    name = quoted(column)
    is_a_date = f"{name} GLOB '????-??-??' AND {name} = date({name}, '+0 days')"
    query = f"SELECT DISTINCT iif({is_a_date}, 'date', typeof({name})) FROM {quoted(table)}"
    kinds = frozenset(kind for (kind,) in source.execute(query)) - {"null"}
    return next((kind for kind, held in _SQLITE_TYPES.items() if kinds and kinds <= held), "VARCHAR")
