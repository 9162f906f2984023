"""Cutting a person's files into passages that can be cited."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

SUFFIXES = (".txt", ".md", ".markdown", ".rst", ".pdf")
_LARGEST_FILE_BYTES = 100 * 2**20
_PASSAGE_CHARACTERS = 700
_SENTENCES = re.compile(rf".{{1,{_PASSAGE_CHARACTERS}}}(?:$|(?<=[.!?])\s|(?<=[。！？]))|.{{1,{_PASSAGE_CHARACTERS}}}")


class Unreadable(Exception):
    pass


@dataclass(frozen=True)
class Passage:
    place: str  # "line 12" or "page 3"
    text: str

    @property
    def fragment(self) -> str:
        return self.place.replace("line ", "L").replace("page ", "page=")


def files_under(root: Path) -> Iterator[tuple[Path, str | None]]:
    """Each file that isn't hidden, and why it can't be searched, if so."""
    if root.is_file():
        yield root, None
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for file in (Path(folder, name) for name in sorted(names + links) if not name.startswith(".")):
            if not Path(os.path.realpath(file)).is_relative_to(root.resolve()):
                yield file, "a link that leads outside"
            elif file.suffix.lower() in SUFFIXES and file.is_file():
                yield file, None
            elif not file.is_dir():
                yield file, "not text, Markdown or PDF"


def passages_of(file: Path) -> list[Passage]:
    try:
        status = file.stat()
        if status.st_size > _LARGEST_FILE_BYTES:
            raise Unreadable(f"over {_LARGEST_FILE_BYTES // 2**20} MB")
        return _read(file, status.st_mtime_ns, status.st_size)
    except UnicodeDecodeError:
        raise Unreadable("not UTF-8") from None
    except OSError as error:
        raise Unreadable(error.strerror) from None


@lru_cache(maxsize=10_000)
def _read(file: Path, *version: int) -> list[Passage]:
    if file.suffix.lower() == ".pdf":
        return _read_pdf(file)
    if "\0" in (text := file.read_text(encoding="utf-8-sig")):
        raise Unreadable("not UTF-8")
    return [Passage(f"line {line}", passage) for line, passage in _cut(text)]


def _read_pdf(file: Path) -> list[Passage]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = [page.extract_text() for page in PdfReader(file).pages]
    except Exception as error:
        raise Unreadable("a damaged or encrypted PDF") from error
    if not any(page.strip() for page in pages):
        raise Unreadable("a PDF with no text, perhaps a scan")
    return [Passage(f"page {n}", passage) for n, page in enumerate(pages, 1) for _, passage in _cut(page)]


def _cut(text: str) -> Iterator[tuple[int, str]]:
    """Each passage with its first line. A heading starts one, and so does a paragraph once it is half full."""
    first, passage, after_gap = 0, "", False
    for number, line in enumerate(text.split("\n"), 1):
        for piece in _SENTENCES.findall(" ".join(line.split())):
            room = _PASSAGE_CHARACTERS // 2 if after_gap else _PASSAGE_CHARACTERS
            is_heading = bool(re.fullmatch(r"#[^.。]{0,80}", passage))
            if passage and not is_heading and (piece.startswith("#") or len(passage) + len(piece) > room):
                yield first, passage
                passage = ""
            first, passage = first if passage else number, f"{passage} {piece}".strip()
        after_gap = not line.strip()
    if passage:
        yield first, passage
