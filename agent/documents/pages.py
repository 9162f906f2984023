"""Reading what was downloaded."""

import codecs
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from agent.core.errors import has_extra
from agent.documents.convert import kind_of, read_document
from agent.documents.document import Document
from agent.documents.download import Download
from agent.documents.readers.html import main_text

_DECLARED_ENCODING = re.compile(rb"""<meta[^<>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_JAPANESE_WINDOWS = {"shift_jis", "shift-jis", "sjis", "x-sjis", "windows-31j"}  # browsers take them all for this


def read_page(got: Download, encoding: str) -> Document:
    """Of a web page, the main text alone. `encoding` is for one that declares none."""
    is_html = "html" in got.media_type and kind_of(got.data) != "pdf"
    encoding = _declared_encoding(got, is_html) or encoding
    if is_html and has_extra("web"):
        return Document(main_text(got.data, encoding))
    name = "page.html" if is_html else PurePosixPath(unquote(urlsplit(got.url).path)).name
    return read_document(got.data, name, encoding)


def _declared_encoding(got: Download, is_html: bool) -> str | None:
    in_page = _DECLARED_ENCODING.search(got.data[:4096]) if is_html else None
    declared = (got.charset or (in_page[1].decode() if in_page else "")).lower()
    try:
        name = codecs.lookup("cp932" if declared in _JAPANESE_WINDOWS else declared).name
    except LookupError:
        return None
    return "utf-8-sig" if name == "utf-8" else name
