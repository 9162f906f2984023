"""What a report holds, in whatever format it is written."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Literal

from markdown_it import MarkdownIt

from agent.documents.convert import image_type
from agent.events import Result
from agent.evidence.notes import WITHOUT_NOTES, is_json, notes_on
from agent.text.markdown import parser_for
from agent.text.strings import one_line, strip_controls

_TITLE_CHARACTERS = 200
_PICTURES = ("image/png", "image/jpeg")  # what every format can hold
# Word calls a whole document damaged if one link is malformed.
_SAFE_LINK = re.compile(r'(?:https?://[\w.-]+(?::\d{1,5})?(?=[/?#]|$)|file:///(?!/))[^\s<>"\\]*')


@dataclass
class Block:
    """Only an `answer` is read as Markdown."""

    kind: Literal["title", "heading", "question", "answer", "note", "quote", "code", "picture"]
    text: str
    link: str = ""  # follows a note's text
    picture: bytes = b""

    def __post_init__(self) -> None:
        self.text = re.sub("[\ufffe\uffff]", "", strip_controls(self.text))  # XML has no way to write these

    @property
    def data_url(self) -> str:
        return f"data:{image_type(self.picture)};base64,{base64.b64encode(self.picture).decode()}"


def inert_parser(answer: str) -> MarkdownIt:
    """HTML, links and images stay as they were written."""
    return parser_for(answer).disable(["link", "autolink", "image"])


def of_an_answer(question: str, result: Result) -> list[Block]:
    blocks = [Block("title", one_line(question, _TITLE_CHARACTERS)), *_of_a_result(result)]
    if not any(notes_on(result)) and result.support in WITHOUT_NOTES:
        blocks.append(Block("note", WITHOUT_NOTES[result.support]))
    return blocks


def of_a_conversation(turns: Sequence[tuple[str, Result]]) -> Iterator[Block]:
    for question, result in turns:
        yield from (Block("heading", "You"), Block("question", question), Block("heading", "Agent"))
        yield from _of_a_result(result)


def _of_a_result(result: Result) -> Iterator[Block]:
    if answer := result.answer:
        if answer[0] in "{[" and is_json(answer):
            yield Block("code", answer)
        else:  # "42." would be taken for a list
            yield Block("note" if re.fullmatch(r"\d+[.)]", answer) else "answer", answer)
    if result.error:
        yield Block("note", result.error)
    yield from (_of_a_file(Path(file)) for file in result.files)
    links = {source.url for source in result.sources if _SAFE_LINK.fullmatch(source.url) and source.url.isprintable()}
    for note in notes_on(result):
        if note.lstrip("\n").startswith("    "):
            yield Block("code", dedent(note))
            continue
        line, _, quote = note.partition("\n> ")
        title, _, url = line.rpartition(" ")
        yield Block("note", title, url) if url in links else Block("note", line)
        if quote:
            yield Block("quote", quote)


def _of_a_file(file: Path) -> Block:
    try:
        with file.open("rb") as stream:
            if image_type(start := stream.read(8192)) in _PICTURES:
                return Block("picture", file.name, picture=start + stream.read())
    except OSError:
        return Block("note", f"File, since removed: {file.name}")
    return Block("note", f"File: {file.name}")
