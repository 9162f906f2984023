"""PDFs, with a form feed between pages."""

import io
import logging
from collections.abc import Iterator

from agent.core.errors import Unreadable
from agent.documents.document import Block
from agent.documents.outline import blocks_in


def read(data: bytes, encoding: str) -> Iterator[Block]:
    return blocks_in(_text(data, encoding), has_pages=True)


def _text(data: bytes, encoding: str) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages = [page.extract_text().replace("\f", "\n").strip() for page in PdfReader(io.BytesIO(data)).pages]
    if not any(pages):
        raise Unreadable("a PDF with no text, perhaps a scan (run OCR on it first)")
    return "\n\f".join(pages)
