"""What goes under an answer, to say what it rests on."""

import json
import re
from collections.abc import Iterator
from textwrap import indent

from agent.events import Result, Source, Support
from agent.text.strings import one_line, strip_controls

WITHOUT_NOTES: dict[Support | None, str] = {
    "model": "From the model alone, with no source.",
    "sources": "From the tools' results or the attachments.",
}
_TITLE_CHARACTERS, _LONGEST = 80, 2000
_ACTIVE = re.compile(r"<(?=[A-Za-z/!?])|(?<=\])[(:]|!(?=\[)")  # Markdown would make HTML, a link or an image of it
_LISTED = re.compile(r"^\[(\d{1,5})\] (.*) (\S+)\n> (.*)$", re.MULTILINE)


def notes_on(result: Result) -> Iterator[str]:
    """Paragraphs. Others' text is on one line or behind a margin, so that none of it can pass for ours."""
    cited = [source for source in result.sources if source.cited]
    if listed := cited or ([] if result.searched else result.sources):
        yield "Sources:" if any(source.quote for source in listed) or cited else "Consulted:"
        yield from map(_entry, listed)
    if result.queries:
        yield from ("Query:", _as_code(result.queries, "\n\n"))
    if result.sums:
        yield from ("Sum:", _as_code(result.sums))
    if result.support == "not_found":
        yield from ("Not found. Searched:", _as_code(result.searched)) if result.searched else ["Not found."]
    if result.unverified:
        yield warning_on(result)


def warning_on(result: Result) -> str:
    lacking = "; ".join(one_line(each, 200) for each in result.unverified)
    return f"Unsupported. Unverified, since the evidence lacks it: {lacking}"


def with_notes(result: Result) -> str:
    """The answer as Markdown. One that is a JSON object or list stays as it is, for the program that reads it."""
    answer = result.answer or ""
    if result.output is not None or (answer[:1] in "{[" and is_json(answer)):
        return answer
    notes = [note if note.startswith("    ") else _ACTIVE.sub(r"\\\g<0>", note) for note in notes_on(result)]
    return "\n\n".join([answer, *notes])


def is_json(answer: str) -> bool:
    try:
        json.loads(answer)
    except (ValueError, RecursionError):
        return False
    return True


def sources_listed_in(answer: str) -> Iterator[Source]:
    """A front end sends earlier answers back as `with_notes` wrote them, and that is all that is known of them."""
    for number, title, url, quote in _LISTED.findall(answer.partition("\n\nSources:\n\n")[2]):
        yield Source(title, url, number=int(number), quote=re.sub(r"\\(?=[<(:!])", "", quote))


def _entry(source: Source) -> str:
    line = f"{one_line(source.title, _TITLE_CHARACTERS)} {source.url}"
    line = f"[{source.number}] {line}" if source.number else line
    return f"{line}\n> {one_line(source.quote, _LONGEST)}" if source.quote else line


def _as_code(texts: list[str], between: str = "\n") -> str:
    return indent(strip_controls(between.join(text.strip()[:_LONGEST] for text in texts)), "    ")
