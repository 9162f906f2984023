"""The text of a file that holds a table."""

import re
from pathlib import Path

from agent.documents.decoding import decoded

TEXT_SUFFIXES = ("csv", "tsv", "tab", "txt", "json", "jsonl", "ndjson")
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)
_RECORDS = re.compile(r"\s*(\[\s*\{|\{.*\}[ \t]*\n\s*\{)")
_FIRST_LINES = 40


def table_text(path: Path, encoding: str) -> str:
    text = decoded(path.read_bytes(), encoding)
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return fenced[1] + fenced[2] if fenced else text


def is_a_table(suffix: str, text: str) -> bool:
    """For a file that nobody has called one. Most .txt files are prose, and many .json files are settings."""
    if suffix == "json":
        return bool(_RECORDS.match(text))
    if suffix == "txt":
        lines = [line for line in text.split("\n", _FIRST_LINES)[:_FIRST_LINES] if line.strip()]
        return len(lines) > 1 and "\t" in lines[0].strip() and len({line.count("\t") for line in lines}) == 1
    return True
