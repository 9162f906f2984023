"""Every key and token that this process has taken, so that none is stored, shown or sent to a model.

They are kept for the whole process, since a tool of one agent can come upon the key of another.
"""

import json
import threading
from urllib.parse import quote_plus

_SHORTEST = 8  # placeholders such as "none" or "ollama" are ordinary words
_known: list[str] = []
_adding = threading.Lock()


def keep_secret(value: str | None) -> None:
    global _known
    if value and len(value := value.strip()) >= _SHORTEST and value not in _known:
        spellings = {value, json.dumps(value)[1:-1], quote_plus(value, errors="replace")}
        with _adding:
            _known = sorted({*_known, *spellings}, key=len, reverse=True)  # one may hold another


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, "[hidden]")
    return text
