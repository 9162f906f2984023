"""Listing a person's files, or every line of them that holds a word."""

import unicodedata
from collections.abc import Iterator
from itertools import islice

from agent import context, tool
from agent.documents import Library, part_of, why_no_files

_BEFORE, _LONGEST_LINE = 100, 300
_MOST_LINES = 10_000


@tool(kind="list_files", comes_with=["docs", "attachments"], idempotent=True, unavailable=why_no_files)
def list_files(folder: str = "", containing: str = "", start: int = 1) -> str:
    """List the person's files. With `containing`, list every line in them that holds that text."""
    run, arguments = context(), {"folder": folder, "containing": containing}
    library, remarks = Library(run), []
    if not (chosen := library.in_folder(folder)):  # a small model often makes one up, and would stop at an error
        chosen, remarks = library.in_folder(""), [run.prompt("files.no_folder", folder=folder)]
    if not (wanted := _folded(containing)):
        names = "\n".join(file.name for file in chosen if not file.why_not) or run.prompt("files.none")
        return "\n".join([part_of(run, names, "list_files", arguments, start), *remarks])
    lines: list[str] = []
    for file, text in library.texts(chosen):
        found = _lines_with(wanted, file.name, file.markup(run.settings.codec) or text)
        lines += islice(found, _MOST_LINES - len(lines))
    if len(lines) == _MOST_LINES:
        remarks.append(run.prompt("files.too_many_lines", limit=_MOST_LINES))
    listing = part_of(run, "\n".join(lines) or run.prompt("files.no_lines"), "list_files", arguments, start)
    return "\n".join([listing, *remarks, *library.remarks(chosen)])


def _lines_with(wanted: str, name: str, text: str) -> Iterator[str]:
    if wanted in (folded := _folded(text)):
        for number, (line, plain) in enumerate(zip(text.split("\n"), folded.split("\n"), strict=True), 1):
            if (place := plain.find(wanted)) >= 0:
                yield f"{name}:{number}: {_around(line, place).strip()}"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _around(line: str, place: int) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    return f"…{unicodedata.normalize('NFC', line)[max(place - _BEFORE, 0) :][:_LONGEST_LINE]}…"
