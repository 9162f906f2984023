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
# "Half of 30 + 4" and "2 1/2 + 3" aren't the sums that they end in, and "2 dozen" isn't 2.
_NOT_THE_WHOLE_SUM = re.compile(
    r"(?i)(?:(?:%|percent|half|third|quarter|fifth|/\d+) of|twice|\d|\d (?:hours?|minutes?|feet)(?: and)?) \Z"
)
_SCALE = re.compile(r"(?i)dozen|hundred|thousand|illion|percent")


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

    for equation in _EQUATION.finditer(working):
        left, result = equation.groups()
        if _NOT_THE_WHOLE_SUM.search(working, 0, equation.start()) or _SCALE.search(left):
            return None
        bare = re.sub(r" [A-Za-z]+(?:/[a-z]+)?", "", left)
        if bare.count("(") == bare.count(")"):
            sums[_value(result)] = re.sub(_NUMBER, expanded, bare)
    # "She pays 4,346 for 18 chairs" ends in a figure that was given, which can't be the result.
    stated = [figure.value for figure in figures_in(working) if figure.value in sums or figure.value not in given]
    return sums.get(stated[-1]) if stated else None


def without_boxes(working: str) -> str:
    return re.sub(r"\$?\\boxed\{\\?([^{}]*)\}\$?(?: (?=[ .]))?", r"\1", working).strip()


def _value(number: str) -> Fraction:
    return Fraction(number.replace(",", ""))
