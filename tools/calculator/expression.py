"""Rewriting arithmetic as people write it into Python's syntax, without changing its meaning."""

import re
import unicodedata

from agent.documents import read_japanese_numeral

from .refused import Refused
from .units import without_units

LONGEST = 5000
_MOST_DIGITS = 4000  # Python reads no more than 4,300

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
    r"\bmod(?:ulo)?\b(?!\()| % (?=-[\d(])": " @ ",
    r"(?<=%) ?of\b|の(?=[\d.]+ ?%)": " * ",
    r"の([\d.]+)乗": r"^\1",
    r"\\d?frac\(([^()]*)\)\(([^()]*)\)": r"((\1)/(\2))",
}
_DIGITS = r"(?:(?<!\d)\d++\.?+\d*+|\.\d++)"  # tried once for each number, and never in part
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
_TOKEN = re.compile(rf"\s*({_DIGITS}(?:[eE][-+]?\d+)?|[^\W\d]\w*|\*\*|//|\S)")
_VARIADIC = re.compile(
    "min(imum)?|max(imum)?|sum|mean|average|avg|gcd|lcm|round|pow(er)?|log|mod|comb|perm|hypot|a(rc)?tan2"
)
_DATE = re.compile(
    r"(?<![\d.])(?:\d{4}([-/])(?:0\d|1[0-2])\1[0-3]\d|(?:19|20)\d\d([-/])1?\d\2[1-3]?\d|\d\d?:\d\d)(?![\d.])"
)
# A hexadecimal number isn't a product, and "15% 200" may be a share or a remainder.
_UNCLEAR = re.compile(r"(?<![\d.])0[xX]\w|\d% [\d(]")


def clean(text: str) -> str:
    """Without its wrapping, in ordinary characters. This is what the observation repeats."""
    if len(text) > LONGEST:
        raise Refused("too_long")
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda power: f"^({unicodedata.normalize('NFKC', power[0])})", text)
    text = re.sub(r"(?<!\d)(\d*+)([¼-¾⅐-⅞])", lambda m: f"({m[1] or 0}+{unicodedata.normalize('NFKC', m[2])})", text)
    text = re.sub(r"\A\s*```\w*\n", "", unicodedata.normalize("NFKC", text))
    text = " ".join(text.strip("\"'`“”「」 \t\r\n").split())
    text = re.sub(r"\A\$(.+)\$\Z", r"\1", text)
    text = re.sub(r"\A=\s*|\s*(?:=\s*\??|は?\?)\Z", "", text)
    if not text:
        raise Refused("empty")
    return text


def to_python(text: str) -> str:
    """Numbers come out as quoted strings, so that 0.1 is never read as a float."""
    if any(len(digits) > _MOST_DIGITS for digits in re.findall(r"\d+", text.replace(",", ""))):
        raise Refused("too_large")
    if _DATE.search(text):
        raise Refused("date")
    if _UNCLEAR.search(text):
        raise Refused("syntax")
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _WORDS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    text = without_units(_with_plain_numerals(_without_separators(_without_grouping_spaces(text))))
    return " ".join(_with_plain_operators(_TOKEN.findall(text.replace("^", "**"))))


def _without_grouping_spaces(text: str) -> str:
    """After such groups a comma is a decimal point, unless it may part arguments. 2 125/1000 may be a mixed number."""

    def join(number: re.Match[str]) -> str:
        if number[1] and _VARIADIC.search(text[: number.start()].lower()):
            raise Refused("commas")
        return number[0].replace(" ", "").replace(",", ".")

    is_a_list = _VARIADIC.search(text.lower()) and "," not in text and re.search(r"\([\d ]+ [1-9]\d\d\)", text)
    if is_a_list:  # sum(100 200 300)
        return text
    return re.sub(r"(?<![\d.])(?!\d+ [1-9]\d\d/\d{3})[1-9]\d{0,2}(?: \d{3}(?!\d))+(,\d+)?", join, text)


