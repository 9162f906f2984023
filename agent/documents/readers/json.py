"""JSON lines, or a JSON list of records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from agent.documents.tables.builder import Builder, Table
from agent.documents.tables.columns import Column, Reading, quoted
from agent.documents.tables.source import table_text

_NOT_A_SPACE = re.compile(r"\S")


def tables(path: Path, builder: Builder) -> Iterator[Table]:
    """Text stays text, unless it is dates, or shares its column with numbers."""
    if not (text := table_text(path, builder.encoding)).strip():
        return
    builder.scratch.write_text(text, "utf-8")
    source = "read_json(?, sample_size = -1, dateformat = 'iso', timestampformat = 'iso')"
    try:
        builder.connection.execute(f"CREATE OR REPLACE TEMP TABLE raw AS FROM {source}", [str(builder.scratch)])
    except Exception:
        _check_json(text)
        raise
    readings = {}
    for name, kind, *_ in builder.connection.sql("DESCRIBE raw").fetchall():
        column = quoted(name)
        if kind == "JSON":
            readings[name] = Column(builder.connection, f"({column} ->> '$')").read(may_have_decimal_commas=False)
        else:
            readings[name] = (kind == "VARCHAR" and Column(builder.connection, column).as_dates()) or Reading(column)
    yield builder.from_raw(path.stem, readings)


def _check_json(text: str) -> None:
    """DuckDB's own message gives the wrong line."""
    decoder, end = json.JSONDecoder(), 0
    try:
        while start := _NOT_A_SPACE.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} isn't valid JSON at column {error.colno} ({error.msg})") from None
