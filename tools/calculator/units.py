"""Dropping the units from an expression, where that can't change its meaning."""

import re

from .refused import Refused

# Each family maps a unit to its spellings. Only known units go: in "5 k", dropping the letter would be wrong.
_TIME = {
    "s": "secs?|seconds?|秒",
    "min": "mins?|minutes?|分",
    "h": "h|hrs?|hours?|時間",
    "day": "days?|日",
    "week": "weeks?|週間",
    "month": "months?|[かヶカ]月",
    "year": "years?(?: old)?|年",
}
_MEASURES = [
    _TIME,
    {
        "mm": "mm",
        "cm": "cm|centimet(?:er|re)s?",
        "m": "(?-i:m)|met(?:er|re)s?",  # M is a million
        "km": "km|kilomet(?:er|re)s?",
        "inch": "inch(?:es)?",
        "ft": "ft|feet",
        "mile": "mi|miles?",
    },
    {"mg": "mg", "g": "g", "kg": "kg", "oz": "oz", "lb": "lbs?", "ton": "tons?"},
    {"ml": "ml", "l": "l|lit(?:er|re)s?"},
    {size: size for size in ("kb", "mb", "gb", "tb")},
]
_MONEY = {
    "dollar": r"\$|usd|dollars?|ドル",
    "yen": "¥|jpy|yen|円",
    "euro": "€|eur|euros?|ユーロ",
    "pound": "£|gbp",
    "rupee": "₹",
    "won": "₩",
    "cent": "cents?",
}
_COUNTERS = {counter: counter for counter in ("people", "kwh", *"人個歳才本枚回台冊匹件点倍名")}
_SPELLINGS = {unit: spelt for family in (*_MEASURES, _MONEY, _COUNTERS) for unit, spelt in family.items()}
_ANY = "|".join(_SPELLINGS.values())
_UNIT = re.compile(rf"(?<=[\d)]) ?({_ANY})(?:/(s|{_ANY}))?(?![a-z(]| ?\^)", re.IGNORECASE)


def without_units(text: str) -> str:
    text = re.sub(r"(?:US)?([$¥€£₹₩]) ?(\d+\.?\d*|\.\d+|\([\d*/.]+\))", r"\2\1", text)
    for units in _combined_units(text):
        if len(units) > 1:
            raise Refused("units", first=min(units), second=max(units))
    return _UNIT.sub(" ", text)


def _combined_units(text: str) -> list[set[str]]:
    """In each set, two units would need converting."""
    terms = [{(_name(unit), _name(per)) for unit, per in _UNIT.findall(term)} for term in re.split(r"[-+,]", text)]
    added = {"/".join(filter(None, unit)) for units in terms if len(units) == 1 for unit in units}
    present = {name for units in terms for unit in units for name in unit}
    # 8 hours * 20 days means hours a day. A quotient or a rate has no such reading.
    families = [family for family in _MEASURES if family is not _TIME or "/" in text]
    if "cent" in present:
        families.append(_MONEY)
    return [added, *(present & family.keys() for family in families)]


def _name(written: str) -> str:
    return next((unit for unit, spelt in _SPELLINGS.items() if re.fullmatch(spelt, written, re.IGNORECASE)), written)