def _without_separators(text: str) -> str:
    """In max(1,234) the comma may part two arguments. Anywhere else it can only part thousands."""
    calls: list[str] = []  # those whose bracket is open
    read = 0

    def join(number: re.Match[str]) -> str:
        nonlocal read
        for name, bracket in re.findall(r"(?:\b(\w++) ?)?([()])", text[read : number.start()]):
            if bracket == "(":
                calls.append(name.lower())
            elif calls:
                calls.pop()
        read = number.start()
        is_price = text.endswith(tuple("$¥€£"), 0, read)
        if is_price or not _VARIADIC.fullmatch(next(filter(None, reversed(calls)), "")):
            return number[0].replace(",", "")
        # Other commas show the writer's habit: with a space between arguments, this one parts thousands.
        if ", " in text and not re.fullmatch(r"(\d{3},)+[1-9]\d\d", number[0]):
            return number[0].replace(",", "")
        if ", " in text or ",0" in number[0]:
            raise Refused("commas")
        return number[0]

    text = re.sub(r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)", join, text)
    return re.sub(r"(?<=\d)_(?=\d)", "", text)


def _with_plain_numerals(text: str) -> str:
    japanese = rf"(?:(?:{_DIGITS} ?)?[十百千万億兆京])+{_DIGITS}?"
    text = re.sub(japanese, lambda m: f"({read_japanese_numeral(m[0])[0]})", text.translate(_KANJI_DIGITS))
    scales = rf"({_DIGITS}) ?({'|'.join(_SCALES)})\b"
    text = re.sub(scales, lambda m: f"({m[1]}*{_SCALES[m[2].lower()]})", text, flags=re.IGNORECASE)
    if any(function in text for function in ("sin", "cos", "tan")):
        text = re.sub(rf"({_DIGITS}) ?(?:°(?![CF])|deg(?:rees)?\b|度)", r"radians(\1)", text)
    return text


def _with_plain_operators(tokens: list[str]) -> list[str]:
    """Turn percent, factorial, roots and unwritten products into calls and operators."""
    output: list[str] = []
    for position, token in enumerate(tokens):
        following = tokens[position + 1 : position + 3]
        if token == "%" and _is_modulo(following):
            output.append("%")
        elif token in ("%", "!"):
            if not _ends_in_an_operand(output) or following[:1] == ["!"]:
                raise Refused("syntax")
            start = _operand_start(output)
            output[start:] = ["percent" if token == "%" else "factorial", "(", *output[start:], ")"]
        else:
            output += _written_out(token, output, follows_a_root=tokens[position - 1] == "√")
    return output


def _written_out(token: str, output: list[str], follows_a_root: bool) -> list[str]:
    is_number = token[0].isdigit() or (token[0] == "." and len(token) > 1)
    written = repr(token) if is_number else token.lower()
    after_operand = _ends_in_an_operand(output)
    if (after_operand and is_number) or token in "'\"#;\\":
        raise Refused("syntax")
    if token == "," and output.count("(") <= output.count(")"):
        raise Refused("commas")
    if follows_a_root and output[-1:] == ["sqrt"] and token != "(":
        return ["(", written, ")"]
    written = {"√": "sqrt", "@": "%"}.get(token, written)
    starts_a_factor = token in ("(", "√") or token[0].isalpha()
    return ["*", written] if after_operand and starts_a_factor else [written]


def _ends_in_an_operand(output: list[str]) -> bool:
    return bool(output) and (output[-1][-1] in "')" or output[-1] in ("pi", "e"))


def _is_modulo(following: list[str]) -> bool:
    return bool(following) and (following[0][0].isalnum() or following[0][0] in "(.")


def _operand_start(output: list[str]) -> int:
    depth = 0
    for position in range(len(output) - 1, -1, -1):
        depth += (output[position] == ")") - (output[position] == "(")
        if depth == 0:
            is_call = output[position] == "(" and position and output[position - 1].isidentifier()
            return position - 1 if is_call else position
    raise Refused("syntax")
