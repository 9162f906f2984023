"""Rewriting arithmetic as people write it into Python's syntax, without changing its meaning."""

import re
import unicodedata
from fractions import Fraction
from typing import Any

LONGEST = 5000


class Refused(Exception):
    """`reason` is an entry of prompts/calculator.toml."""

    def __init__(self, reason: str, **values: Any) -> None:
        self.reason, self.values = reason, values


_SYMBOLS = str.maketrans(
    {"×": "*", "·": "*", "⋅": "*", "∗": "*", "✕": "*", "✖": "*", "・": "*", "÷": "/", "∕": "/", "⁄": "/"}
    | {"−": "-", "–": "-", "—": "-", "‐": "-", "π": " pi ", "、": ",", "{": "(", "}": ")", "[": "(", "]": ")"}
)
_WORDS = {
    r"\b(?:math|np|numpy)\.|\\(?:left|right|,|;)|\\(?=sqrt|pi|log|ln|sin|cos|tan|exp|%|\$)": "",
    r"\\times|\\cdot|\btimes\b|\bmultiplied by\b|(?<=[\d)%]) ?[xX] ?(?=[\d(])|かける|掛ける": " * ",
    r"\\div|\bdivided by\b|わる|割る": " / ",
    r"\bplus\b|たす|足す": " + ",
    r"\bminus\b|ひく|引く|(?<=[\d ])ー": " - ",
    r"\b(?:raised )?to the power(?: of)?\b": "^",
    r" ?\bpercent\b|パーセント": "%",
    r"\bsquared\b": "^2",
    r"\bcubed\b": "^3",
    r"\bmod(?:ulo)?\b(?!\()": " @ ",
    r"(?<=%) ?of\b|の(?=[\d.]+ ?%)": " * ",
    r"の([\d.]+)乗": r"^\1",
    r"\\d?frac\(([^()]*)\)\(([^()]*)\)": r"((\1)/(\2))",
}
_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
_SMALL = {"十": 10, "百": 100, "千": 1000}
_LARGE = {"万": 10**4, "億": 10**8, "兆": 10**12, "京": 10**16}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
_CURRENCIES = {"$": "dollar", "usd": "dollar", "ドル": "dollar", "¥": "yen", "円": "yen", "jpy": "yen"}
_CURRENCIES |= {"€": "euro", "eur": "euro", "ユーロ": "euro", "£": "gbp", "₹": "inr", "₩": "krw"}
# Only units that are known: in "2 x + 1" or "5 k", dropping the letter would be silently wrong.
_UNIT = re.compile(
    r"(?<=[\d)]) ?((?:[kcm]?m|[km]?g|m?l|mi|miles?|ft|feet|inch(?:es)?|lbs?|oz|tons?|(?:kilo|centi)?met(?:er|re)s?"
    r"|lit(?:er|re)s?|h|hrs?|hours?|mins?|minutes?|secs?|seconds?|days?|weeks?|months?|years?(?: old)?|kwh|[kmgt]b"
    r"|people|dollars?|cents?|euros?|yen|usd|eur|jpy|gbp)(?:/(?:h|s|hour|day|kg|l))?(?![a-z(]| ?\^)"
    r"|円|ドル|ユーロ|[$¥€£]|時間|[人個歳才本枚回台冊匹件点年日分秒倍名])",
    re.IGNORECASE,
)
_TOKEN = re.compile(rf"\s*({_DIGITS}(?:[eE][-+]?\d+)?|[^\W\d]\w*|\*\*|//|\S)")
_VARIADIC = {
    "min",
    "max",
    "sum",
    "mean",
    "gcd",
    "lcm",
    "round",
    "pow",
    "log",
    "comb",
    "perm",
    "hypot",
    "atan2",
}


def clean(text: str) -> str:
    """Without its wrapping, in ordinary characters. This is what the observation repeats."""
    if len(text) > LONGEST:
        raise Refused("too_long")
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda power: f"^({unicodedata.normalize('NFKC', power[0])})", text)
    text = re.sub(r"(\d*)([¼-¾⅐-⅞])", lambda m: f"({m[1] or 0}+{unicodedata.normalize('NFKC', m[2])})", text)
    text = re.sub(r"\A\s*```\w*\n", "", unicodedata.normalize("NFKC", text))
    text = " ".join(text.strip("\"'`“”「」 \t\r\n").split())
    text = re.sub(r"\A\$(.+)\$\Z", r"\1", text)
    text = re.sub(r"\A=\s*|\s*(?:=\s*\??|は?\?)\Z", "", text)
    if not text:
        raise Refused("empty")
    return text


def to_python(text: str) -> str:
    """Numbers come out as quoted strings, so that 0.1 is never read as a float."""
    if re.search(r"(?<![\d.])(?:\d{4}([-/])(?:0\d|1[0-2])\1[0-3]\d|\d\d?:\d\d)(?![\d.])", text):
        raise Refused("date")
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _WORDS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    text = _without_units(_with_plain_numerals(_without_separators(text)))
    return " ".join(_with_plain_operators(_TOKEN.findall(text.replace("^", "**"))))


