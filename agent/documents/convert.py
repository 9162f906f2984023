"""Turning a file's bytes into text."""

import io
import logging
import os
import re
import warnings
import zipfile
from collections.abc import Callable
from datetime import datetime
from pathlib import PurePath
from typing import Any

import filetype

from agent.core.errors import Unreadable, has_extra, install_command

LARGEST_FILE_BYTES = 100 * 2**20
PAGE_BREAK = "\f"  # between the pages of a PDF
_LARGEST_UNPACKED_BYTES = 500 * 2**20
_IMAGES = {"png", "jpg", "gif", "webp"}  # what the providers take
_RUBY = re.compile(rb"<w:ruby>.{0,5000}?<w:rubyBase>(.{0,5000}?)</w:rubyBase>\s*</w:ruby>", re.DOTALL)
_OLD_OFFICE = {"doc": "docx", "xls": "xlsx", "ppt": "pptx"}


def kind_of(data: bytes, name: str = "") -> str:
    """A suffix without its dot. What the bytes say counts before what the name says."""
    suffix = PurePath(name).suffix.lower().removeprefix(".")
    head = data[:8192]
    if b"\0" not in head and not head.startswith((b"%PDF-", b"\xff\xd8\xff")):  # text can start with "GIF" too
        return suffix if suffix in _READERS else "txt"
    found = str(filetype.guess_extension(head) or "")
    return suffix if found in ("", "zip") or suffix in _OLD_OFFICE else found.replace("apng", "png")


def image_type(data: bytes) -> str | None:
    return str(filetype.guess_mime(data)).replace("apng", "png") if kind_of(data) in _IMAGES else None


def is_document(data: bytes) -> bool:
    return kind_of(data) in _READERS.keys() | _IMAGES


def to_text(data: bytes, name: str = "", encoding: str = "utf-8-sig") -> str:
    if len(data) > LARGEST_FILE_BYTES:
        raise Unreadable(f"over {LARGEST_FILE_BYTES // 2**20} MB")
    if not data:
        return ""
    kind = kind_of(data, name)
    if kind in _OLD_OFFICE:
        raise Unreadable(f"in Office's old format; save it as .{_OLD_OFFICE[kind]}")
    if kind not in _READERS:
        if (mime := filetype.guess_mime(data)) and b"\0" in data[:8192] and not encoding.startswith("utf-16"):
            raise Unreadable(f"not text or a document ({mime})")
        return decoded(data, encoding)
    if kind != "pdf" and not has_extra("files"):
        raise Unreadable(f"a kind of file that needs the 'files' extra ({install_command('files')})")
    if kind in ("html", "htm"):
        data = decoded(data, encoding).encode()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _READERS[kind](io.BytesIO(data))
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"a damaged or encrypted {kind.upper()} file") from error


def decoded(data: bytes, encoding: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        name, advice = encoding.removesuffix("-sig").upper(), "give --encoding, such as shift_jis or utf-16"
        raise Unreadable(f"not {name} text (for another encoding, {advice})") from None
    if "\0" in text:
        raise Unreadable("not text, as it holds a NUL character (for UTF-16, give --encoding utf-16)")
    return text


def _pdf(file: io.BytesIO) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages = [page.extract_text().replace(PAGE_BREAK, "\n").strip() for page in PdfReader(file).pages]
    if not any(pages):
        raise Unreadable("a PDF with no text, perhaps a scan (run OCR on it first)")
    return f"\n{PAGE_BREAK}".join(pages)


def _with_markitdown(converter: str) -> Callable[[io.BytesIO], str]:
    def read(file: io.BytesIO) -> str:
        # markitdown imports ONNX Runtime, which sends usage events unless it is told not to beforehand.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        from markitdown import StreamInfo, converters

        return str(getattr(converters, converter)().convert(file, StreamInfo(charset="utf-8")).markdown)

    return read


def _word(file: io.BytesIO) -> str:
    """The converter would drop a word that has furigana."""
    source, plain = zipfile.ZipFile(file), io.BytesIO()
    _check_unpacked_size(source)
    with zipfile.ZipFile(plain, "w") as copy:
        for name in source.namelist():
            copy.writestr(
                name, _RUBY.sub(rb"</w:r>\1<w:r>", source.read(name)) if name.endswith(".xml") else source.read(name)
            )
    return _with_markitdown("DocxConverter")(io.BytesIO(plain.getvalue()))


def _check_unpacked_size(package: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in package.infolist()) > _LARGEST_UNPACKED_BYTES:
        raise Unreadable(f"over {_LARGEST_UNPACKED_BYTES // 2**20} MB once unpacked")


def _workbook(file: io.BytesIO) -> str:
    """markitdown would go through pandas, which makes 7 of "007" and NaN of an empty cell."""
    import openpyxl

    _check_unpacked_size(zipfile.ZipFile(file))
    values, formulas = (openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False))
    lines = []
    for sheets in zip(values.worksheets, formulas.worksheets, strict=True):
        lines.append(f"## {sheets[0].title}")
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write a wrong size
        for row in zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True):
            cells = [_shown(formula if value is None else value) for value, formula in zip(*row, strict=True)]
            lines += [" | ".join(" ".join(cell.split()) for cell in cells)] * any(cells)
    return "\n".join(lines)


def _shown(cell: Any) -> str:
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "" if cell is None else str(cell)


_READERS = {
    "pdf": _pdf,
    "docx": _word,
    "pptx": _with_markitdown("PptxConverter"),
    "html": _with_markitdown("HtmlConverter"),
    "htm": _with_markitdown("HtmlConverter"),
    "xlsx": _workbook,
    "xlsm": _workbook,
}
