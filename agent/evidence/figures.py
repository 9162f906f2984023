"""Telling which of an answer's figures nothing supports."""

import calendar
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from agent.text.figures import (
    DECIMAL_COMMA,
    ERAS,
    Figure,
    figures_in,
    scales_named_in,
    with_decimal_points,
    with_kanji_as_digits,
)

_MAY_BE_A_LIST = re.compile(r"[1-9]\d\d(?: [1-9]\d\d)+")  # 101 102 103
# Digits that claim nothing: code, links, citation marks and list numbers.
_NOT_A_CLAIM = re.compile(
    r"```.*?```|https?://[!-~]+|[\[【]\^?\d+[\]】]|[①-⒛]|^[ \t#*>]*[(（]?\d{1,2}(?:[.)][ \t*]|[．）](?!\d))",
    re.DOTALL | re.MULTILINE,
)
_FIRST_YEARS = {names[0]: start[0] for names, start in ERAS.items()}
_ERA_YEAR = re.compile(rf"({'|'.join(_FIRST_YEARS)}) ?(\d{{1,2}}|元)")


def _readings(evidence: str) -> set[str]:
    """With plain spaces, 12 345 may also be two cells of a table."""
    return {evidence, with_decimal_points(evidence), re.sub(r"(?<=\d) (?=[1-9])", "\n", evidence)}


def stated_in(text: str) -> list[Figure]:
    return figures_in(_NOT_A_CLAIM.sub(" ", text))


def values_in(evidence: Iterable[str]) -> set[Fraction]:
    known: set[Fraction] = set()
    for reading in {reading for text in evidence for reading in _readings(text)}:
        for figure in figures_in(reading):
            known.add(figure.value)
            if figure.percent:
                known.add(figure.value / 100)
    return known


def _implied_by(evidence: str) -> set[Fraction]:
    """What an answer may put in plain digits: 七十五, FY2024, .75, 令和6年, a month's name, and a table's millions."""
    text = re.sub(r"(?<=[A-Z])(?=\d{3})", " ", with_kanji_as_digits(evidence))
    text = re.sub(r"(?<![\w.])(?=\.\d)", "0", text)
    years = [_FIRST_YEARS[era] - 1 + int(year.replace("元", "1")) for era, year in _ERA_YEAR.findall(text)]
    months = [number for number, name in enumerate(calendar.month_name) if name and name in text]
    scales = scales_named_in(evidence)
    values = values_in([text]) if scales or text != evidence else set()
    return {*values, *map(Fraction, years + months), *(value * scale for value in values for scale in scales)}


def unsupported(answer: str, evidence: Iterable[str]) -> list[Figure]:
    """The answer's figures that are neither in the evidence nor a rounding of one that is."""
    claims = _NOT_A_CLAIM.sub(" ", answer)
    if not figures_in(claims):
        return []
    texts = list(evidence)
    values = sorted(values_in(texts).union(*map(_implied_by, texts)))

    def lacking(text: str) -> list[Figure]:
        return [f for f in {f.text: f for f in figures_in(text)}.values() if not _is_supported(f, values)]

    # 3,5 may be one figure or two. The answer is read in the way that does it most credit.
    written = {with_decimal_points(number): number for number in DECIMAL_COMMA.findall(claims)}
    if not written:
        return lacking(claims)
    with_commas = [replace(f, text=written.get(f.text, f.text)) for f in lacking(with_decimal_points(claims))]
    return min(with_commas, lacking(claims), key=len)


def _is_supported(figure: Figure, values: Sequence[Fraction]) -> bool:
    if _MAY_BE_A_LIST.fullmatch(figure.text) and all(int(part) in values for part in figure.text.split()):
        return True
    return figure.rounds_one_of(values)
