"""Searching a person's own text, Markdown and PDF files."""

from pathlib import Path

from agent import Settings, ToolError, context, tool

from ._passages import SUFFIXES, Passage, Unreadable, files_under, passages_of

_RESULTS = 4
_NAMED_TO_THE_MODEL, _NAMED_TO_THE_PERSON = 5, 20
_MOST_CHARACTERS = 20_000_000


def _without_files(settings: Settings) -> str | None:
    for path in settings.docs:
        if not path.exists():
            return f"{path} doesn't exist."
        if not any(why_not is None for _, why_not in files_under(path)):
            return f"{path} holds no {', '.join(SUFFIXES)} file."
    return None if settings.docs else "give --docs PATH to turn it on."


@tool(unavailable=_without_files, metadata={"input": "query"})
def docs(query: str) -> str:
    """Search the person's own documents and notes, by keywords."""
    run = context()
    if not query.strip():
        raise ToolError(run.prompt("search.empty_query"))
    passages, unread = _collect(run.settings.docs)
    scores = run.scores(query, [f"{file.stem} {passage.text}" for _, file, passage in passages])
    lines = []
    for n in sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])[:_RESULTS]:
        name, file, passage = passages[n]
        lines.append(f"{name}, {passage.place}: {passage.text}")
        run.cite(f"{name}, {passage.place}", f"{file.as_uri()}#{passage.fragment}")
    lines = lines or [run.prompt("search.nothing")]
    if unread:
        lines.append(run.prompt("search.unread_files", files=_first(unread, _NAMED_TO_THE_MODEL)))
        run.warn(f"--docs skipped: {'; '.join(_first(unread, _NAMED_TO_THE_PERSON))}.")
    return "\n".join(lines)


def _first(names: list[str], count: int) -> list[str]:
    if len(names) <= count:
        return names
    return [*names[:count], f"+{len(names) - count:,}"]


def _collect(roots: list[Path]) -> tuple[list[tuple[str, Path, Passage]], list[str]]:
    """Each passage with its file's name and path, and the files that can't be read."""
    passages, unread, size = [], [], 0
    files = {file: (root, why_not) for root in roots for file, why_not in files_under(root)}
    for file, (root, why_not) in files.items():
        name = file.name if file == root else file.relative_to(root).as_posix()
        try:
            if why_not:
                raise Unreadable(why_not)
            found = passages_of(file)
        except Unreadable as cause:
            unread.append(f"{name}, {cause}")
            continue
        passages += [(name, file, passage) for passage in found]
        if (size := size + sum(len(passage.text) for passage in found)) > _MOST_CHARACTERS:
            raise ToolError(context().prompt("search.too_many_documents", limit=f"{_MOST_CHARACTERS:,}"))
    return passages, unread
