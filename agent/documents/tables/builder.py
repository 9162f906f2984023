"""Making a DuckDB table of what a reader has found."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agent.documents.tables.columns import Reading, quoted, read_columns
from agent.documents.tables.headers import Head, column_names
from agent.documents.tables.totals import totals_in
from agent.text.figures import SPECIAL_SPACES

_SAMPLE_CHARACTERS = 60
_BLANKS = f" \t\u3000{SPECIAL_SPACES}"


@dataclass(frozen=True)
class TableNote:
    """Something assumed or left out, which both the person and the model are told."""

    kind: str  # an entry in prompts/
    column: str = ""
    text: str = ""


@dataclass(frozen=True)
class LoadedTable:
    name: str
    columns: list[str]
    count: int
    remarks: Sequence[TableNote] = ()
    totals: "LoadedTable | None" = None  # its rows of totals, which are a table apart

    def with_remarks(self, remarks: list[TableNote]) -> "LoadedTable":
        return replace(self, remarks=[*remarks, *self.remarks])


@dataclass(frozen=True)
class Builder:
    """A reader hands over rows, or writes the file `scratch`, or fills the table `raw`, or gives a query."""

    connection: Any
    scratch: Path
    encoding: str  # of the person's files

    def from_rows(
        self, name: str, head: Head, rows: Iterable[Sequence[Any]], totals: Sequence[int] = ()
    ) -> LoadedTable:
        """`totals` are the positions of rows that the reader knows to be such."""
        width = len(head.names)
        with self.scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for row in rows:
                writer.writerow(row)
                width = max(width, len(row))
        return self.from_scratch(name, replace(head, names=head.names + [""] * (width - len(head.names))), ",", totals)

    def from_scratch(self, name: str, head: Head, separator: str, totals: Sequence[int] = ()) -> LoadedTable:
        """All is read as text, and then each column is given the one type that fits every value."""
        places, header = [f"c{number}" for number in range(len(head.names))], head.names
        repeated_header = [cell.strip() or None for cell in header]
        self.connection.execute(
            f"""CREATE OR REPLACE TEMP TABLE raw AS FROM (SELECT nullif(trim(COLUMNS(*), ?), '') FROM read_csv(
                    ?, auto_detect = false, header = false, delim = ?,
                    quote = '"', escape = '"', columns = ?, null_padding = true, parallel = false))
                WHERE coalesce({", ".join(places)}) IS NOT NULL AND [{", ".join(places)}] IS DISTINCT FROM ?""",
            [_BLANKS, str(self.scratch), separator, dict.fromkeys(places, "VARCHAR"), repeated_header],
        )
        names = {
            place: column
            for place, title, column in zip(places, header, column_names(header), strict=True)
            if title.strip() or self.connection.sql(f"FROM raw WHERE {place} IS NOT NULL LIMIT 1").fetchall()
        }
        return self._without_totals(name, names, separator != ",", totals).with_remarks(_remarks_on(head))

    def _without_totals(
        self, name: str, names: dict[str, str], may_have_decimal_commas: bool, known: Sequence[int]
    ) -> LoadedTable:
        """Rows of totals move to a table of their own, so that a sum doesn't count them again."""

        def read() -> dict[str, Reading]:
            readings = read_columns(self.connection, list(names), may_have_decimal_commas)
            return dict(zip(names.values(), readings, strict=True))

        readings, remarks, moved = read(), [], None
        numbers = [reading.expression for reading in readings.values() if reading.is_number]
        texts = [place for place, column in names.items() if not readings[column].is_number]
        [(first,)] = self.connection.sql("SELECT min(rowid) FROM raw").fetchall()  # in a transaction it isn't 0
        totals = totals_in(self.connection, numbers, texts, [first + position for position in known])
        if totals.doubtful is not None:
            [cells] = self.connection.sql(f"FROM raw WHERE rowid = {totals.doubtful}").fetchall()
            remarks.append(TableNote("compute.totals_kept", text=" | ".join(filter(None, cells))[:300]))
        if totals.certain:
            chosen = "FROM raw WHERE rowid IN (SELECT unnest(?))"
            moved = self.from_query(f"{name}_totals", f"{_select(readings)} {chosen} ORDER BY rowid", [totals.certain])
            remarks.append(TableNote("compute.totals_moved", text=moved.name))
            self.connection.execute(f"DELETE {chosen}", [totals.certain])
            readings = read()  # a label may have kept a column of dates as text
        return replace(self.from_raw(name, readings), totals=moved).with_remarks(remarks)

    def from_raw(self, name: str, readings: dict[str, Reading]) -> LoadedTable:
        table = self.from_query(name, f"{_select(readings)} FROM raw", [])
        self.connection.execute("DROP TABLE temp.raw")
        remarks = []
        for column, reading in readings.items():
            if reading.remark:
                remarks.append(TableNote(f"compute.{reading.remark}", column))
            elif reading.misfit:
                remarks.append(TableNote("compute.misfit", column, reading.misfit[:_SAMPLE_CHARACTERS]))
        return table.with_remarks(remarks)

    def from_query(self, name: str, query: str, values: list[Any]) -> LoadedTable:
        name = table_name(name)
        namesakes = "FROM duckdb_tables() WHERE NOT temporary AND lower(table_name) = lower(?)"
        if self.connection.execute(namesakes, [name]).fetchall():
            raise ValueError(f"there is already a table called {name}. Rename a file or a sheet")
        self.connection.execute(f"CREATE TABLE agent_tables.{quoted(name)} AS {query}", values)
        table = self.connection.sql(f"FROM agent_tables.{quoted(name)}")
        [(count,)] = table.aggregate("count(*)").fetchall()
        columns = [f"{self._as_written(title)} {kind}" for title, kind in zip(table.columns, table.types, strict=True)]
        return LoadedTable(self._as_written(name), columns, count)

    def _as_written(self, name: str) -> str:
        """With quotes only where a query needs them."""
        reserved = "FROM duckdb_keywords() WHERE keyword_name = lower(?) AND keyword_category = 'reserved'"
        is_plain = name.isidentifier() and not self.connection.execute(reserved, [name]).fetchall()
        return name if is_plain else quoted(name)


def table_name(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_") or "data"


def _select(readings: dict[str, Reading]) -> str:
    return "SELECT " + ", ".join(f"{reading.expression} AS {quoted(column)}" for column, reading in readings.items())


def _remarks_on(head: Head) -> list[TableNote]:
    remarks = [] if any(head.names) else [TableNote("compute.no_header")]
    if head.above:
        remarks.append(TableNote("compute.above", text=head.above))
    for unit in dict.fromkeys(head.units.values()):
        remarks.append(TableNote("compute.unit", ", ".join(c for c in head.units if head.units[c] == unit)[:200], unit))
    return remarks
