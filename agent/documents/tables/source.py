"""The text of a file that holds a table."""

import re
from pathlib import Path

_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)


def table_text(path: Path, encoding: str) -> str:
    text = path.read_text(encoding)
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or for UTF-16 give --encoding utf-16")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return fenced[1] + fenced[2] if fenced else text
