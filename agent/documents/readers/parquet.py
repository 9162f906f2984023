"""Parquet files, whose columns have their types already."""

import glob
from collections.abc import Iterator
from pathlib import Path

from agent.documents.tables.builder import Builder, LoadedTable


def tables(path: Path, builder: Builder) -> Iterator[LoadedTable]:
    yield builder.from_query(path.stem, "FROM read_parquet(?)", [glob.escape(str(path))])
