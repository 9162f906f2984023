"""Turning a model's worked solution into one expression, so that the calculator redoes all of its sums."""

import re
from fractions import Fraction

from agent.figures import figures_in

_REMARK = r" ?\([A-Za-z][A-Za-z' ]*\)"
_SIGNS = {_REMARK: "", r"\\?\$|\\[()\[\]]": "", r"\\times|\\cdot|×|(?<=[\w)] )x(?= \d)": "*", r"\\div|÷": "/", "−": "-"}
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
# A few words may follow a number, as in "26 salty cookies - 9 = 17".
_TERM = rf"\(*{_NUMBER}(?: [A-Za-z]+(?:/[a-z]+)?){{0,4}}\)*"
_EQUATION = re.compile(rf"(?<![\w.,])(?<![-+*/^] )(?<![-+*/^(])({_TERM}(?: ?[-+*/] ?{_TERM})+) ?= ?(?=(-?{_NUMBER}))")


def expression_of(working: str, question: str) -> str | None:
    """The sum that gave the working's last figure, with earlier results replaced by their own sums."""
    working = without_boxes(working)
    for written, sign in _SIGNS.items():
        working = re.sub(written, sign, working)
    given = {figure.value for figure in figures_in(question)}
    sums: dict[Fraction, str] = {}

    def expanded(number: re.Match[str]) -> str:
        value = _value(number[0])
        return f"({sums[value]})" if value in sums and value not in given else number[0].replace(",", "")

    for left, result in _EQUATION.findall(working):
        bare = re.sub(r" [A-Za-z]+(?:/[a-z]+)?", "", left)
        if bare.count("(") == bare.count(")"):
            sums[_value(result)] = re.sub(_NUMBER, expanded, bare)
    stated = figures_in(working)
    return sums.get(stated[-1].value) if stated else None


def without_boxes(working: str) -> str:
    return re.sub(r"\$?\\boxed\{\\?([^{}]*)\}\$?(?: (?=[ .]))?", r"\1", working).strip()


def _value(number: str) -> Fraction:
    return Fraction(number.replace(",", ""))
