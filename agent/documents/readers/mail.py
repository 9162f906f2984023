"""Mail, and web pages that were saved as one file in the same format."""

import codecs
import email
import re
from collections.abc import Iterator
from email.header import decode_header
from email.message import Message
from typing import cast

from agent.core.errors import has_extra
from agent.documents.decoding import as_declared, declared_in_page
from agent.documents.document import Block, Heading, Paragraph, Remark
from agent.documents.readers.html import read_source

_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
_TEXT_KINDS = ("text/plain", "text/html", "multipart/")  # the last only if its boundary is missing
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.IGNORECASE)


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    yield from _message(email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip()), encoding)


def _message(message: Message, encoding: str) -> Iterator[Block | Remark]:
    charset = next(filter(None, message.get_charsets()), None)
    headers = [(name.title(), value) for name, value in message.raw_items()]
    yield from (Heading(_header(value, charset, encoding)) for name, value in headers if name == "Subject")
    yield Paragraph(
        "\n".join(f"{name}: {_header(text, charset, encoding)}" for name, text in headers if name in _HEADERS)
    )
    yield from _body(message, encoding)


def _header(raw: str, charset: str | None, encoding: str) -> str:
    """The email package would decode it as Python does, which loses the ① and ㈱ of Japanese mail."""

    def words(found: re.Match[str]) -> str:
        return "".join(
            as_declared(word, label, encoding) if isinstance(word, bytes) else word
            for word, label in decode_header(found[0])
        )

    if not raw.isascii() or "\x1b" in raw:
        raw = as_declared(raw.encode("utf-8", "surrogateescape"), charset, encoding)
    return _ENCODED_WORDS.sub(words, re.sub(r"\r?\n[ \t]*", " ", raw))


def _body(part: Message, encoding: str) -> Iterator[Block | Remark]:
    kind, name = part.get_content_type(), _file_name(part, encoding)
    if part.is_multipart():
        for inner in _shown_parts(part):
            yield from _message(inner, encoding) if kind.startswith("message/") else _body(inner, encoding)
    elif kind.startswith(_TEXT_KINDS) and part.get_content_disposition() != "attachment":
        yield from _text(part, encoding)
    elif name or "Content-Location" not in part:  # not a saved page's pictures and styles
        yield Remark("html.attachments", name or kind)


def _file_name(part: Message, encoding: str) -> str:
    headers = Message()  # decoded first, since a name in raw bytes would be lost
    for name, value in part.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            headers[name] = _header(value, part.get_content_charset(), encoding)
    return " ".join(headers.get_filename("").split())


def _shown_parts(part: Message) -> list[Message]:
    """Of alternatives, HTML, which has the tables."""
    parts = cast(list[Message], part.get_payload())
    if part.get_content_subtype() != "alternative":
        return parts
    wanted = "text/html" if has_extra("files") or has_extra("web") else "text/plain"
    best = [
        each
        for each in parts
        if any(inner.get_content_type() == wanted and inner.get_payload() for inner in each.walk())
    ]
    return best[-1:] or parts[:1]


def _text(part: Message, encoding: str) -> Iterator[Block | Remark]:
    data, charset = cast(bytes, part.get_payload(decode=True)), part.get_content_charset()
    if part.get_content_subtype() == "html":
        yield from read_source(as_declared(data, charset or declared_in_page(data), encoding))
        return
    text = as_declared(data, charset, encoding)
    if str(part.get_param("format")).lower() == "flowed":  # a line that ends in a space goes on
        text = re.sub(r"(?<!\n--) \n(?=[^>\n])", "" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    yield from (Paragraph(paragraph.rstrip()) for paragraph in re.split(r"\n\s*\n", text))
    if "\ufffd" in text:
        yield Remark("html.undecoded")
