"""PowerPoint files."""

from agent.documents.readers.shared import with_markitdown


def text(data: bytes, encoding: str) -> str:
    return with_markitdown("PptxConverter", data)
