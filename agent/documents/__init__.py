"""Files, their passages and their tables, for tools. Names are imported on first use, so that start-up stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.documents.index.files import File, Library, files_under, why_no_files
    from agent.documents.index.passages import passages_of
    from agent.documents.parts import part_of
    from agent.documents.tables.load import load_tables

__all__ = ["File", "Library", "files_under", "load_tables", "part_of", "passages_of", "why_no_files"]

_HOMES = {
    **dict.fromkeys(("File", "Library", "files_under", "why_no_files"), "index.files"),
    "load_tables": "tables.load",
    "part_of": "parts",
    "passages_of": "index.passages",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
