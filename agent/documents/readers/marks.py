"""Writing the formatting that changes a meaning. With no mark, 10³ would be 103, and a struck price a live one."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

HEIGHTS = {"superscript": 1, "subscript": -1}  # by their names in Office files
_ONE_TERM = re.compile(r"[-−+]?\w+|\(.*\)")


class Span(NamedTuple):
    text: str
    height: int = 0  # over 0 for a superscript, and under 0 for a subscript
    is_struck: bool = False


def marked(spans: Iterable[Span]) -> str:
    pieces = []
    for is_struck, group in groupby((span for span in spans if span.text), lambda span: span.is_struck):
        text = _with_heights(group)
        pieces.append(_around(text, f"~~{text.strip()}~~") if is_struck else text)
    return "".join(pieces)


def marked_in_a_cell(spans: Iterable[Span]) -> str:
    """Of a sheet, whose cells become names and values. A height is marked only where it would change a number."""
    spans = [span for span in spans if span.text]
    follows_a_digit = [False, *(span.text[-1].isdigit() for span in spans)]
    return marked(span if does else span._replace(height=0) for span, does in zip(spans, follows_a_digit, strict=False))


def term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _with_heights(spans: Iterable[Span]) -> str:
    pieces = [""]
    for height, group in groupby(spans, lambda span: span.height):
        text = "".join(span.text for span in group)
        if height > 0 and any(map(str.isalnum, text)) and not text.startswith("["):  # not ®, nor a note's [1]
            text = _around(text, f"^{term(text.strip())}")
        elif height < 0 and pieces[-1][-1:].isdigit():  # H₂O is searched for as H2O
            text = _around(text, f"_{term(text.strip())}")
        pieces.append(text)
    return "".join(pieces)


def _around(text: str, written: str) -> str:
    """The spaces at either end stay outside the mark."""
    return text.replace(text.strip(), written, 1) if text.strip() else text
