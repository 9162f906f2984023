"""Documents, their passages and their tables. Names are imported on first use, so that start-up stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.documents.convert import read_document as read_document
    from agent.documents.data import load_tables as load_tables
    from agent.documents.data import open_tables as open_tables
    from agent.documents.document import Document as Document
    from agent.documents.document import Heading as Heading
    from agent.documents.document import Link as Link
    from agent.documents.document import Paragraph as Paragraph
    from agent.documents.document import Place as Place
    from agent.documents.document import Remark as Remark
    from agent.documents.document import Table as Table
    from agent.documents.index.files import File as File
    from agent.documents.index.files import files_under as files_under
    from agent.documents.index.files import why_no_files as why_no_files
    from agent.documents.index.library import Library as Library
    from agent.documents.index.passages import passages_of as passages_of
    from agent.documents.index.search import Found as Found
    from agent.documents.parts import part_of as part_of
    from agent.text.figures import read_japanese_numeral as read_japanese_numeral

_HOMES = {
    **dict.fromkeys(("Document", "Heading", "Link", "Paragraph", "Place", "Remark", "Table"), "documents.document"),
    **dict.fromkeys(("File", "files_under", "why_no_files"), "documents.index.files"),
    "Found": "documents.index.search",
    "Library": "documents.index.library",
    **dict.fromkeys(("load_tables", "open_tables"), "documents.data"),
    "part_of": "documents.parts",
    "passages_of": "documents.index.passages",
    "read_document": "documents.convert",
    "read_japanese_numeral": "text.figures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"agent.{_HOMES[name]}"), name)
