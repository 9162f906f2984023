"""Turning bytes into text."""

import io
import re

from agent.core.errors import Unreadable

_ISO_2022 = re.compile("\x1b\\$[@B()]")  # the switch to Japanese or Korean
_STRAY_BYTES = 3


def decoded(data: bytes, encoding: str) -> str:
    """`encoding` is for bytes that aren't UTF-8."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8" if is_utf8(data) else encoding).read()
    except UnicodeError:
        name, advice = encoding.removesuffix("-sig").upper(), "give --encoding, such as shift_jis or utf-16"
        if name == "UTF-16":
            advice = "or with no byte-order mark, give --encoding, such as utf-16-le"
        raise Unreadable(f"not {name} text (for another encoding, {advice})") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable(
            f"not text, as it holds a NUL character on line {line} (for UTF-16, give --encoding utf-16-le)"
        )
    if _ISO_2022.search(text):
        raise Unreadable("in an ISO-2022 encoding (give --encoding, such as iso-2022-jp)")
    return text.removeprefix("\ufeff")


def is_utf8(data: bytes) -> bool:
    """UTF-16 and ISO-2022 can be valid UTF-8, but they hold controls that no text does."""
    try:
        return b"\0" not in data and not _ISO_2022.search(data.decode())
    except UnicodeError:
        return False


def as_declared(data: bytes, label: str | None, encoding: str) -> str:
    """As a browser reads that label, with U+FFFD for a stray byte. Like `encoding`, it is for what isn't UTF-8."""
    from w3lib.encoding import read_bom, resolve_encoding, to_unicode

    by_mark, mark = read_bom(data)
    codec = by_mark or resolve_encoding(label or "")
    if codec in (None, "replacement") or is_utf8(data):
        return decoded(data, encoding)
    if codec == "iso2022_jp":  # pieces that were encoded apart meet in two switches, which the standard forbids
        data = data.replace(b"\x1b(B\x1b", b"\x1b")
    text = to_unicode(data.removeprefix(mark or b""), str(codec))
    not_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if text.count("\ufffd") > max(_STRAY_BYTES, not_ascii / 10):  # the label is wrong
        return decoded(data, encoding)
    return text.replace("\r\n", "\n")


def declared_in_page(data: bytes) -> str | None:
    from w3lib.encoding import html_body_declared_encoding

    return html_body_declared_encoding(data)
