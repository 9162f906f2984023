"""What the index keeps of one file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import Unreadable
from agent.documents.convert import read_document
from agent.documents.document import Remark
from agent.documents.index.files import File
from agent.documents.index.passages import Passage, passages_in
from agent.text.ranking import fold, terms

_BESIDE_DIGITS = re.compile(r"(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z])")


@dataclass(frozen=True)
class Entry:
    text: str = ""
    passages: Sequence[tuple[Passage, str, str]] = ()  # each with the words of its headings and of its text
    remarks: Sequence[Remark] = ()
    problem: str | None = None  # why it can't be read
    follows_encoding: bool = True  # --encoding may change how it is read


def words_of(text: str) -> list[str]:
    """FY2024 is found by 2024."""
    return terms(_BESIDE_DIGITS.sub(" ", fold(text)))


def with_words(passages: Iterable[Passage]) -> list[tuple[Passage, str, str]]:
    return [(each, " ".join(words_of(each.headings)), " ".join(words_of(each.text))) for each in passages]


def entry_of(path: Path, encoding: str) -> Entry:
    try:
        data = File(path.name, path).data()
        document = read_document(data, path.name, encoding)
    except Unreadable as cause:
        return Entry(problem=str(cause))
    is_text = b"\0" not in data[:8192] and not data.startswith(b"%PDF-")
    return Entry(document.text, with_words(passages_in(document.blocks)), document.remarks, follows_encoding=is_text)
