"""Listing a person's files, or every line of them that holds a word."""

from agent import context, tool
from agent.documents import Library, part_of, why_no_files

_BEFORE, _LONGEST_LINE = 100, 300


@tool(kind="list_files", comes_with=["docs", "attachments"], idempotent=True, unavailable=why_no_files)
def list_files(folder: str = "", containing: str = "", start: int = 1) -> str:
    """List the person's files. With `containing`, list every line in them that holds that text."""
    run, arguments = context(), {"folder": folder, "containing": containing}
    library, remarks = Library(run), []
    if not (chosen := library.in_folder(folder)):  # a small model often makes one up, and would stop at an error
        chosen, remarks = library.in_folder(""), [run.prompt("files.no_folder", folder=folder)]
    if not (wanted := containing.lower()):
        names = "\n".join(file.name for file in chosen if not file.why_not) or run.prompt("files.none")
        return "\n".join([part_of(run, names, "list_files", arguments, start), *remarks])
    read, about_unread = library.texts(chosen, as_source=True)
    lines = [
        f"{file.name}:{number}: {_around(line.strip(), wanted)}"
        for file, text in read
        for number, line in enumerate(text.split("\n"), 1)
        if wanted in line.lower()
    ]
    listing = part_of(run, "\n".join(lines) or run.prompt("files.no_lines"), "list_files", arguments, start)
    return "\n".join([listing, *remarks, *about_unread])


def _around(line: str, wanted: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    return f"…{line[max(line.lower().find(wanted) - _BEFORE, 0) :][:_LONGEST_LINE]}…"
