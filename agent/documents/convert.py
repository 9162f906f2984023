"""Turning a file's bytes into a document."""

import json
import re
import warnings
from pathlib import PurePath

import filetype

from agent.core.errors import Unreadable
from agent.documents.decoding import decoded
from agent.documents.document import PAGE_BREAK, Block, Document, document_of
from agent.documents.outline import blocks_in
from agent.documents.readers import readers_of
from agent.documents.readers.csv import csv_blocks
from agent.documents.readers.package import COMPOUND_FILE

LARGEST_FILE_BYTES = 100 * 2**20
MOST_CHARACTERS = 20_000_000
_IMAGES = {"png", "jpg", "gif", "webp"}  # what the providers take
_OLD_OFFICE = {"doc": "docx", "ppt": "pptx"}
_UNREAD = {"odt": "docx", "odp": "pptx", "rtf": "docx", "xlsb": "xlsx"}  # with what to save each as
_SEPARATED = {".csv", ".tsv", ".tab"}
_WITH_HEADINGS = {".md", ".markdown", ".mdx", ".txt"}
_JSON = {".json", ".jsonl", ".ndjson", ".ipynb"}
_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[\da-fA-F]{4})+")


class TooLong(Unreadable):
    pass


def kind_of(data: bytes, name: str = "") -> str:
    """A suffix without its dot. What the bytes say counts before what the name says."""
    suffix = PurePath(name).suffix.lower().removeprefix(".")
    head = data[:8192]
    if b"\0" not in head and not head.startswith((b"%PDF-", b"\xff\xd8\xff")):  # text can start with "GIF" too
        return suffix if suffix in readers_of("read") else "txt"
    found = str(filetype.guess_extension(head) or "")
    if found in ("", "zip") or (head.startswith(COMPOUND_FILE) and suffix):
        return suffix
    return found.replace("apng", "png")


def image_type(data: bytes) -> str | None:
    return str(filetype.guess_mime(data)).replace("apng", "png") if kind_of(data) in _IMAGES else None


def is_document(data: bytes) -> bool:
    return kind_of(data) in readers_of("read").keys() | _IMAGES


def read_document(data: bytes, name: str = "", encoding: str = "utf-8", limit: int = MOST_CHARACTERS) -> Document:
    """`limit` is in characters. `ToolError` says why a file can't be read, in words that follow "it is"."""

    def check_length(length: int) -> None:
        if length > limit:
            raise TooLong(f"over {limit:,} characters")

    if len(data) > LARGEST_FILE_BYTES:
        raise Unreadable(f"over {LARGEST_FILE_BYTES // 2**20} MB")
    if not data:
        return Document("")
    kind = kind_of(data, name)
    if kind not in readers_of("read"):
        text = _plain_text(data, kind, encoding)
        check_length(len(text))
        if PurePath(name).suffix.lower() in _JSON:
            text = _ESCAPES.sub(_unescaped, text)
        return Document(text, blocks_of_text(text, name))
    try:
        with warnings.catch_warnings(action="ignore"):
            return document_of(readers_of("read")[kind](data, encoding), check_length)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"a damaged or encrypted {kind.upper()} file") from error


def blocks_of_text(text: str, name: str) -> list[Block]:
    """Of a text file, or of the text that another kind was written as, which is all that is kept of an attachment."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _SEPARATED and (table := csv_blocks(text)):
        return list(table)
    if suffix and suffix not in _WITH_HEADINGS and suffix[1:] not in readers_of("read"):
        return list(blocks_in(text, has_headings=False))
    return list(blocks_in(text, has_pages=suffix == ".pdf" or PAGE_BREAK in text))


def _unescaped(found: re.Match[str]) -> str:
    r"""Many programs write 東 as \u6771, which no search would find. What can't be seen stays as it is written."""
    if found[0] == "\\\\":
        return found[0]
    letters = json.loads(f'"{found[0]}"')
    return "".join(each if each.isprintable() or each == "\u3000" else json.dumps(each)[1:-1] for each in letters)


def _plain_text(data: bytes, kind: str, encoding: str) -> str:
    if kind in _OLD_OFFICE:
        raise Unreadable(f"in Office's old format; save it as .{_OLD_OFFICE[kind]}")
    kind = "rtf" if data.startswith(rb"{\rtf") else kind  # as text it is codes, even for each Japanese letter
    if kind in _UNREAD:
        raise Unreadable(f"in the {kind.upper()} format, which isn't read; save it as .{_UNREAD[kind]}")
    if (mime := filetype.guess_mime(data)) and b"\0" in data[:8192] and not encoding.startswith("utf-16"):
        raise Unreadable(f"not text or a document ({mime})")
    return decoded(data, encoding)
