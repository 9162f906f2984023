"""A PDF's page as a picture for a person, with where some of its words are."""

import io
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pypdfium2

from agent.core.errors import Unreadable
from agent.documents.readers.pdf.pages import LOCK, opened
from agent.documents.readers.pdf.streams import check_unpacked_size

_LONGEST_SIDE = 1800
Find = Callable[[str], Sequence[tuple[int, int]]]  # from a page's text to the spans that are wanted


@dataclass(frozen=True)
class ShownPage:
    number: int
    count: int  # of the document's pages
    png: bytes
    size: tuple[int, int]
    boxes: list[tuple[int, int, int, int]]  # left, top, width and height, in the picture


def shown_page(data: bytes, number: int | None, find: Find) -> ShownPage:
    """With no `number`, it is the page on which most is found."""
    check_unpacked_size(data)
    with LOCK, closing(opened(data)) as document:
        try:
            count = len(document)
            number = number or 1 + max(range(count), key=lambda index: _found_on(document, index, find), default=0)
            with closing(document[number - 1]) as page:
                return _shown(page, number, count, find)
        except pypdfium2.PdfiumError as error:
            raise Unreadable(f"a PDF with no page {number} that can be shown") from error


def _found_on(document: Any, index: int, find: Find) -> int:
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        return sum(end - start for start, end in find(text.get_text_range()))


def _shown(page: Any, number: int, count: int, find: Find) -> ShownPage:
    scale, png, boxes = _LONGEST_SIDE / max(*page.get_size(), 1), io.BytesIO(), []
    with closing(page.render(scale=scale)) as bitmap, closing(page.get_textpage()) as text:
        bitmap.to_pil().save(png, "PNG", compress_level=1)
        place = bitmap.get_posconv(page).to_bitmap  # it allows for a page that is turned or cropped
        for start, end in find(_by_index(text)):
            for index in range(text.count_rects(start, end - start)):
                left, bottom, right, top = text.get_rect(index)
                (x1, y1), (x2, y2) = place(left, top), place(right, bottom)
                boxes.append((min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1)))
        return ShownPage(number, count, png.getvalue(), (bitmap.width, bitmap.height), boxes)


def _by_index(text: Any) -> str:
    """A letter for each of PDFium's indices, which its own text of the page doesn't promise."""
    codes = (pypdfium2.raw.FPDFText_GetUnicode(text.raw, index) for index in range(text.count_chars()))
    return "".join(chr(code) if code <= 0x10FFFF else " " for code in codes)
