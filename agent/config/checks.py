"""Checks of one value. Each returns it tidied, or raises a `ValueError` that says what to write."""

import codecs
import re
from urllib.parse import urlsplit


def checked_url(value: str) -> str:
    parts = urlsplit(value := value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole URL, such as http://localhost:11434/v1")
    if parts.password:
        raise ValueError("URLs are stored with each run, so give the password as the API key instead")
    return value.rstrip("/")


def checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}. Try shift_jis or utf-16") from None
    return codecs.lookup(name).name


def checked_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name.lower()):
        raise ValueError("write auto, cpu, cuda, cuda:N or mps")
    return name.lower()
