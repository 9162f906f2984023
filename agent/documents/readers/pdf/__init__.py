"""PDFs. A page that is a picture, or whose fonts don't name their letters, is read by OCR or said to be unread."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent.core.errors import Unreadable, has_extra, install_command
from agent.documents.document import Block, Paragraph, Place, Remark
from agent.documents.layout.blocks import Layout
from agent.documents.layout.runs import UNKNOWN, Layer
from agent.documents.readers.pdf.streams import check_unpacked_size

if TYPE_CHECKING:
    from agent.documents.readers.pdf.pages import Page


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    from agent.documents.readers.pdf.pages import pages_of

    check_unpacked_size(data)
    layout, has_ocr, has_text, entries = Layout(), has_extra("ocr"), False, set()
    for number, page in enumerate(pages_of(data, with_pictures=has_ocr), 1):
        layers, entry = _layers_and_remark(page)
        if entry:
            entries.add(entry)
            yield Remark(entry, str(number))
        for layer in layers:
            has_text = has_text or bool(layer.runs)
            yield from layout.blocks(layer, Place(page=number))
        yield from (Paragraph(comment, Place(page=number), "comment") for comment in page.comments)
    needs_ocr = not has_ocr and entries & {"pdf.scans", "pdf.garbled"}
    if not has_text:
        cause = "whose fonts don't name their letters" if "pdf.garbled" in entries else "with no text, perhaps a scan"
        remedy = f". To read it, add the 'ocr' extra: {install_command('ocr')}" if needs_ocr else ""
        raise Unreadable("a damaged PDF file" if "pdf.damaged" in entries else f"a PDF {cause}{remedy}")
    if needs_ocr:
        yield Remark("pdf.needs_ocr", install_command("ocr"))


def _layers_and_remark(page: "Page") -> tuple[list[Layer], str]:
    from agent.documents.layout.ocr import layers_in

    if page.fault == "garbled":
        for layer in page.layers:
            layer.runs = [run for run in layer.runs if run.text.count(UNKNOWN) < len(run.text) / 4]
    if page.picture is not None and (seen := layers_in(page.picture)):
        if len(_letters(page.layers)) > len(_letters(seen)) / 2:  # exact text is better, where there is enough of it
            return _completed(page.layers, seen), "pdf.from_picture"
        return _completed(seen, page.layers), "pdf.from_picture"
    if page.fault:
        return page.layers, f"pdf.{page.fault}"
    has_unknown = any(UNKNOWN in run.text for layer in page.layers for run in layer.runs)
    return page.layers, "pdf.unknown_letters" if has_unknown else ""


def _completed(layers: list[Layer], others: list[Layer]) -> list[Layer]:
    """With what only the other reading of the page has."""
    known = _letters(layers)
    return layers + [Layer([run for run in other.runs if _letters([Layer([run])]) not in known]) for other in others]


def _letters(layers: list[Layer]) -> str:
    return "".join(letter for layer in layers for run in layer.runs for letter in run.text if letter.isalnum())
