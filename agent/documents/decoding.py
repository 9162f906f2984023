"""Turning bytes into text."""

import io

from agent.core.errors import Unreadable


def decoded(data: bytes, encoding: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        name, advice = encoding.removesuffix("-sig").upper(), "give --encoding, such as shift_jis or utf-16"
        raise Unreadable(f"not {name} text (for another encoding, {advice})") from None
    if "\0" in text:
        raise Unreadable("not text, as it holds a NUL character (for UTF-16, give --encoding utf-16)")
    return text
