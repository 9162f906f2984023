"""Which asterisks, underscores and tildes of an answer are emphasis, and which are its text.

CommonMark expects a space outside `**「this」**`, which Japanese, Chinese and Korean don't write. And it takes the
asterisks of 2*3*4 for emphasis.
"""

import re
from collections.abc import Callable
from unicodedata import category, east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

_Rule = Callable[[StateInline, bool], bool]
# These two are matched against the marks, with the character on each side of them.
_ARITHMETIC = re.compile(r"[A-Za-z\d)]\*+[A-Za-z\d(]|）\*[\d（]|\d\*（")
_MULTIPLIED_BRACKETS = re.compile(r"[)）]\*\w|\w\*[(（]")
_NAME_OR_BLANK = re.compile(r"__\w+__|_{4}", re.ASCII)
_OPENING_BRACKET, _CLOSING_BRACKET = "Ps", "Pe"  # Unicode's categories


def read_emphasis(parser: MarkdownIt) -> None:
    """A markdown-it plugin."""
    parser.inline.ruler.at("emphasis", _corrected(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _corrected(strikethrough.tokenize))


def _corrected(rule: _Rule) -> _Rule:
    def read(state: StateInline, silent: bool) -> bool:
        start, earlier = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        before = state.src[start - 1] if start else " "
        after = state.src[state.pos] if state.pos < state.posMax else " "
        marks = state.src[start : state.pos]
        around = before + marks + after
        for delimiter in state.delimiters[earlier:]:
            if _needs_no_space(before, marks, after):
                delimiter.open = not (after.isspace() or _MULTIPLIED_BRACKETS.fullmatch(around))
                delimiter.close = not before.isspace()
            if _ARITHMETIC.fullmatch(around) or _NAME_OR_BLANK.match(state.src, start):
                delimiter.open = delimiter.close = False
            if category(after) == _CLOSING_BRACKET:
                delimiter.open = False
            if category(before) == _OPENING_BRACKET:
                delimiter.close = False
        return True

    return read


def _needs_no_space(before: str, marks: str, after: str) -> bool:
    if marks == "_" and before.isalnum() and after.isalnum():  # a name, such as 売上_合計
        return False
    return any(east_asian_width(neighbour) in ("W", "F", "H") for neighbour in (before, after))
