"""Writing a report in the format that its name ends in. No file is replaced."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from itertools import chain, count
from pathlib import Path

from agent.config.paths import writing
from agent.core.errors import UsageError, require_extra
from agent.reports.blocks import Block

FORMATS = {
    **dict.fromkeys((".md", ".markdown", ".txt"), "markdown"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".docx": "word",
}


def check_place(file: Path) -> None:
    """Before the work whose report goes there."""
    _format_of(file.suffix)
    try:
        with suppress(FileNotFoundError):
            file.lstat()
            raise UsageError(f"{file} already exists. Name another file.")
        tempfile.TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise UsageError(f"Can't write {file}: {error.strerror}.") from None


def save_report(file: Path, blocks: Iterable[Block], title: str = "") -> Path:
    """Returns where it went: under a numbered name, if its own has been taken since `check_place`."""
    content = report_content(file.suffix, list(blocks), title)
    names = chain([file], (file.with_stem(f"{file.stem} ({number})") for number in count(2)))
    with writing(free := next(name for name in names if not os.path.lexists(name))) as partial:
        partial.write_bytes(content)
    return free


def report_content(suffix: str, blocks: list[Block], title: str = "") -> bytes:
    module = import_module(f"agent.reports.{_format_of(suffix)}")
    return bytes(module.content(blocks, Block("title", title).text[:200] or blocks[0].text))


def _format_of(suffix: str) -> str:
    """`UsageError`, if it needs an extra that isn't there."""
    if (name := FORMATS.get(suffix.lower(), "markdown")) == "word":
        require_extra("docx", "Writing a .docx")
    return name
