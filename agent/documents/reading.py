"""Reading what a person attaches, or a tool opens."""

import base64
import codecs
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from agent.config.paths import read_bytes
from agent.config.settings import Settings
from agent.core.errors import Unreadable, UsageError, has_extra
from agent.documents.convert import LARGEST_FILE_BYTES, decoded, image_type, kind_of, to_text
from agent.documents.download import Download, download
from agent.messages.attachments import Attachment
from agent.text.strings import QUESTION_CHARACTERS, one_line

_LARGEST_IMAGE_BYTES = 20 * 2**20
_DOWNLOAD_SECONDS = 30
_DECLARED_ENCODING = re.compile(rb"""<meta[^<>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_JAPANESE_WINDOWS = {"shift_jis", "shift-jis", "sjis", "x-sjis", "windows-31j"}  # browsers take them all for this


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def read_attachment(source: str | Path, settings: Settings) -> Attachment:
    if not is_url(str(source)):
        path = Path(source).expanduser()
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Attach its files, or give it to --docs.")
        return attachment_of(read_bytes(path, LARGEST_FILE_BYTES), path.name, settings)
    try:  # the person has named this host
        got = download(str(source), [*settings.fetch_host, urlsplit(str(source)).hostname or ""], _DOWNLOAD_SECONDS)
        if image_type(got.data):
            return attachment_of(got.data, str(source), settings)
        return _with_text(str(source), page_text(got, settings.codec))
    except (Unreadable, ValueError) as cause:
        raise UsageError(f"Can't attach {source}: it is {cause}.") from None


def attachment_of(data: bytes, name: str, settings: Settings) -> Attachment:
    try:
        if not (media_type := image_type(data)):
            return _with_text(name, to_text(data, name, settings.codec))
        if len(data) > _LARGEST_IMAGE_BYTES:
            raise Unreadable(f"an image of over {_LARGEST_IMAGE_BYTES // 2**20} MB")
    except Unreadable as cause:
        raise UsageError(f"Can't attach {name}: it is {cause}.") from None
    return Attachment(name=one_line(name, 300), image=f"data:{media_type};base64,{base64.b64encode(data).decode()}")


def _with_text(name: str, text: str) -> Attachment:
    if not text.strip():
        raise Unreadable("empty, or holds no text")
    if len(text) > QUESTION_CHARACTERS:
        raise Unreadable(f"over {QUESTION_CHARACTERS:,} characters (give it to --docs, or a table to --data)")
    return Attachment(name=one_line(name, 300), text=text)


def page_text(got: Download, encoding: str) -> str:
    """Of a web page, the main text alone. `encoding` is for one that declares none."""
    is_html = "html" in got.media_type and kind_of(got.data) != "pdf"
    in_page = _DECLARED_ENCODING.search(got.data[:4096]) if is_html else None
    with suppress(LookupError):
        declared = (got.charset or (in_page[1].decode() if in_page else "")).lower()
        name = codecs.lookup("cp932" if declared in _JAPANESE_WINDOWS else declared).name
        encoding = "utf-8-sig" if name == "utf-8" else name
    if not (is_html and has_extra("web")):
        return to_text(
            got.data, "page.html" if is_html else PurePosixPath(unquote(urlsplit(got.url).path)).name, encoding
        )
    import trafilatura

    source = got.data.decode(encoding, "replace")
    if source.count("\ufffd") > len(source) / 50:
        decoded(got.data, encoding)  # it says which encoding it isn't
    page = trafilatura.load_html(source if "<html" in source.lower() else f"<html><body>{source}</body></html>")
    if page is None:
        return ""
    for element in page.xpath("//sup|//del|//s|//rt|//rp"):
        text = element.text_content()
        # As plain text, 10³ would be 103, and a struck price a live one.
        written = {"sup": f"^{text}" * text.strip("-−").isalnum(), "del": f"~~{text}~~", "s": f"~~{text}~~"}
        element.clear(keep_tail=True)
        element.text = written.get(element.tag, "")
        element.drop_tag()
    for element in page.xpath("//ruby"):
        element.drop_tag()
    title = " ".join((page.findtext(".//title") or "").split())
    text = trafilatura.extract(page, include_comments=False, favor_recall=True) or trafilatura.html2txt(page)
    return f"{title}\n{text}" if text and title and not text.startswith(title) else str(text)
