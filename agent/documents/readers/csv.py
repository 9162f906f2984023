"""CSV, and text with other separators."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agent.documents.tables.builder import Builder, Table
from agent.documents.tables.headers import HEADER_WITHIN, head_of, separator_of
from agent.documents.tables.source import table_text


def tables(path: Path, builder: Builder) -> Iterator[Table]:
    text = table_text(path, builder.encoding)
    separator, file = separator_of(text), io.StringIO(text)
    reader = csv.reader(iter(file.readline, ""), delimiter=separator, skipinitialspace=True)
    if '"' in text:
        _check_quotes(text, separator)
    first = [(row, file.tell()) for row in islice(reader, HEADER_WITHIN)]
    if not any(cell.strip() for row, _ in first for cell in row):
        return
    head = head_of([row for row, _ in first])
    end = first[head.length - 1][1] if head.length else 0
    builder.scratch.write_text("\n" * text.count("\n", 0, end) + text[end:], "utf-8")  # an error's line stays true
    yield builder.from_scratch(path.stem, head, separator)


def _check_quotes(text: str, separator: str) -> None:
    """DuckDB would take the rest of the file for one cell."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} has a quote that isn't closed, or one that isn't written twice") from None
