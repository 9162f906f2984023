"""Finding the figures in a text."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

SPECIAL_SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
_SPACE = f"[ {SPECIAL_SPACES}]"
# 1 234 567. Not after a time, a date or a decimal, in a row of shorter or longer numbers, or before 100,000.
_SPACED = (
    rf"(?<!\d[.,:/])(?<!-\d\d-)(?<!\b\d{_SPACE})(?<!\b\d\d{_SPACE})"
    rf"[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}}(?!\d)){{1,100}}+"
    rf"(?!,\d{{3}}(?!\d)|{_SPACE}\d++(?!{_SPACE}\d{{3}}(?!\d)))"
)
# Where digits are grouped with a special space, a plain one separates numbers.
_BESIDE_A_GROUPED_NUMBER = re.compile(rf"(?<=(?! ){_SPACE}\d{{3}}) (?=\d)|(?<=\d) (?=\d{{1,3}}(?! ){_SPACE}\d{{3}})")
_DIGITS = rf"(?:\d{{1,3}}(?:,\d{{3}}){{1,100}}(?!\d)|{_SPACED}|\d{{1,300}})(?:\.\d{{1,300}})?"
_SMALL_UNITS = {"十": 10, "百": 100, "千": 1000}
_LARGE_UNITS = {"万": 10**4, "億": 10**8, "兆": 10**12, "京": 10**16}
_SCALE_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALE_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_FIGURE = re.compile(
    rf"(?<![A-Za-z_\d])(?:(?P<japanese>(?:{_DIGITS}[百千万億兆]+)+(?:{_DIGITS})?)"
    rf"|(?P<digits>{_DIGITS})(?:(?:[eE]| ?[×x*] ?10\^)(?P<exponent>[-+]?\d{{1,3}})(?!\d))?"
    rf"(?: ?(?P<word>(?i:{'|'.join(_SCALE_WORDS)}))|(?P<letter>{'|'.join(_SCALE_LETTERS)})\b)?)"
    r"(?P<percent> ?%| percent|パーセント)?",
    re.ASCII,
)
ERAS = {
    ("明治", "明", "M"): (1868, 10, 23),
    ("大正", "大", "T"): (1912, 7, 30),
    ("昭和", "昭", "S"): (1926, 12, 25),
    ("平成", "平", "H"): (1989, 1, 8),
    ("令和", "令", "R"): (2019, 5, 1),
}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九壱弐参拾萬", "0123456789123十万")
_KANJI_NUMERAL = re.compile(
    r"(?<![\d,.])[一二三四五六七八九壱弐参拾十百千][〇一二三四五六七八九壱弐参拾十百千万萬億兆]{0,30}"
)
_SCALE_OF_A_TABLE = re.compile(rf"(?i)\b({'|'.join(_SCALE_WORDS)})s\b|[(（:：] ?(千|百?万|十?億)")
DECIMAL_COMMA = re.compile(
    rf"(?<![\d.,])(?:\d{{1,3}}(?:(?:\.|{_SPACE})\d{{3}})+,(?!000\b)\d+"
    r"|0,\d+|\d+,(?:\d{1,2}|\d{4,})"
    r"|\d{1,3}(?:\.\d{3}){2,})(?![.,]?\d)"
)


@dataclass(frozen=True)
class Figure:
    text: str
    value: Fraction
    precision: Fraction  # the place value of the last digit that counts
    percent: bool = False

    def rounds_one_of(self, values: Sequence[Fraction]) -> bool:
        """They are sorted."""
        for scale in (1, 100) if self.percent else (1,):
            nearest = bisect_left(values, (self.value - self.precision / 2) / scale)
            if nearest < len(values) and values[nearest] * scale <= self.value + self.precision / 2:
                return True
        return False


def figures_in(text: str) -> list[Figure]:
    text = unicodedata.normalize("NFKC", _BESIDE_A_GROUPED_NUMBER.sub("\n", text))
    return [_read(match) for match in _FIGURE.finditer(text)]


def with_decimal_points(text: str) -> str:
    """1.234,5 becomes 1234.5. What reads as well the other way, such as 1,234, stays."""
    return DECIMAL_COMMA.sub(lambda number: "".join(number[0].replace(".", "").split()).replace(",", "."), text)


def with_kanji_as_digits(text: str) -> str:
    """七十五 becomes 75, and 二〇二四 2024."""

    def read(numeral: re.Match[str]) -> str:
        return str(read_japanese_numeral(numeral[0].translate(_KANJI_DIGITS))[0])

    return _KANJI_NUMERAL.sub(read, text)


def scales_named_in(text: str) -> set[int]:
    """Those that a table gives once for all its figures, as in (単位: 百万円) or (in millions)."""
    return {
        _SCALE_WORDS[word.lower()] if word else int(read_japanese_numeral(units)[0])
        for word, units in _SCALE_OF_A_TABLE.findall(text)
    }


def without_grouping_spaces(text: str) -> str:
    """1 234 567 becomes 1234567."""
    return re.sub(rf"(?<![A-Za-z_\d]){_SPACED}", lambda number: "".join(number[0].split()), text)


def _read(match: re.Match[str]) -> Figure:
    if match["japanese"]:
        value, precision = read_japanese_numeral(match["japanese"])
    else:
        value, precision = _read_digits(match["digits"])
        scale = Fraction(10) ** int(match["exponent"] or 0)
        scale *= _SCALE_WORDS.get((match["word"] or "").lower(), 1) * _SCALE_LETTERS.get(match["letter"], 1)
        value, precision = value * scale, precision * scale
    return Figure(match[0], value, precision, bool(match["percent"]))


def _read_digits(text: str) -> tuple[Fraction, Fraction]:
    whole, _, decimals = "".join(text.replace(",", "").split()).partition(".")
    value = Fraction(f"{whole}.{decimals or 0}")
    if decimals:
        return value, Fraction(1, 10 ** len(decimals))
    # 3,200,000 may be a rounding of 3,218,086. But 60 isn't taken for a rounding of 64.
    zeros = len(whole) - len(whole.rstrip("0"))
    return value, Fraction(10 ** max(0, min(zeros, len(whole) - 2)))


def read_japanese_numeral(text: str) -> tuple[Fraction, Fraction]:
    """The value of a numeral such as 1億2千万 or 千5百, and the place value of its last digit that counts."""
    total, precision = Fraction(0), Fraction(1)
    group: list[Fraction] = []  # the parts that the next large unit multiplies
    for digits, unit in re.findall(r"(?=.)([\d,.\s]*)(\D?)", text):
        if digits or unit in _SMALL_UNITS or not group:
            value, precision = _read_digits(digits or "1")
            group.append(value * _SMALL_UNITS.get(unit, 1))
        precision *= _SMALL_UNITS.get(unit) or _LARGE_UNITS.get(unit, 1)
        if unit in _LARGE_UNITS:
            total, group = total + sum(group) * _LARGE_UNITS[unit], []
    return total + sum(group), precision
