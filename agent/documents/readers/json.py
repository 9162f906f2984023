"""JSON lines, or a JSON list of records."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.tables.columns import Column, Reading, quoted
from agent.documents.tables.source import table_text

_NOT_A_SPACE = re.compile(r"\S")
_LONG_NUMBER = re.compile(r"[:,\[]\s*-?[\d.]{16}")
_NEVER = "%Y (no date is written so)"  # left to itself, DuckDB would drop a time's zone


class _LongNumber(str):
    """As it was written. DuckDB would round it."""


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    """Text stays text, unless it is dates or percentages, or shares its column with numbers."""
    if not (text := table_text(path, builder.encoding)).strip():
        return
    long_keys: set[str] = set()
    if _LONG_NUMBER.search(text):
        text, long_keys = _with_long_numbers_quoted(text)
    builder.scratch.write_text(text, "utf-8")
    source = f"read_json(?, sample_size = -1, dateformat = '{_NEVER}', timestampformat = '{_NEVER}')"
    try:
        builder.connection.execute(f"CREATE OR REPLACE TEMP TABLE raw AS FROM {source}", [str(builder.scratch)])
    except Exception:
        list(_values_in(text))  # DuckDB's own message gives the wrong line
        raise
    readings = {}
    for name, kind, *_ in builder.connection.sql("DESCRIBE raw").fetchall():
        column = Column(builder.connection, f"({quoted(name)} ->> '$')" if kind == "JSON" else quoted(name))
        if kind == "JSON" or name in long_keys:
            readings[name] = column.read(may_have_decimal_commas=False)
        else:
            readings[name] = (kind == "VARCHAR" and _of_strings(column, quoted(name))) or Reading(quoted(name))
    yield builder.from_raw(path.stem, readings)


def _of_strings(column: Column, name: str) -> Reading | None:
    if column.as_numbers(may_have_decimal_commas=False):
        return Reading(name, remark="quoted_numbers")
    return column.as_percentages(may_have_decimal_commas=False) or column.as_dates()


def _with_long_numbers_quoted(text: str) -> tuple[str, set[str]]:
    """With the records' keys that have one."""
    values = list(_values_in(text))
    records = (each for value in values for each in (value if isinstance(value, list) else [value]))
    pairs = (pair for record in records if isinstance(record, dict) for pair in record.items())
    return "\n".join(map(json.dumps, values)), {key for key, value in pairs if isinstance(value, _LongNumber)}


def _values_in(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_int=_whole, parse_float=_fraction), 0
    try:
        while start := _NOT_A_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield value
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} isn't valid JSON at column {error.colno} ({error.msg})") from None


def _whole(written: str) -> int | str:
    return int(written) if len(written) < 16 else _LongNumber(written)


def _fraction(written: str) -> float | str:
    return float(written) if Decimal(repr(float(written))) == Decimal(written) else _LongNumber(written)
