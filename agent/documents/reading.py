"""Reading what a person attaches, or a tool opens."""

import base64
from pathlib import Path
from urllib.parse import urlsplit

from agent.config.paths import read_bytes
from agent.config.settings import Settings
from agent.core.errors import Unreadable, UsageError
from agent.documents.convert import LARGEST_FILE_BYTES, image_type, read_document
from agent.documents.download import download
from agent.documents.pages import read_page
from agent.messages.attachments import Attachment
from agent.text.strings import QUESTION_CHARACTERS, one_line

_LARGEST_IMAGE_BYTES = 20 * 2**20
_DOWNLOAD_SECONDS = 30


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
        return _with_text(str(source), read_page(got, settings.codec).text)
    except (Unreadable, ValueError) as cause:
        raise UsageError(f"Can't attach {source}: it is {cause}.") from None


def attachment_of(data: bytes, name: str, settings: Settings) -> Attachment:
    try:
        if not (media_type := image_type(data)):
            return _with_text(name, read_document(data, name, settings.codec).text)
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
