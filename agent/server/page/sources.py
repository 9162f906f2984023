"""What a citation opens: a PDF's page, a file's text around the quotation, or else what the tool gave of it."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agent.core.errors import Unreadable
from agent.documents.convert import blocks_of_text, kind_of, read_document
from agent.documents.document import Block
from agent.documents.index.files import File, files_under
from agent.documents.index.passages import Passage, passages_in
from agent.documents.originals import original_of
from agent.documents.readers.pdf.showing import ShownPage, shown_page
from agent.documents.reading import is_url
from agent.events import Source
from agent.evidence.sources import lasting_sources, numbered_sources
from agent.messages.attachments import Attachment, files_in
from agent.server.page.chats import Chats
from agent.server.page.marking import Line, marked_lines, spans_of
from agent.store.records import RunRecord
from agent.store.sessions import NO_END

_PASSAGES_AROUND = 8


@dataclass(frozen=True)
class Shown:
    page: ShownPage | None = None
    passages: list[tuple[str, list[Line]]] = field(default_factory=list)  # each under its headings and place
    is_cut: bool = False  # the file has more
    is_as_read: bool = False  # it isn't the source as it is now, but what a tool gave of it
    link: str = ""

    @property
    def picture(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.page.png).decode()}" if self.page else ""

    @property
    def is_marked(self) -> bool:
        lines = (line for _, passage in self.passages for line in passage)
        return bool(self.page and self.page.boxes) or any(line.is_marked for line in lines)


def shown_source(chats: Chats, run: RunRecord, source: Source, page: int | None) -> Shown:
    """`page` is one that the person has turned to."""
    address, _, fragment = source.url.partition("#")
    attached = files_in(chats.store.sessions.with_attachments(run.session, run.position))
    with suppress(Unreadable):
        if name := next((name for name in attached if File(name).url == address), None):
            return shown_attachment(attached[name], kept_pdf(chats, run, attached[name]), page, source.quote, fragment)
        if file := next((file for file in _files_in_reach(chats, run, address) if file.url == address), None):
            if kind_of(data := file.data()) == "pdf":
                return Shown(_page_of(data, page, source.quote, fragment))
            codec = chats.setups.settings_of(run.session).codec
            shown = _of_blocks(read_document(data, file.name, codec).blocks, source.quote, fragment)
            if shown.is_marked or not source.quote:
                return shown
    return _as_read(chats, run, source)


def shown_attachment(file: Attachment, pdf: bytes, page: int | None, quote: str = "", fragment: str = "") -> Shown:
    """Under a PDF's page is the text that was read from it."""
    blocks = blocks_of_text(file.get("text", ""), file["name"])
    if pdf:
        with suppress(Unreadable):
            shown = _page_of(pdf, page, quote, fragment)
            passages = passages_in(block for block in blocks if block.place.page == shown.number)
            return Shown(shown, [(each.headings, marked_lines(each.text, quote)) for each in passages])
    return _of_blocks(blocks, quote, fragment)


def kept_pdf(chats: Chats, run: RunRecord, file: Attachment) -> bytes:
    """A turn that was asked again has its files from the one that it replaced."""
    runs = chats.store.runs.latest(NO_END, run.session)
    return original_of(file, chats.setups.home, [each.id for each in runs if each.number <= run.number])


def _files_in_reach(chats: Chats, run: RunRecord, address: str) -> Iterator[File]:
    """Any tool or imported message can name any path. Only what the run, or a delegate, could search is opened."""
    delegates = chats.store.sessions.of_delegates([run.id])
    runs = [run, *(each for session in delegates for each in chats.store.runs.latest(1, session))]
    for root in {Path(root) for each in runs if each.settings for root in each.settings["values"].get("docs", [])}:
        if root.is_absolute() and address.startswith(root.as_uri()):
            yield from files_under(root)


def _page_of(data: bytes, page: int | None, quote: str, fragment: str) -> ShownPage:
    number = fragment.removeprefix("page=")
    cited = int(number) if number.isdecimal() else None
    is_elsewhere = page and cited and page != cited
    return shown_page(data, page or cited, partial(spans_of, "" if is_elsewhere else quote))


def _of_blocks(blocks: Sequence[Block], quote: str, fragment: str) -> Shown:
    if not (passages := list(passages_in(blocks))):
        return Shown()
    there = [index for index, passage in enumerate(passages) if passage.place.fragment == fragment]
    best = _holding(quote, passages, there)
    if best is None:
        best = _holding(quote, passages, range(len(passages)))
    middle = best if best is not None else next(iter(there), 0)
    near = range(max(middle - _PASSAGES_AROUND, 0), min(middle + _PASSAGES_AROUND + 1, len(passages)))
    shown = [(_label(passages[n]), marked_lines(passages[n].text, quote if n == best else "")) for n in near]
    return Shown(passages=shown, is_cut=len(near) < len(passages))


def _holding(quote: str, passages: Sequence[Passage], among: Sequence[int]) -> int | None:
    """The one that has most of it."""
    held = {index: sum(end - start for start, end in spans_of(quote, passages[index].text)) for index in among}
    return max(filter(held.get, held), key=held.__getitem__, default=None)


def _label(passage: Passage) -> str:
    place = passage.place
    return " · ".join(filter(None, [f"p. {place.page}" if place.page else "", place.sheet, passage.headings]))


def _as_read(chats: Chats, run: RunRecord, source: Source) -> Shown:
    own = numbered_sources(chats.store.runs.messages(run))
    earlier = lasting_sources(chats.store.sessions.with_sources(run.session, run.position - 1))
    texts = [text for known in (own, earlier) if source.number in known for text in known[source.number].texts]
    passages = [("", marked_lines(text, source.quote)) for text in dict.fromkeys(texts)]
    return Shown(passages=passages, is_as_read=True, link=source.url if is_url(source.url) else "")
