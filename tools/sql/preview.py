"""What a model is shown of each table's values. Without them it filters on values that don't exist."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agent.documents import open_tables

from .measures import is_a_measure

_WHOLE_CHARACTERS = 3000  # shared by all the tables
_CELL_CHARACTERS = 60
_FIRST_ROWS, _LAST_ROWS = 3, 1
_FEW_VALUES, _SOME_VALUES, _MOST_COLUMNS = 12, 4, 60  # the last is shared too


@dataclass(frozen=True)
class Preview:
    lines: list[str]  # the header, and then rows
    values: list[tuple[str, list[str], int]]  # text columns, each with its commonest values and how many more it has
    measures: list[str]  # text columns of numbers with one unit


@lru_cache(maxsize=4)
def previews(database: bytes, names: tuple[str, ...]) -> dict[str, Preview]:
    with open_tables(database) as connection:
        return {name: _preview(connection.sql(f"FROM {name}"), len(names)) for name in names}


def _preview(table: Any, tables: int) -> Preview:
    cells = table.project(f"coalesce(left(COLUMNS(*)::VARCHAR, {_CELL_CHARACTERS}), 'NULL')")
    [(count,)] = table.aggregate("count(*)").fetchall()
    header = ['"' + name.replace('"', '""') + '"' for name in table.columns]  # a small model copies what it sees
    lines = [" | ".join(header), *map(_line, cells.limit(_WHOLE_CHARACTERS // 10).fetchall())]
    is_whole = len(lines) > count and sum(map(len, lines)) <= _WHOLE_CHARACTERS / tables
    texts = [n for n, kind in enumerate(table.types) if str(kind) == "VARCHAR"][: max(_MOST_COLUMNS // tables, 1)]
    measures = [table.columns[n] for n in texts if is_a_measure(table, n + 1)]
    if is_whole or count <= _FIRST_ROWS + _LAST_ROWS:
        return Preview(lines, [], measures)
    last = map(_line, cells.limit(_LAST_ROWS, count - _LAST_ROWS).fetchall())
    values = [(table.columns[n], *_values(table, n + 1)) for n in texts]
    return Preview([*lines[: 1 + _FIRST_ROWS], "…", *last], [each for each in values if each[1]], measures)


def _values(table: Any, column: int) -> tuple[list[str], int]:
    """None, if no value repeats: the rows have shown what such values are like."""
    counted = table.project(f"#{column} AS value").filter("value IS NOT NULL").aggregate("value, count(*) AS times")
    ranked = counted.project("value, times, count(*) OVER ()").order("times DESC, value").limit(_FEW_VALUES).fetchall()
    if not ranked or (ranked[0][1] == 1 and ranked[0][2] > _FEW_VALUES):
        return [], 0
    shown = ranked if ranked[0][2] <= _FEW_VALUES else ranked[:_SOME_VALUES]
    return [_line([value[:_CELL_CHARACTERS].replace("'", "''")]) for value, *_ in shown], ranked[0][2] - len(shown)


def _line(cells: Any) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)
