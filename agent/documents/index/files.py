"""The files under a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from agent.core.errors import Unreadable
from agent.documents.convert import LARGEST_FILE_BYTES
from agent.documents.decoding import decoded

if TYPE_CHECKING:
    from agent.config.settings import Settings

_UNREAD_FOLDERS = ("node_modules", "__pycache__")
_HIDDEN = (".", "~$")  # the second is Office's mark for a file that it has open


@dataclass(frozen=True)
class File:
    name: str
    path: Path | None = None  # an attachment has none
    why_not: str | None = None

    @property
    def url(self) -> str:
        return self.path.as_uri() if self.path else f"attachment:{quote(self.name)}"

    def data(self) -> bytes:
        """`ToolError` says why it can't be read."""
        if self.why_not or not self.path:
            raise Unreadable(self.why_not or "not on disk")
        try:
            if self.path.stat().st_size > LARGEST_FILE_BYTES:
                raise Unreadable(f"over {LARGEST_FILE_BYTES // 2**20} MB")
            return self.path.read_bytes()
        except OSError as error:
            raise Unreadable(f"closed to us ({error.strerror})") from None

    def markup(self, encoding: str) -> str | None:
        """Of an HTML file that can be read as plain text."""
        if self.name.lower().endswith((".html", ".htm", ".xhtml")):
            with suppress(Unreadable):
                return decoded(self.data(), encoding)
        return None


def why_no_files(settings: "Settings") -> str | None:
    for path in settings.docs:
        if not path.exists():
            return f"{path} doesn't exist."
        if not any(not file.why_not for file in files_under(path)):
            return f"{path} holds no file that can be read."
    return None if settings.docs else "give --docs PATH to turn it on."


def files_under(root: Path) -> Iterator[File]:
    """Hidden files are left out, and so are links to them."""
    if root.is_file():
        yield File(root.name, root)
        return
    inside, folders = root.resolve(), [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield File(prefix or root.name, folder, f"closed to us ({error.strerror})")
            continue
        below = []
        for entry in (entry for entry in entries if not entry.name.startswith(_HIDDEN)):
            name, path = prefix + entry.name, folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                below.append((path, f"{name}/"))
            elif entry.is_symlink() and _leads_outside(path, inside):
                yield File(name, path, "a link that leads outside")
            elif entry.is_file(follow_symlinks=False) or path.is_file():
                yield File(name, path)
            elif not path.is_dir():
                yield File(name, path, "not a plain file")
        folders += [each for each in reversed(below) if each[0].name not in _UNREAD_FOLDERS]


def _leads_outside(path: Path, root: Path) -> bool:
    target = Path(os.path.realpath(path))
    return not target.is_relative_to(root) or any(part[0] == "." for part in target.relative_to(root).parts)
