"""The column `attach`. A row holds only its files' paths until its turn comes, so memory doesn't grow with the rows."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agent.batch.questions import QuestionFile, Row, cell_text
from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.documents.convert import LARGEST_FILE_BYTES
from agent.documents.reading import read_attachment
from agent.messages.attachments import Attachment
from agent.text.strings import one_line

Files = dict[str, str]  # each path, with the digest of what it held when its row was read
_SEPARATORS = (r"[\r\n;；]", "[,、，]")


class AttachColumn:
    def __init__(self, questions: QuestionFile) -> None:
        self._questions, self._name = questions, questions.find_column([["attach"]]) or ""

    def files_of(self, row: Row) -> Files:
        cell = row.get(self._name) if self._name else None
        texts = map(cell_text, cell if isinstance(cell, list) else [cell])
        return {path: _digest(path) for text in texts for path in self._paths(text, _SEPARATORS)}

    @property
    def is_used(self) -> bool:
        return bool(self._name) and any(cell_text(row.get(self._name) or "") for row in self._questions)

    def _paths(self, text: str, separators: Sequence[str]) -> Iterator[str]:
        """A name may hold a separator, so a text is split only if it names no file."""
        if not (name := text.strip().strip('"')):  # Windows copies a path with quotes
            return
        paths = [str(self._questions.folder / spelling) for spelling in (name, name.replace("\\", "/"))]
        if (found := next(filter(os.path.isfile, paths), None)) or not separators:
            yield found or paths[0]
            return
        for part in re.split(separators[0], text):
            yield from self._paths(part, separators[1:])


def read_files(files: Files, settings: Settings) -> list[Attachment]:
    attachments = []
    for path, digest in files.items():
        if not os.path.isfile(path):  # noqa: PTH113, since Path's raises on a name that is too long
            raise UsageError(f"Can't attach {one_line(path, 300)}: there is no such file.")
        attachments.append(read_attachment(Path(path), settings))
        if _digest(path) != digest:  # or the answer would be saved as that of the earlier contents
            raise UsageError(f"{path} changed while the questions were being asked. Run the command again.")
    return attachments


def _digest(path: str) -> str:
    """Empty if it can't be attached."""
    digests = []
    for file in map(Path, (path, f"{path}-wal")):  # SQLite's newest rows may be there alone
        with suppress(OSError, ValueError):
            if file.is_file() and 0 < file.stat().st_size <= LARGEST_FILE_BYTES:
                with file.open("rb") as stream:
                    digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return "".join(digests)
