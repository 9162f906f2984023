"""Files, their passages and their tables, for tools. Names are imported on first use, so that start-up stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.documents.data import load_tables
    from agent.documents.index.files import File, Library, files_under, why_no_files
    from agent.documents.index.passages import passages_of
    from agent.documents.parts import part_of
    from agent.text.figures import read_japanese_numeral

__all__ = [
    "File",
    "Library",
    "files_under",
    "load_tables",
    "part_of",
    "passages_of",
    "read_japanese_numeral",
    "why_no_files",
]

_HOMES = {
    **dict.fromkeys(("File", "Library", "files_under", "why_no_files"), "documents.index.files"),
    "load_tables": "documents.data",
    "part_of": "documents.parts",
    "passages_of": "documents.index.passages",
    "read_japanese_numeral": "text.figures",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"agent.{_HOMES[name]}"), name)
