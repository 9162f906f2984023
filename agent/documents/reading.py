"""Reading what a person attaches, or a tool opens."""

import base64
import codecs
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from agent.config.paths import read_bytes
from agent.config.settings import Settings
from agent.core.errors import Unreadable, UsageError, has_extra
from agent.documents.convert import LARGEST_FILE_BYTES, image_type, kind_of, to_text
from agent.documents.download import Download, download
from agent.documents.readers.html import main_text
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
    encoding = _declared_encoding(got, is_html) or encoding
    if is_html and has_extra("web"):
        return main_text(got.data, encoding)
    return to_text(got.data, "page.html" if is_html else PurePosixPath(unquote(urlsplit(got.url).path)).name, encoding)


def _declared_encoding(got: Download, is_html: bool) -> str | None:
    in_page = _DECLARED_ENCODING.search(got.data[:4096]) if is_html else None
    declared = (got.charset or (in_page[1].decode() if in_page else "")).lower()
    try:
        name = codecs.lookup("cp932" if declared in _JAPANESE_WINDOWS else declared).name
    except LookupError:
        return None
    return "utf-8-sig" if name == "utf-8" else name
