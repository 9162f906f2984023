"""Showing a number as its format code says. The libraries that do this know no Japanese eras, or no longer run."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne
from typing import Any

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]|general|[ap]m?/pm?|e[-+]|([ymdhsge])\1*|a{3,4}|.', re.IGNORECASE)
_OF_A_DATE = re.compile(r"([ymdhsge])\1*|a{3,4}|\[[hms]+]", re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)]")
_COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_DIGITS = ("0", "#", "?")
_ERAS = (
    (date(2019, 5, 1), "R", "令和"), (date(1989, 1, 8), "H", "平成"), (date(1926, 12, 25), "S", "昭和"),
    (date(1912, 7, 30), "T", "大正"), (date(1868, 1, 1), "M", "明治"),
)  # fmt: skip
# A file gives these by number alone, and they follow the language of the program that opens it.
_LOCAL = {14: "yyyy-mm-dd", 22: "yyyy-mm-dd h:mm", 30: "yyyy-mm-dd", 32: "h:mm", 33: "h:mm:ss"}
_LOCAL |= {5: "#,##0", 6: "#,##0", 7: "#,##0.00", 8: "#,##0.00", 42: "#,##0", 44: "#,##0.00"}  # in which currency?
_JAPANESE = {
    "ge.m.d": (27, 36, 50, 57), "ggge年m月d日": (28, 29, 51, 54, 58), "yyyy年m月d日": (31,),
    "yyyy年m月": (34, 52, 55), "m月d日": (35, 53, 56),
}  # fmt: skip
_SHIFT_JIS, _CHINESE_OR_KOREAN = 128, {129, 134, 136}


def built_in_formats(charsets: set[int]) -> dict[int, str]:
    """The character sets of a workbook's fonts tell which East Asian dates it means."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    is_japanese = _SHIFT_JIS in charsets or not charsets & _CHINESE_OR_KOREAN
    eastern = {number: code if is_japanese else _LOCAL[14] for code, numbers in _JAPANESE.items() for number in numbers}
    return {**BUILTIN_FORMATS, **_LOCAL, **eastern}


def value_of(number: float, code: str, counts_from_1904: bool) -> Any:
    """Only its format makes a number a date, a time or a duration."""
    if not (parts := _date_parts(code)):
        return number
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    is_duration = any(part.startswith("[") for part in parts)
    try:
        return from_excel(number, MAC_EPOCH if counts_from_1904 else WINDOWS_EPOCH, timedelta=is_duration)
    except (OverflowError, ValueError):
        return number


@lru_cache(maxsize=1024)
def is_percentage(code: str) -> bool:
    return "%" in _sections(code)[0]


def formatted(value: Any, code: str) -> str | None:
    """None where the plain value says it as well or better, as for text, fractions and exponents."""
    if isinstance(value, datetime):
        return _moment(value, code)
    if isinstance(value, time) and "m/p" in code.lower():
        return _moment(datetime.combine(date(1900, 1, 1), value), code)
    if isinstance(value, time | timedelta) and "s" not in code.lower():
        return _hours_and_minutes(value)
    if type(value) not in (int, float) or not abs(value) < 1e15 or _date_parts(code):
        return None
    tokens, sign = _section_for(value, _sections(code))
    text = _number(abs(value), tokens)
    return text and sign + " ".join(text.split())


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.finditer(code.replace("G/標準", "General") or "General"):
        if token[0] == ";":
            sections.append([])
        else:
            sections[-1].append(token[0])
    return sections


@lru_cache(maxsize=1024)
def _date_parts(code: str) -> list[str]:
    tokens = _sections(code)[0]
    is_a_number = "#" in tokens or "General" in tokens or ("0" in tokens and "s" not in code.lower())
    return [] if is_a_number else list(filter(_OF_A_DATE.fullmatch, tokens))


def _section_for(number: float, sections: list[list[str]]) -> tuple[list[str], str]:
    """With the sign that it lacks. One that marks a loss by colour alone lacks it too."""
    sections, minus = [tokens for tokens in sections[:3] if "@" not in tokens] or [[]], "-" if number < 0 else ""
    if any(map(_CONDITION.fullmatch, sections[0])):
        for tokens in sections:
            found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
            if not found or _COMPARE.get(found[1], eq)(number, float(found[2])):
                return tokens, "" if _marks_a_loss(tokens) else minus
    if number < 0 and sections[1:]:
        return sections[1], "" if _marks_a_loss(sections[1]) else minus
    return sections[2 if number == 0 and sections[2:] else 0], minus


