"""Reading one of a person's files."""

import difflib
import os
import unicodedata
from pathlib import Path

from agent import ToolError, context, tool
from agent.documents import File, Library, part_of, why_no_files


@tool(kind="read_file", comes_with=["docs", "attachments"], idempotent=True, unavailable=why_no_files)
def read_file(path: str, start: int = 1, end: int = 0, column: int = 0, source: bool = False) -> str:
    """Read one of the person's files or attachments, from the line `start`, and as far as `end` if that is given.
    `source` gives HTML with its markup."""
    run, library = context(), Library(context())
    file = _find(path, library)
    try:
        text = (source and file.markup(run.settings.codec)) or library.text(file)
    except ToolError as cause:
        raise ToolError(run.prompt("files.unreadable", name=file.name, cause=cause)) from None
    part = part_of(run, text, "read_file", {"path": file.name, "source": source}, start, end, column)
    return "\n".join([f"[{run.cite(file.name, file.url)}] {file.name}", part, *library.remarks([file])])


def _find(path: str, library: Library) -> File:
    """Only among the listed files, so no path can lead elsewhere."""
    known = {unicodedata.normalize("NFC", name): file for name, file in library.by_name.items()}
    written = unicodedata.normalize("NFC", path.strip())
    if file := known.get(written) or known.get(Path(os.path.normpath(written.replace("\\", "/"))).as_posix()):
        return file
    places = [os.path.normpath(root.parent / written) for root in context().settings.docs]  # with the folder's name
    if file := next((file for file in known.values() if file.path and os.path.normpath(file.path) in places), None):
        return file
    close = [name for name in known if Path(name).name == written] or difflib.get_close_matches(written[:200], known)
    raise ToolError(context().prompt("files.no_such_file", path=path, close=close[:3]))
