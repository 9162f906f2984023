"""CSV, and text with other separators."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agent.documents.document import Block, Paragraph, Place, Table
from agent.documents.tables.builder import Builder, LoadedTable
from agent.documents.tables.headers import HEADER_WITHIN, head_of, separator_of
from agent.documents.tables.source import table_text


@dataclass(frozen=True, slots=True)
class _TableOfLines(Table):
    lines: Sequence[int] = ()  # where each row starts: the text is the file itself, and a cell may hold line ends

    def place_of(self, row: int) -> Place:
        return Place(line=self.lines[row])


def csv_blocks(text: str) -> list[Block]:
    """There are none if it can't be read as a table."""
    try:
        found = [(line, row) for line, row in _rows_in(text, separator_of(text)) if any(map(str.strip, row))]
    except (ValueError, csv.Error):
        return []
    if not found:
        return []
    lines, rows = map(list, zip(*found, strict=True))
    head = head_of(rows[:HEADER_WITHIN])
    above = [Paragraph(" | ".join(row), Place(line=line)) for line, row in found[: head.length] if row != head.names]
    start = max(head.length - 1, 0)
    if has_header := head.length > 0 and any(head.names):
        rows[start] = head.names
    return [*above, _TableOfLines(rows[start:], Place(line=lines[start]), int(has_header), lines=lines[start:])]


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    text = table_text(path, builder.encoding)
    separator, file = separator_of(text), io.StringIO(text)
    reader = csv.reader(iter(file.readline, ""), delimiter=separator, skipinitialspace=True)
    if '"' in text:
        for _ in _rows_in(text, separator):  # after a bad quote, DuckDB would take the rest for one cell
            pass
    first = [(row, file.tell()) for row in islice(reader, HEADER_WITHIN)]
    if not any(cell.strip() for row, _ in first for cell in row):
        return
    head = head_of([row for row, _ in first])
    end = first[head.length - 1][1] if head.length else 0
    builder.scratch.write_text("\n" * text.count("\n", 0, end) + text[end:], "utf-8")  # an error's line stays true
    yield builder.from_scratch(path.stem, head, separator)


def _rows_in(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with its first line."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} has a quote that isn't closed, or one that isn't written twice") from None
