"""PowerPoint files."""

from collections.abc import Iterator

from agent.documents.document import Block
from agent.documents.outline import blocks_in
from agent.documents.readers.package import with_markitdown


def read(data: bytes, encoding: str) -> Iterator[Block]:
    return blocks_in(_text(data, encoding))


def _text(data: bytes, encoding: str) -> str:
    return with_markitdown("PptxConverter", data)
