"""The files that may be read: those under --docs, and the conversation's attachments."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from agent.config.settings import Settings
from agent.core.errors import ToolError
from agent.documents.convert import LARGEST_FILE_BYTES, read_document
from agent.documents.tool_context import ToolContext

_MOST_CHARACTERS = 20_000_000
_NAMED_TO_THE_MODEL, _NAMED_TO_THE_PERSON = 5, 20
_UNREAD_FOLDERS = ("node_modules", "__pycache__")


@dataclass(frozen=True)
class File:
    name: str
    path: Path | None = None  # an attachment has none
    why_not: str | None = None

    @property
    def url(self) -> str:
        return self.path.as_uri() if self.path else f"attachment:{quote(self.name)}"

    def text(self, run: ToolContext, as_source: bool = False) -> str:
        """`ToolError` says why there is none. `as_source` keeps the markup of HTML."""
        if self.why_not:
            raise ToolError(self.why_not)
        if not self.path:
            return run.attachments[self.name]
        try:
            status = self.path.stat()
            if status.st_size > LARGEST_FILE_BYTES:
                raise ToolError(f"over {LARGEST_FILE_BYTES // 2**20} MB")
            return _read(self.path, as_source, run.settings.codec, status.st_mtime_ns, status.st_size)
        except OSError as error:
            raise ToolError(f"closed to us ({error.strerror})") from None


@lru_cache(maxsize=10_000)
def _read(path: Path, as_source: bool, encoding: str, *version: int) -> str:
    name = "" if as_source and path.suffix.lower().startswith(".htm") else path.name
    return read_document(path.read_bytes(), name, encoding).text


def why_no_files(settings: Settings) -> str | None:
    for path in settings.docs:
        if not path.exists():
            return f"{path} doesn't exist."
        if not any(not file.why_not for file in files_under(path)):
            return f"{path} holds no file that can be read."
    return None if settings.docs else "give --docs PATH to turn it on."


class Library:
    """The files that a tool call may read."""

    def __init__(self, run: ToolContext) -> None:
        self._run = run
        self.by_name = {name: File(name) for name in run.attachments}
        for root in dict.fromkeys(run.settings.docs):
            for file in files_under(root):
                # Where two folders hold the same name, the later has its folder's in front.
                names = (file.name, f"{(root if root.is_dir() else root.parent).name}/{file.name}", str(file.path))
                name = next((name for name in names if name not in self.by_name), names[-1])
                self.by_name[name] = replace(file, name=name)

    def in_folder(self, folder: str) -> list[File]:
        """It may be named from the top folder, with that, or in full."""
        prefix = Path(folder.strip().replace("\\", "/"))
        places = [root.parent / prefix for root in self._run.settings.docs]
        inside = Path(prefix.as_posix().strip("/"))
        return [
            file
            for name, file in self.by_name.items()
            if Path(name).is_relative_to(inside) or (file.path and any(map(file.path.is_relative_to, places)))
        ]

    def texts(self, chosen: Iterable[File], as_source: bool = False) -> tuple[list[tuple[File, str]], list[str]]:
        """Each file with its text, and a line for the model about those that have none. The person is told too."""
        run, read, unread, size = self._run, [], [], 0
        for file in chosen:
            try:
                read.append((file, file.text(run, as_source)))
            except ToolError as cause:
                unread.append(f"{file.name}, {cause}")
            else:
                size += len(read[-1][1])
            if size > _MOST_CHARACTERS:
                raise ToolError(run.prompt("search.too_many_documents", limit=f"{_MOST_CHARACTERS:,}"))
        if not unread:
            return read, []
        run.warn(f"--docs skipped: {'; '.join(_first(unread, _NAMED_TO_THE_PERSON))}.")
        return read, [run.prompt("search.unread_files", files=_first(unread, _NAMED_TO_THE_MODEL))]


def _first(names: list[str], count: int) -> list[str]:
    if len(names) <= count:
        return names
    return [*names[:count], f"+{len(names) - count:,}"]


def files_under(root: Path) -> Iterator[File]:
    """Hidden files are left out, and so are links to them."""
    if root.is_file():
        yield File(root.name, root)
    inside = root.resolve()
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _UNREAD_FOLDERS)
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names + links) if not name.startswith(".")):
            name = path.relative_to(root).as_posix()
            if _leads_outside(path, inside):
                yield File(name, path, "a link that leads outside")
            elif not path.is_dir():
                yield File(name, path, None if path.is_file() else "not a plain file")


def _leads_outside(path: Path, root: Path) -> bool:
    target = Path(os.path.realpath(path))
    return not target.is_relative_to(root) or any(part[0] == "." for part in target.relative_to(root).parts)
