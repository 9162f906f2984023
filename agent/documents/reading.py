"""Reading what a person attaches, or a tool opens."""

import base64
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from agent.config.paths import read_bytes
from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.config.settings import AttachedTable, Settings
from agent.core.errors import ToolError, Unreadable, UsageError, has_extra, install_command
from agent.documents.convert import LARGEST_FILE_BYTES, TooLong, image_type, kind_of, read_document
from agent.documents.data import load_tables
from agent.documents.decoding import decoded
from agent.documents.document import Document, Remark, said
from agent.documents.download import download
from agent.documents.originals import on_disk
from agent.documents.pages import read_page
from agent.documents.readers import readers_of
from agent.documents.tables.source import TEXT_SUFFIXES, is_a_table
from agent.messages.attachments import Attachment, with_table
from agent.text.strings import QUESTION_CHARACTERS, one_line

_LARGEST_IMAGE_BYTES = 20 * 2**20
_DOWNLOAD_SECONDS = 30
_Read = Callable[[], Document]
_TOO_LONG = f"over {QUESTION_CHARACTERS:,} characters (give it to --docs)"


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def read_attachment(source: str | Path, settings: Settings) -> Attachment:
    if not is_url(url := str(source)):
        path = Path(source).expanduser()
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Attach its files, or give it to --docs or --data.")
        file = attachment_of(data := _bytes_of(path), path.name, settings)
        if kind_of(data) == "pdf":
            file["on_disk"] = on_disk(path, data)
        return file
    try:  # the person has named this host
        got = download(url, [*settings.fetch_host, urlsplit(url).hostname or ""], _DOWNLOAD_SECONDS)
        if image_type(got.data):
            return attachment_of(got.data, url, settings)
        suffix = "" if "html" in got.media_type else _table_suffix(got.data, unquote(urlsplit(got.url).path))
        return _as_text_or_table(url, got.data, suffix, partial(read_page, got, settings.codec), settings)
    except (Unreadable, ValueError) as cause:
        raise UsageError(f"Can't attach {source}: it is {cause}.") from None


def attachment_of(data: bytes, name: str, settings: Settings) -> Attachment:
    try:
        if not (media_type := image_type(data)):
            read = partial(read_document, data, name, settings.codec, QUESTION_CHARACTERS)
            return _as_text_or_table(name, data, _table_suffix(data, name), read, settings)
        if len(data) > _LARGEST_IMAGE_BYTES:
            raise Unreadable(f"an image of over {_LARGEST_IMAGE_BYTES // 2**20} MB")
    except Unreadable as cause:
        raise UsageError(f"Can't attach {name}: it is {cause}.") from None
    return Attachment(name=one_line(name, 300), image=f"data:{media_type};base64,{base64.b64encode(data).decode()}")


def image_as_text(image: Attachment, settings: Settings) -> Attachment:
    """For a model that takes no images."""
    name, remedy = image["name"], "Name a model that does with -m"
    if not has_extra("ocr"):
        remedy += f", or to have its text read, run: {install_command('ocr')}"
        raise UsageError(f"{settings.model} doesn't take images ({name}). {remedy}")
    try:
        data = base64.b64decode(image["image"].partition(",")[2])
        return _attachment(name, _with_text(partial(read_document, data), settings), settings)
    except (Unreadable, ValueError) as cause:
        raise UsageError(f"{settings.model} doesn't take images, and {name} is {cause}. {remedy}.") from None


def without_its_table(file: Attachment) -> Attachment:
    """For a run with no tool to query it."""
    if not file["text"]:
        raise UsageError(f"Can't attach {file['name']}: it can only be queried, and the tool for that is turned off.")
    return Attachment(name=file["name"], text=file["text"], remarks=file.get("remarks", []))


def _bytes_of(path: Path) -> bytes:
    data = read_bytes(path, LARGEST_FILE_BYTES)
    if kind_of(data) == "sqlite":  # its newest rows may be in a log beside it
        address = f"{path.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            return database.serialize()
    return data


def _table_suffix(data: bytes, name: str) -> str:
    """Empty, if it is in no format of tables."""
    kind = kind_of(data, name)
    suffix = PurePath(name).suffix.lower().removeprefix(".") if kind == "txt" else kind
    return suffix if suffix in readers_of("tables") else ""


def _as_text_or_table(name: str, data: bytes, suffix: str, read: _Read, settings: Settings) -> Attachment:
    """As both, where it can be."""
    try:
        document = _with_text(read, settings)
    except Unreadable as cause:
        if not (table := _table_in(name, data, suffix, "", settings)):
            raise
        return _as_table_alone(table, cause, settings)
    if not (has_extra("data") and (table := _table_in(name, data, suffix, document.text, settings))):
        return _attachment(name, document, settings)
    if why := _why_unloadable(table, settings):
        remarks = [*document.remarks, Remark("attachments.no_table", why)]
        return _attachment(name, replace(document, remarks=remarks), settings)
    return with_table(_attachment(name, document, settings), table)


def _as_table_alone(table: AttachedTable, why_no_text: Unreadable, settings: Settings) -> Attachment:
    if not has_extra("data"):
        raise Unreadable(f"{why_no_text}. To query it as a table, run: {install_command('data')}")
    if why := _why_unloadable(table, settings):
        raise UsageError(f"Can't attach {table.name}: {why}")
    document = Document("", remarks=[Remark("attachments.only_a_table")])
    return with_table(_attachment(table.name, document, settings), table)


def _table_in(name: str, data: bytes, suffix: str, text: str, settings: Settings) -> AttachedTable | None:
    """A text file's is in UTF-8, so that it opens whatever a later turn's --encoding."""
    if suffix in TEXT_SUFFIXES:
        text = text or redact(decoded(data, settings.codec))  # the store can't hide a secret once it is packed
        data = text.encode() if text.strip() and is_a_table(suffix, text) else b""
    return AttachedTable(one_line(name, 300), suffix, data) if suffix and data else None


def _why_unloadable(table: AttachedTable, settings: Settings) -> str | None:
    try:
        load_tables(settings.model_copy(update={"data": [], "attached_tables": (table,)}))
    except ToolError as cause:
        return str(cause)
    return None


def _with_text(read: _Read, settings: Settings) -> Document:
    try:
        document = read()
    except TooLong:
        raise Unreadable(_TOO_LONG) from None
    if len(document.text) > QUESTION_CHARACTERS:  # a page is read with no limit
        raise Unreadable(_TOO_LONG)
    if not document.text.strip():
        why = " ".join(said(document.remarks, Prompts(settings).render)).rstrip(".")
        raise Unreadable(f"without text that can be read. {why}" if why else "empty, or holds no text")
    return document


def _attachment(name: str, document: Document, settings: Settings) -> Attachment:
    file = Attachment(name=one_line(name, 300), text=document.text)
    if document.remarks:
        file["remarks"] = said(document.remarks, Prompts(settings).render)
    return file
