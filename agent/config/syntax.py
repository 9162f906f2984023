"""Parsing JSON and TOML that a person wrote or pasted. A parser says where it stopped, and seldom why."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Callable
from typing import Any

from agent.core.errors import UsageError

BACKSLASHES = "Between double quotes a backslash starts an escape, so put a Windows path in single quotes."
_TOML_PLACE = re.compile(r"at line (\d+), column (\d+)")


def parse_json(text: str, source: str, loads: Callable[..., Any] = json.loads, **options: Any) -> Any:
    try:
        return loads(text, **options)
    except RecursionError:
        raise UsageError(f"{source} is nested too deeply to be read.") from None
    except json.JSONDecodeError as error:
        if not text.strip():
            raise UsageError(f"{source} is empty.") from None
        place = f"line {error.lineno}, " if "\n" in text.strip() else ""
        cause = f"{error.msg.removesuffix(' at')} at {place}column {error.colno}"
        if error.doc.strip() != text.strip():
            cause += ", once comments and trailing commas are left out"
        raise UsageError(f"{source} isn't valid JSON: {cause}. {_json_remedy(error)}".strip()) from None
    except ValueError as error:  # a number of thousands of digits
        raise UsageError(f"{source} isn't valid JSON: {error}.") from None


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        remedy = ""
        if place := _TOML_PLACE.search(str(error)):
            line = text.split("\n")[int(place[1]) - 1]
            remedy = _about_what_was_typed(line[int(place[2]) - 1 :], line)
        if "'\\'" in str(error) or "hex value" in str(error):
            remedy = BACKSLASHES
        raise UsageError(f"{source} isn't valid TOML: {error}. {remedy}".strip()) from None


def _json_remedy(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 100]
    if "escape" in error.msg:
        return "Write each backslash twice, as in a Windows path or a pattern."
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments."
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "Remove the comma before it."
    if rest.startswith("'"):
        return "JSON has only double quotes."
    return _about_what_was_typed(rest, error.doc.split("\n")[error.lineno - 1])


def _about_what_was_typed(rest: str, line: str) -> str:
    """The text itself isn't shown, since it may hold a key."""
    letter = rest[:1]
    if rest.startswith("```"):
        return "Remove the lines of ``` around it."
    if rest.startswith(("True", "False")):
        return "Write true and false in lower case."
    if line.count('"') % 2 and "”" in line:
        letter = "”"
    elif letter.isalpha():
        return "Put quotes around a text."
    return "" if letter.isascii() else f"Type the {unicodedata.name(letter, ascii(letter))} there again in ASCII."