def _without_separators(text: str) -> str:
    """In max(1,234) the comma may part two arguments. Anywhere else it can only part thousands."""

    def join(number: re.Match[str]) -> str:
        calls: list[str] = []
        for name, bracket in re.findall(r"(\w*) ?([()])", text[: number.start()]):
            calls = [*calls, name.lower()] if bracket == "(" else calls[:-1]
        if not _VARIADIC.intersection(next(([name] for name in reversed(calls) if name), [])):
            return number[0].replace(",", "")
        # Other commas show the writer's habit: with a space between arguments, this one parts thousands.
        if ", " in text:
            return number[0].replace(",", "")
        if re.search(r",0", number[0]):
            raise Refused("commas")
        return number[0]

    text = re.sub(r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)", join, text)
    return re.sub(r"(?<=\d)_(?=\d)", "", text)


def _with_plain_numerals(text: str) -> str:
    def japanese(numeral: re.Match[str]) -> str:
        total = group = Fraction(0)
        for digits, unit in re.findall(r"([\d.]*)(\D?)", numeral[0].replace(" ", "")):
            if unit in _SMALL:
                group += Fraction(digits or 1) * _SMALL[unit]
            elif unit:
                total, group = (
                    total + ((group + Fraction(digits or 0)) or Fraction(digits or 1)) * _LARGE[unit],
                    Fraction(0),
                )
            else:
                group += Fraction(digits or 0)
        return f"({total + group})"

    text = re.sub(rf"(?:(?:{_DIGITS} ?)?[十百千万億兆京])+{_DIGITS}?", japanese, text.translate(_KANJI_DIGITS))
    scales = rf"({_DIGITS}) ?({'|'.join(_SCALES)})\b"
    text = re.sub(scales, lambda m: f"({m[1]}*{_SCALES[m[2].lower()]})", text, flags=re.IGNORECASE)
    return (
        re.sub(rf"({_DIGITS}) ?(?:°(?![CF])|deg(?:rees)?\b|度)", r"radians(\1)", text)
        if re.search("sin|cos|tan", text)
        else text
    )


def _without_units(text: str) -> str:
    """Units are dropped, unless that would add kilometres to metres."""
    text = re.sub(rf"(?:US)?([$¥€£₹₩]) ?({_DIGITS}|\([\d*/.]+\))", r"\2\1", text)
    text = re.sub(r"(?<=[\d)])[₹₩]", "", text)
    terms = [
        tuple(sorted({_CURRENCIES.get(unit.lower(), unit.lower().removesuffix("s")) for unit in _UNIT.findall(term)}))
        for term in re.split(r"[-+,]", text)
    ]
    lone = list(dict.fromkeys(units[0] for units in terms if len(units) == 1))
    everywhere = {unit for units in terms for unit in units}
    for family in (lone, *([unit for unit in kin if unit in everywhere] for kin in _KIN)):
        if len(family) > 1:
            raise Refused("units", first=family[0], second=family[1])
    return _UNIT.sub(" ", text)


_KIN = (
    ("km", "m", "cm", "mm", "mile", "ft"),
    ("kg", "g", "mg", "lb"),
    ("l", "ml"),
    ("hour", "h", "min", "minute"),
    ("時間", "分", "秒"),
)


def _with_plain_operators(tokens: list[str]) -> list[str]:
    """Turn percent, factorial, roots and unwritten products into calls and operators."""
    output: list[str] = []
    for position, token in enumerate(tokens):
        following = tokens[position + 1 : position + 3]
        after_operand = bool(output) and (output[-1][-1] in "')" or output[-1] in ("pi", "e"))
        if token == "%" and _is_modulo(following):
            output.append("%")
        elif token in ("%", "!"):
            if not after_operand or following[:1] == ["!"]:
                raise Refused("syntax")
            start = _operand_start(output)
            output[start:] = ["percent" if token == "%" else "factorial", "(", *output[start:], ")"]
        else:
            is_number = token[0].isdigit() or (token[0] == "." and len(token) > 1)
            if after_operand and (token in ("(", "√") or token[0].isalpha()):
                output.append("*")
            elif (after_operand and is_number) or token in "'\"#;\\":
                raise Refused("syntax")
            if token == "," and not _in_call(output):
                raise Refused("commas")
            if output[-1:] == ["sqrt"] and tokens[position - 1] == "√" and token != "(":
                output += ["(", repr(token) if is_number else token.lower(), ")"]
            else:
                output.append(repr(token) if is_number else {"√": "sqrt", "@": "%"}.get(token, token.lower()))
    return output


def _is_modulo(following: list[str]) -> bool:
    return bool(following) and (following[0][0].isalnum() or following[0][0] in "(.")


def _in_call(output: list[str]) -> bool:
    return output.count("(") > output.count(")")


def _operand_start(output: list[str]) -> int:
    depth = 0
    for position in range(len(output) - 1, -1, -1):
        depth += (output[position] == ")") - (output[position] == "(")
        if depth == 0:
            is_call = output[position] == "(" and position and output[position - 1].isidentifier()
            return position - 1 if is_call else position
    raise Refused("syntax")
