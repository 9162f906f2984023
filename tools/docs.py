"""Searching a person's own files."""

from pathlib import PurePath

from agent import ToolError, context, tool
from agent.documents import Library, passages_of, why_no_files

_RESULTS = 4
_PASSAGE_CHARACTERS = 700


@tool(kind="docs", comes_with=["docs", "attachments"], idempotent=True, unavailable=why_no_files)
def docs(query: str, start: int = 1) -> str:
    """Search the person's own documents and notes, by keywords. Cite a result as [n]."""
    run, start = context(), max(start, 1)
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    library = Library(run)
    read, about_unread = library.texts(library.by_name.values())
    passages = [
        (file, passage)
        for file, text in read
        for passage in passages_of(text, _PASSAGE_CHARACTERS, file.name.lower().endswith(".pdf"))
    ]
    scores = run.scores(query, [f"{PurePath(file.name).stem} {passage.text}" for file, passage in passages])
    matches = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])
    lines = []
    for file, passage in (passages[n] for n in matches[start - 1 :][:_RESULTS]):
        place = f"{file.name}, {passage.place}"
        lines.append(f"[{run.cite(place, f'{file.url}#{passage.fragment}')}] {place}: {passage.text}")
    if (last := start - 1 + len(lines)) < len(matches):
        lines.append(run.prompt("files.more_passages", first=start, last=last, total=len(matches), query=query))
    return "\n".join([*(lines or [run.prompt("search.nothing")]), *about_unread])
