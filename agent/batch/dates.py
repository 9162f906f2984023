"""The ways in which an answer may write an expected date or time."""

import re
from contextlib import suppress
from datetime import datetime

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d.%m.%Y", "%B %d, %Y", "%d %B %Y", "%d-%b-%Y")
_TIMES = ("%H:%M:%S", "%H:%M")
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


def spellings(expected: str) -> list[list[str]]:
    """A list for its day, and one for its time. Each only if it has one."""
    expected = re.sub(r"(?<=\d)t(?=\d)", " ", with_24_hours(expected)).removesuffix(" 00:00:00")
    if day := _read(expected, _DAYS) or _slashed_day(expected):
        return [_of_day(day)]
    if time := _read(expected, _TIMES):
        return [_of_time(time)]
    if both := _read(expected, tuple(f"{day} {time}" for day in _DAYS for time in _TIMES)):
        return [_of_day(both), _of_time(both)]
    return []


def with_24_hours(text: str) -> str:
    def converted(time: re.Match[str]) -> str:
        hour = int(time[1]) % 12 + (12 if time[3].lower() == "p" else 0)
        return f"{hour}{time[2] or ':00'}"

    return re.sub(r"(?i)\b(\d\d?)((?::\d\d){0,2}) ?([ap])\.?m\b", converted, text)


def _read(text: str, formats: tuple[str, ...]) -> datetime | None:
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def _slashed_day(text: str) -> datetime | None:
    """Only if it reads one way: 01/02/2024 doesn't."""
    days = {_read(text, (form,)) for form in ("%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y")} - {None}
    return days.pop() if len(days) == 1 else None


def _of_day(when: datetime) -> list[str]:
    year, written = when.year, []
    for month, day in ((f"{when.month}", f"{when.day}"), (f"{when:%m}", f"{when:%d}")):
        written += [f"{year}-{month}-{day}", f"{year}年{month}月{day}日", f"{day}.{month}.{year}"]
        if when.day > 12 or when.day == when.month:
            written += [f"{month}/{day}/{year}", f"{day}/{month}/{year}"]
    for month in (f"{when:%B}", f"{when:%b}"):
        for day in (f"{when.day}", f"{when:%d}", f"{when.day}{_ORDINALS.get(when.day, 'th')}"):
            written += [f"{month} {day} {year}", f"{day} {month} {year}", f"{day} of {month} {year}"]
    return written


def _of_time(when: datetime) -> list[str]:
    rest = f"{when:%M:%S}" if when.second else f"{when:%M}"
    written = [f"{when.hour}:{rest}", f"{when:%H}:{rest}"]
    if not when.second:
        written.append(f"{when.hour}時{when.minute}分")
    return written
