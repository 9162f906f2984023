"""SQLite databases."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.tables.columns import quoted

_SQLITE_TYPES = {"BIGINT": {"integer", "long"}, "DOUBLE": {"integer", "real"}, "DATE": {"date"}}


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    """Its values have their types already."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
        source.execute("BEGIN")  # every table as of one moment, though another program writes
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        for (name,) in source.execute(listing).fetchall():
            rows = source.execute(f"SELECT * FROM {quoted(name)}")
            names = [column[0] for column in rows.description]
            with builder.scratch.open("w", encoding="utf-8") as file:
                for row in rows:
                    print(json.dumps(dict(zip(names, row, strict=True)), default=bytes.hex), file=file)
            kinds = {column: _sqlite_type(source, name, column) for column in names}
            query = "FROM read_json(?, format = 'newline_delimited', columns = ?)"
            yield builder.from_query(name, query, [str(builder.scratch), kinds])


def _sqlite_type(source: sqlite3.Connection, table: str, column: str) -> str:
    name = quoted(column)
    is_a_date = f"{name} GLOB '????-??-??' AND {name} = date({name}, '+0 days')"
    is_long = f"typeof({name}) = 'integer' AND {name} NOT BETWEEN -1e15 AND 1e15"  # for a double
    kind = f"CASE WHEN {is_a_date} THEN 'date' WHEN {is_long} THEN 'long' ELSE typeof({name}) END"
    query = f"SELECT DISTINCT {kind} FROM {quoted(table)}"
    kinds = frozenset(kind for (kind,) in source.execute(query)) - {"null"}
    return next((kind for kind, held in _SQLITE_TYPES.items() if kinds and kinds <= held), "VARCHAR")
