"""Small operations on text that several layers share."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

QUESTION_CHARACTERS = 4_000_000  # about a million tokens, the longest context on offer
MARKDOWN_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]")
# Also the bidirectional overrides, which can make a line read as another, and lone surrogates.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPECIAL_TOKEN = re.compile(
    r"<(?=[|｜][^\s<>]{1,40}>|/?(?:s|think|tool_call|tool_response|(?:start|end)_of_turn|[be]os)>|<?/?SYS>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)
_TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,2}|[!-~]|\n+", re.ASCII)


def strip_controls(text: str) -> str:
    """Remove what a terminal would act on. Tabs, newlines and brackets stay."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def valid_json(value: Any, indent: int | None = None) -> str:
    """NaN and the infinities, which Python alone reads, become null."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    if "NaN" in text or "Infinity" in text:
        return json.dumps(json.loads(text, parse_constant=lambda name: None), ensure_ascii=False, indent=indent)
    return text


def json_text(value: Any, indent: int | None = None) -> str:
    """Readable in any language. Only what a terminal acts on, or a reader ends a line at, is escaped."""
    text = valid_json(value, indent)
    return re.sub(rf"{_CONTROL.pattern}|[\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def json_or_text(text: str) -> Any:
    """The value that the text spells in JSON, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def defuse_special_tokens(text: str) -> str:
    """Servers read a chat template's markers even inside a message. A space makes them plain text."""
    return _SPECIAL_TOKEN.sub(r"\g<0> ", text)


def shorten(text: str, limit: int, mark: Callable[[int], str]) -> str:
    """Keep the start and the end. `mark` says how many characters were left out between them."""
    if len(text) <= limit:
        return text
    tail = limit // 5
    return f"{text[: limit - tail]}\n{mark(len(text) - limit)}\n{text[len(text) - tail :]}"


def one_line(text: str, limit: int) -> str:
    line = " ".join(strip_controls(text[: limit * 20]).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def fewest_tokens(text: str) -> int:
    """No tokenizer packs much more than a word, a mark or two Japanese characters into a token."""
    return int(len(re.findall(r"[A-Za-z]+|\d{1,3}|[^\x00-\x7f]{1,2}", text)) * 0.8)


def estimate_tokens(text: str) -> int:
    """Needs no vocabulary. Hosted tokenizers spend 0.7 to 1.4 tokens on a Japanese character."""
    narrow = len(text.encode("ascii", "ignore"))
    return math.ceil(max(len(_TOKEN.findall(text)), narrow / 4.4) + (len(text) - narrow) * 1.5)


def is_latin(text: str) -> bool:
    """By at least half of its letters."""
    letters = [letter for letter in text if letter.isalpha()]
    return sum(letter.isascii() for letter in letters) * 2 >= len(letters)
