"""Filling a template, in the browser's language."""

import json
import re
import time
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.datastructures import Headers

from agent.config.secrets import redact
from agent.server.page.marking import cells_of
from agent.server.page.rewording import reworded
from agent.text.strings import strip_controls

FOLDER = Path(__file__).parent
_LANGUAGES = ("en", "ja")
_NUMBER_OR_NONE = re.compile(r"-?\d*(\.\d+)?(e[+-]\d+)?|NULL")


class Refused(Exception):
    """What the page can't do. `why` is an entry of the table `refused` in words/."""

    def __init__(self, status: int, why: str) -> None:
        self.status, self.why = status, why


def words_for(headers: Headers) -> dict[str, Any]:
    """Browsers list their languages with the preferred one first."""
    wanted = (part.strip().lower().partition(";")[0] for part in headers.get("accept-language", "").split(","))
    known = (language for tag in wanted if (language := tag.partition("-")[0]) in _LANGUAGES)
    return _words(next(known, _LANGUAGES[0]))


def render(headers: Headers, template: str, **values: Any) -> str:
    return _jinja.get_template(template).render(values, t=words_for(headers))


def url(path: str, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def plain(value: Any) -> Any:
    """With no key in it, and nothing that makes a line read as another."""
    return redact(strip_controls(value)) if isinstance(value, str) and not isinstance(value, Markup) else value


def told(message: object, words: dict[str, Any]) -> str:
    """One of the program's own messages, in the page's words."""
    return reworded(plain(str(message)), words["language"])


def _spelt_out(value: Any) -> str:
    """A tool's argument, with its invisible characters shown: this is what the person agrees to."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)
    return "".join(each if each.isprintable() or each in "\n\t\u3000" else ascii(each)[1:-1] for each in text)


def _with_place(title: str, words: dict[str, Any]) -> str:
    """A source's title is stored as the model was given it, with its place in English."""
    return re.sub(r", (page|slide|line) (\d+)$", lambda place: words["places"][place[1]].format(place[2]), title)


def _columns_of_numbers(rows: Sequence[Sequence[str]]) -> set[int]:
    columns = zip(*rows, strict=True)
    return {index for index, cells in enumerate(columns) if all(map(_NUMBER_OR_NONE.fullmatch, cells))}


@cache
def _words(language: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / "words" / f"{language}.toml").read_text(encoding="utf-8"))


_jinja = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    finalize=plain,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_jinja.globals["url"] = url
_jinja.filters |= {"spelt_out": _spelt_out, "told": told, "with_place": _with_place}
_jinja.filters |= {"cells": cells_of, "columns_of_numbers": _columns_of_numbers}
_jinja.filters["local_time"] = lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
