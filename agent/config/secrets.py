"""Every key and token that this process has taken, so that none is stored, shown or sent to a model.

They are kept for the whole process, since a tool of one agent can come upon the key of another.
"""

import hashlib
import json
import os
import re
import threading
from typing import Any
from urllib.parse import quote_plus

_SHORTEST = 8  # placeholders such as "none" or "ollama" are ordinary words
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|bearer|credential|cookie|(?<![a-z])pat(?![a-z])")
_RANDOM_VALUE = re.compile(r"(?=.*\d)(?=.*[^\W_]{8})\S{16,}")
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/@]+)@")
_known: list[str] = []
_adding = threading.Lock()


def keep_secret(value: str | None) -> None:
    global _known
    if value and len(value := value.strip()) >= _SHORTEST and value not in _known:
        spellings = {value, json.dumps(value)[1:-1], quote_plus(value, errors="replace")}
        with _adding:
            _known = sorted({*_known, *spellings}, key=len, reverse=True)  # one may hold another


def keep_if_secret(name: str, value: str) -> None:
    """For a value that may as well be a region or a folder, which the model needs to see."""
    if password := _URL_PASSWORD.search(value):
        keep_secret(password[1])
    if password or ((_SECRET_NAME.search(name) or _RANDOM_VALUE.fullmatch(value)) and not os.path.exists(value)):  # noqa: PTH110
        keep_secret(value)


def digest_of(key: Any) -> str:
    """Enough to tell that a key has changed, and too little to find it by."""
    text = key.get_secret_value() if hasattr(key, "get_secret_value") else str(key)
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:8]


def unfinished_secret(text: str) -> str:
    """The end of the text that more text might make a secret."""
    starts = (secret[:length] for secret in _known for length in range(1, len(secret)))
    return max(filter(text.endswith, starts), key=len, default="")


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, "[hidden]")
    return text
