"""The text of a CSV or JSON file, and its faults that DuckDB would miss or misplace."""

import csv
import io
import json
import re
from pathlib import Path

_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)
_NOT_A_SPACE = re.compile(r"\S")


def text_of(path: Path, encoding: str) -> str:
    text = path.read_text(encoding)
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or for UTF-16 give --encoding utf-16")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return fenced[1] + fenced[2] if fenced else text


def check_json(text: str) -> None:
    """DuckDB's own message gives the wrong line."""
    decoder, end = json.JSONDecoder(), 0
    try:
        while start := _NOT_A_SPACE.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} isn't valid JSON at column {error.colno} ({error.msg})") from None


def check_quotes(text: str, separator: str) -> None:
    """DuckDB would take the rest of the file for one cell."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} has a quote that isn't closed, or one that isn't written twice") from None
