"""A file per format. To add a format, write its file and give it a line in `_SUFFIXES`.

A reader has one of these functions, or both. It imports its library inside them, since that may be an extra.

    read(data: bytes, encoding: str) -> Iterator[Block | Remark]    for attachments, --docs and fetch
    tables(path: Path, builder: Builder) -> Iterator[LoadedTable]   for --data
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Literal

_SUFFIXES = {  # by the reader's name
    "csv": ["csv", "tsv", "tab", "txt"],
    "docx": ["docx", "docm", "dotx", "dotm"],
    "html": ["html", "htm", "xhtml"],
    "image": ["png", "jpg", "jpeg", "gif", "webp", "tif", "tiff", "bmp"],
    "json": ["json", "jsonl", "ndjson"],
    "mail": ["eml", "mht", "mhtml"],
    "ods": ["ods"],
    "parquet": ["parquet"],
    "pdf": ["pdf"],
    "pptx": ["pptx", "pptm", "ppsx", "potx"],
    "sqlite": ["sqlite", "sqlite3", "db"],
    "xls": ["xls"],
    "xlsx": ["xlsx", "xlsm", "xltx"],
}


@cache
def readers_of(function: Literal["read", "tables"]) -> dict[str, Callable[..., Any]]:
    """That function of each reader that has it, by suffix."""
    found = {name: getattr(import_module(f"{__name__}.{name}"), function, None) for name in _SUFFIXES}
    return {suffix: read for name, read in found.items() if read for suffix in _SUFFIXES[name]}
