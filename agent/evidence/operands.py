"""Telling which numbers were miscopied into a sum or a query.

A call is full of numbers that nobody gave: constants, and results worked out in the head. So one counts only
if it looks like a given figure that was never used, and can't be had from the given ones by a step or two.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from agent.evidence.figures import stated_in, values_in
from agent.text.figures import Figure, figures_in

_FACTORS = (2, 3, 4, 7, 12, 24, 52, 60, 100, 365, 1000, 10**4, 10**6, 10**8, 10**9)
_CONSTANTS = {*_FACTORS, 128, 144, 168, 256, 512, 366, 1024, 1440, 3600, 5280, 86400, Fraction("365.25")}
_NOT_AN_AMOUNT = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?\b|'\d{4}-\d\d|\d\d?:\d\d(?::\d\d)?|(?i:\b(?:limit|offset) +\d+)")
_BOUND = re.compile(r"(?i)(?:[<>]=?|\bbetween|\band) *(\d{1,30})")  # "over 500" may be written as >= 501
_CONDITION = re.compile(r"(?i)(?:[<>=]|\b(?:between|and|limit|interval|like)) *(?:date *)?'?([\d.:/-]+)")
_LONG_DIGITS = 5
_MOST_OPERANDS, _MOST_FOR_TWO_STEPS = 30, 6


@dataclass
class Given:
    """The figures that a run has been given so far."""

    known: set[Fraction] = field(default_factory=set)
    originals: dict[Fraction, Figure] = field(default_factory=dict)  # those that a call may copy, and none has
    asked: list[Fraction] = field(default_factory=list)
    found: list[Fraction] = field(default_factory=list)

    def add(self, text: str, is_asked: bool = False) -> None:
        figures = stated_in(text)
        self.originals |= {figure.value: figure for figure in figures if figure.value not in self.known}
        self.known |= values_in([text])
        for figure in figures:
            share = figure.value / 100
            values = [share, 1 + share, 1 - share, figure.value] if figure.percent else [figure.value]
            if is_asked:
                self.asked += values
            elif figure.value >= 10:  # with every page's small numbers, any figure could be reached
                self.found += values

    def miscopied(self, call: str, working: str) -> list[Figure]:
        """`working` is what the model wrote before the call."""
        figures, bounds = operands_in(call), set(map(int, _BOUND.findall(call)))
        used = values_in([call]) | {figure.value for figure in figures}
        used |= {Fraction(bound + step) for bound in bounds for step in (-1, 1)}
        self.originals = {value: figure for value, figure in self.originals.items() if value not in used}
        doubtful = [figure for figure in figures if self._looks_copied(figure)]
        if not doubtful:
            return []
        operands = [*dict.fromkeys([*self.asked, *reversed(self.found)])][:_MOST_OPERANDS]
        for figure in stated_in(working)[:_MOST_OPERANDS]:
            if figure.value not in operands and (10 <= figure.value < 100 or figure.value in _one_step(operands)):
                operands.append(figure.value)
        reached = _one_step(operands)
        if len(asked := set(self.asked)) <= _MOST_FOR_TWO_STEPS:
            reached |= _combined(_combined(asked, asked), asked)
        return [figure for figure in doubtful if not _is_among(figure, reached)]

    def _looks_copied(self, figure: Figure) -> bool:
        digits = _digits(figure)
        significant = len(digits.rstrip("0"))
        is_round = significant < 3 and len(digits) < 4
        if is_round or digits.rstrip("0") == "1" or figure.value in _CONSTANTS or figure.value in self.known:
            return False
        originals = [each for each in map(_digits, self.originals.values()) if len(each) >= 3]
        if significant >= _LONG_DIGITS and figure.value >= 10 ** (_LONG_DIGITS - 1):
            is_near = any(len(each) >= _LONG_DIGITS for each in originals)
        else:
            is_near = any(_is_one_slip(digits, each) for each in originals)
        return is_near and not figure.rounds_one_of(sorted(self.known))


def operands_in(call: str) -> list[Figure]:
    """In a call, a comma may also part two arguments."""
    call = _NOT_AN_AMOUNT.sub(" ", call)
    return figures_in(re.sub(r"\([\d.,]+\)", lambda listed: listed[0].replace(",", " , "), call))


def conditions_in(query: str) -> str:
    """The figures by which it chooses rows. An answer may repeat them, as in "over 30 days late"."""
    return " ; ".join(_CONDITION.findall(query))


def _digits(figure: Figure) -> str:
    whole = figure.value.denominator == 1
    return str(figure.value) if whole else re.sub(r"\D", "", figure.text).lstrip("0")


def _is_one_slip(one: str, other: str) -> bool:
    """A digit was changed, added or dropped, or two changed places. With the same digits, the point has moved."""
    if len(one) != len(other):
        short, long = sorted((one, other), key=len)
        return len(long) == len(short) + 1 and any(long[:n] + long[n + 1 :] == short for n in range(len(long)))
    differing = [n for n in range(len(one)) if one[n] != other[n]]
    return len(differing) <= 1 or (len(differing) == 2 and sorted(one) == sorted(other))


def _combined(some: Iterable[Fraction], others: Iterable[Fraction]) -> set[Fraction]:
    pairs = [(a, b) for a, b in product(some, others) if a and b]
    return {value for a, b in pairs for value in (a + b, abs(a - b), a * b, a / b, b / a)} - {Fraction(1)}


def _one_step(operands: Sequence[Fraction]) -> set[Fraction]:
    scaled = {value for a, factor in product(operands, _FACTORS) for value in (a * factor, a / factor)}
    return scaled | _combined(operands, operands)


def _is_among(figure: Figure, values: set[Fraction]) -> bool:
    """Only decimals are taken to be rounded."""
    return figure.value in values or (figure.precision < 1 and figure.rounds_one_of(sorted(values)))