def _marks_a_loss(tokens: list[str]) -> bool:
    return bool(re.search("[-−－(▲△▼▽]", "".join(map(_literal, tokens))))


def _literal(token: str) -> str:
    if currency := re.match(r"\[\$([^]-]*)", token):
        return currency[1]
    if len(token) == 1:
        return token
    return {'"': token[1:-1], "\\": token[1:], "[": "", "_": "", "*": ""}.get(token[0], token)


def _number(number: float, tokens: list[str]) -> str | None:
    places = [n for n, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(f"{number:.15g}" if token.lower() == "general" else _literal(token) for token in tokens) or None
    if {"/", "E+", "E-", "e+", "e-"} & set(tokens[places[0] : places[-1]]):
        return None
    point = tokens.index(".") if "." in tokens else places[-1] + 1
    whole, decimals = [n for n in places if n < point], [n for n in places if n > point]
    commas = [n for n, token in enumerate(tokens) if token == ","]
    thousands = sum(n > places[-1] for n in commas)  # a comma after the digits divides
    exact = Decimal(f"{number:.15g}").scaleb(2 * tokens.count("%") - 3 * thousands + len(decimals))
    digits = f"{exact.to_integral_value(ROUND_HALF_UP):f}".lstrip("0").zfill(len(decimals))
    before, after = digits[: len(digits) - len(decimals)], digits[len(digits) - len(decimals) :]
    before = f"{int(before):,}" if before and len(commas) > thousands else before
    shown = ["" if token in (",", *_DIGITS) else _literal(token) for token in tokens]
    for n in reversed(whole):  # the first place takes all that is left
        taken = len(before) if n == whole[0] else 1
        shown[n], before = before[-taken:] or tokens[n].strip("#?"), before[:-taken]
    if not whole:
        shown[point] = before + "."
    for n, digit in zip(decimals, after.rstrip("0").ljust(len(after)), strict=True):
        shown[n] = digit.strip() or tokens[n].strip("#?")
    return "".join(shown).removesuffix(".")


def _hours_and_minutes(value: time | timedelta) -> str:
    minutes = value.hour * 60 + value.minute if isinstance(value, time) else int(value.total_seconds() / 60)
    return f"{'-' if minutes < 0 else ''}{abs(minutes) // 60}:{abs(minutes) % 60:02}"


def _moment(moment: datetime, code: str) -> str | None:
    tokens = _sections(code)[0]
    if moment.year < 1900 or "0" in tokens or not _date_parts(code):
        return None
    start, letter, era = next(each for each in _ERAS if each[0] <= moment.date())
    year = moment.year - start.year + 1 if re.search("(?i)g|411]|ja-JP", code) else moment.year
    hour = (moment.hour - 1) % 12 + 1 if re.search("(?i)am?/p", code) else moment.hour
    numbers = {"y": moment.year % 100, "e": year, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    weekday, noon = "月火水木金土日"[moment.weekday()], "AM" if moment.hour < 12 else "PM"
    words = {
        "yyy": str(moment.year), "yyyy": str(moment.year), "g": letter, "gg": era[0], "ggg": era,
        "mmm": calendar.month_abbr[moment.month], "mmmm": calendar.month_name[moment.month],
        "ddd": calendar.day_abbr[moment.weekday()], "dddd": calendar.day_name[moment.weekday()],
        "aaa": weekday, "aaaa": f"{weekday}曜日", "am/pm": noon, "a/p": noon,
    }  # fmt: skip
    if year == 1 and "gannen" in code:
        words |= {"e": "元", "ee": "元"}
    shown, order = [], ""  # the letters of the parts so far
    letters = "".join(part[0].lower() for part in _date_parts(code))
    for token in tokens:
        part = token.lower()
        if not _OF_A_DATE.fullmatch(part):
            shown.append(words.get(part) or _literal(token))
            continue
        is_minutes = part[0] == "m" and (order.endswith("h") or letters[len(order) + 1 :].startswith("s"))
        number = moment.minute if is_minutes else numbers.get(part[0], 0)
        shown.append(words.get(part) or str(number).zfill(min(len(part), 2)))
        order += part[0]
    return "".join(shown)
