"""Searching a person's own files."""

from agent import ToolError, context, tool
from agent.documents import Found, Library, why_no_files

_RESULTS = 5


@tool(kind="docs", comes_with=["docs", "attachments"], idempotent=True, unavailable=why_no_files)
def docs(query: str, path: str = "", start: int = 1) -> str:
    """Search the person's own documents and notes, by keywords. `path` keeps to one file or folder.
    Cite a result as [n]."""
    run, start = context(), max(start, 1)
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    library, remarks = Library(run), []
    if not (files := library.in_folder(path)):  # a small model often makes one up, and would stop at an error
        files, remarks = library.in_folder(""), [run.prompt("files.no_folder", folder=path)]
    found = library.search(query, files, start + _RESULTS)
    shown = found[start - 1 :][:_RESULTS]
    lines = list(map(_result, shown)) or [run.prompt("search.nothing")]
    if (last := start - 1 + len(shown)) < len(found):
        lines.append(run.prompt("files.more_passages", first=start, last=last, query=query, path=path))
    remarks += library.remarks([*(each.file for each in shown), *library.unsearchable(files)])
    return "\n".join([*lines, *remarks])


def _result(found: Found) -> str:
    run, place = context(), f"{found.file.name}, {found.passage.place}"
    copies = [file.name for file in found.copies]
    about = run.prompt("files.passage", place=place, headings=found.passage.headings, copies=copies)
    return f"[{run.cite(place, found.url)}] {about} {found.passage.text}".replace("\n", "\n  ")
