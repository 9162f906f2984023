"""PDFs. A page that is a picture, or whose fonts don't name their letters, is read by OCR or said to be unread."""

from collections.abc import Iterator

from agent.core.errors import Unreadable, has_extra, install_command
from agent.documents.document import Block, Paragraph, Place, Remark
from agent.documents.layout.blocks import Layout


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    from agent.documents.readers.pdf.letters import UNKNOWN
    from agent.documents.readers.pdf.pages import pages_of

    layout, has_text, unread = Layout(), False, set()
    for number, page in enumerate(pages_of(data, False), 1):
        if page is None:
            yield Remark("pdf.damaged", str(number))
            continue
        if page.is_scan or page.is_garbled:
            unread.add(entry := "pdf.garbled" if page.is_garbled else "pdf.scans")
            yield Remark(entry, str(number))
        elif any(UNKNOWN in run.text for layer in page.layers for run in layer.runs):
            yield Remark("pdf.unknown_letters", str(number))
        for layer in page.layers:
            if page.is_garbled:
                layer.runs = [run for run in layer.runs if run.text.count(UNKNOWN) < len(run.text) / 4]
            has_text = has_text or bool(layer.runs)
            yield from layout.blocks(layer, Place(page=number))
        yield from (Paragraph(comment, Place(page=number), "comment") for comment in page.comments)
    if unread and not has_text:
        cause = (
            "a scan with no text" if "pdf.scans" in unread else "a PDF whose fonts don't say which letters they draw"
        )
        raise Unreadable(f"{cause}, so it needs the 'ocr' extra. Run: {install_command('ocr')}")
