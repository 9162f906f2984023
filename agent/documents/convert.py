"""Turning a file's bytes into text."""

import warnings
from pathlib import PurePath

import filetype

from agent.core.errors import Unreadable
from agent.documents.readers import readers_of
from agent.documents.readers.shared import decoded

LARGEST_FILE_BYTES = 100 * 2**20
_IMAGES = {"png", "jpg", "gif", "webp"}  # what the providers take
_OLD_OFFICE = {"doc": "docx", "xls": "xlsx", "ppt": "pptx"}


def kind_of(data: bytes, name: str = "") -> str:
    """A suffix without its dot. What the bytes say counts before what the name says."""
    suffix = PurePath(name).suffix.lower().removeprefix(".")
    head = data[:8192]
    if b"\0" not in head and not head.startswith((b"%PDF-", b"\xff\xd8\xff")):  # text can start with "GIF" too
        return suffix if suffix in readers_of("text") else "txt"
    found = str(filetype.guess_extension(head) or "")
    return suffix if found in ("", "zip") or suffix in _OLD_OFFICE else found.replace("apng", "png")


def image_type(data: bytes) -> str | None:
    return str(filetype.guess_mime(data)).replace("apng", "png") if kind_of(data) in _IMAGES else None


def is_document(data: bytes) -> bool:
    return kind_of(data) in readers_of("text").keys() | _IMAGES


def to_text(data: bytes, name: str = "", encoding: str = "utf-8-sig") -> str:
    if len(data) > LARGEST_FILE_BYTES:
        raise Unreadable(f"over {LARGEST_FILE_BYTES // 2**20} MB")
    if not data:
        return ""
    kind = kind_of(data, name)
    if kind in _OLD_OFFICE:
        raise Unreadable(f"in Office's old format; save it as .{_OLD_OFFICE[kind]}")
    if kind not in readers_of("text"):
        if (mime := filetype.guess_mime(data)) and b"\0" in data[:8192] and not encoding.startswith("utf-16"):
            raise Unreadable(f"not text or a document ({mime})")
        return decoded(data, encoding)
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(readers_of("text")[kind](data, encoding))
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"a damaged or encrypted {kind.upper()} file") from error
