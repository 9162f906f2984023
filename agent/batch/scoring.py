"""Marking an answer against the expected one."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from agent.batch.dates import spellings, with_24_hours
from agent.messages.citations import cited_in
from agent.text.figures import figures_in, with_decimal_points, without_grouping_spaces
from agent.text.ranking import fold

_REMARK = re.compile(r"\([^()]*\)|https?://\S+")
_BRACKETED = re.compile(r"[\[【][^\[\]【】]*[\]】]")
_LATEX_MARKUP = re.compile(r"\\[()\[\]!]|\\(?:text|math)(?:bf|rm|it)?(?=\{)|\\(?=[%$])")
_LATEX_GROUPING = re.compile(r"(?<=\d)\{?(?:\\[,;: ]|\\thinspace|~| (?=\}))\}? ?(?=\d{3}(?!\d))")
_CHOICE = "[A-HJアイウエオ]"
_BESIDE_NO_CHOICE = "A-Za-z0-9\u30a1-\u30fa\u30fc"
_NAMED_CHOICE = re.compile(
    rf"(?P<declared>(?::|\bis|は|boxed)[\s*_$({{\[「]*)?(?<![{_BESIDE_NO_CHOICE}°])(?P<letter>{_CHOICE})"
    rf"(?![{_BESIDE_NO_CHOICE}+#])(?P<goes_on>,? [a-z])?"
)
_ARTICLE_A = re.compile(r"(?:^|(?<=[.!?] ))A(?= (?!is |because )[a-z])", re.MULTILINE)
_MINUS_IN_WORDS = r"(?i:\b(?:minus|negative) |マイナス)"
_MINUS = rf"(?:(?<![\w)%])[-−–▲△]|{_MINUS_IN_WORDS})[$€£¥]?"
_UNSPACED = "\u3040-\u30ff\u3005\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:(?<![a-z\d])-(?=\d))?\d+(?:\.\d+)*|[^\W\d_{_UNSPACED}]+[+#]*")
_ARTICLES = {"a", "an", "the"}
_LONGEST_CONTAINING = 400  # a pasted page would hold anything
_FULL_FLOAT = 10**13  # a spreadsheet keeps 15 digits, of which the last may be 0
_Z = 1.96


def plain_answer(answer: str, expected: str) -> str:
    """Without LaTeX's markup, and without citation marks unless the like is expected."""
    answer = _LATEX_GROUPING.sub("", _LATEX_MARKUP.sub("", unicodedata.normalize("NFKC", answer)))
    answer = re.sub(r"(?<=\d)\{([,.]) ?\} ?(?=\d)", r"\1", answer)
    return answer if cited_in(expected) else _BRACKETED.sub(lambda part: " " if cited_in(part[0]) else part[0], answer)


def by_number(answer: str, expected: str) -> float:
    """The answer's last figure, rounded as far as the expected one is."""
    answer, wanted = unicodedata.normalize("NFKC", answer), _last_number(_plain_number(expected))
    if wanted and (wanted[1] < 1 or wanted[0] >= 10**6):  # otherwise 3,4 is more likely a list
        answer = with_decimal_points(answer)
    given = _last_number(_REMARK.sub("", answer)) or _last_number(answer)
    if wanted is None or given is None:
        return 0.0
    readings = [given]
    if "%" in answer and "%" not in expected and abs(wanted[0]) < 1:  # a spreadsheet stores 15% as 0.15
        readings.append((given[0] / 100, given[1] / 100))
    if "%" in expected and "%" not in answer and abs(given[0]) < 1:
        readings.append((given[0] * 100, given[1] * 100))
    return float(any(_rounds_to(*reading, *wanted) for reading in readings))


def _rounds_to(given: Fraction, places: Fraction, wanted: Fraction, precision: Fraction) -> bool:
    if precision >= 1:
        return given == wanted
    if abs(wanted) / precision >= _FULL_FLOAT and abs(given) / places >= 100:
        precision = max(precision, places)  # Nobody gives all the digits of =10/3. Three will do.
    return abs(given - wanted) * 2 <= precision


def exact(answer: str, expected: str) -> float:
    return float(_tokens(answer) == _tokens(expected))


def contains(answer: str, expected: str) -> float:
    first, *rest = _words(expected)
    wanted = re.escape(" ".join(rest if first in _ARTICLES and rest else [first, *rest]))
    found = re.search(rf"(?<!\S){wanted}s?(?!\S)", " ".join(_words(answer)))
    return float(bool(found) and len(answer) <= max(_LONGEST_CONTAINING, 2 * len(expected)))


def f1(answer: str, expected: str) -> float:
    given, wanted = Counter(_tokens(answer)), Counter(_tokens(expected))
    return 2 * (given & wanted).total() / (given.total() + wanted.total())


def auto(answer: str, expected: str) -> float:
    if is_number(expected):
        return by_number(answer, expected)
    if contains(answer, expected):
        return 1.0
    if parts := spellings(fold(expected)):
        answer = with_24_hours(answer)
        return float(all(any(contains(answer, one) for one in part) for part in parts))
    return _by_quantity(with_decimal_points(answer), with_decimal_points(fold(expected)))


def _by_quantity(answer: str, expected: str) -> float:
    """2.5 kg is 2.50 kg."""
    for wanted in figures_in(expected)[:1]:
        sign, _, unit = expected.partition(wanted.text)
        if sign in ("", "-", "−") and unit.strip():
            same = {figure.text for figure in figures_in(answer) if figure.value == wanted.value}
            signed = re.sub(_MINUS_IN_WORDS, " -", answer)
            return float(any(contains(signed, f"{sign}{number}{unit}") for number in same))
    return 0.0


SCORERS = {"auto": auto, "number": by_number, "exact": exact, "contains": contains, "f1": f1}


def as_choice(text: str) -> str | None:
    """The letter, if this is the key of a multiple-choice question."""
    letter = fold(text).upper().strip(" \n*().")
    return letter if re.fullmatch(_CHOICE, letter) else None


def choices_in(answer: str) -> set[str]:
    named = {each["letter"] for each in _NAMED_CHOICE.finditer(_ARTICLE_A.sub("", answer))}
    return named | set(as_choice(answer.rpartition(":")[2]) or "")  # there alone, a small letter is a choice too


def last_choice(answer: str) -> str | None:
    """The only one that it names, or the one that it ends by declaring."""
    if len(choices := choices_in(answer)) == 1:
        return choices.pop()
    *_, last = _NAMED_CHOICE.finditer(_ARTICLE_A.sub("", answer))
    return as_choice(answer.rpartition(":")[2]) or (
        last["letter"] if last["declared"] and not last["goes_on"] else None
    )


def last_like(answer: str, expected: str) -> str | None:
    """For an expected 75 days, the answer's last number of days."""
    words = _words(expected)
    figures = [word for word in words if word[-1].isdigit()]
    if len(figures) != 1 or is_number(expected):
        return None
    pattern = " ".join(r"-?[\d.]+" if word in figures else re.escape(word) for word in words)
    found = re.findall(rf"(?<!\S){pattern}", " ".join(_words(re.sub(_MINUS_IN_WORDS, " -", answer))))
    return found[-1] if found else None


def is_number(text: str) -> bool:
    text = re.sub(r"^[-−+▲△]?[$€£¥]?", "", _plain_number(text))
    return [figure.text for figure in figures_in(text)] == [text]


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval. For scores between 0 and 1, such as F1, it errs on the wide side."""
    count, mean = len(scores), sum(scores) / len(scores)
    centre = mean + _Z**2 / (2 * count)
    spread = _Z * math.sqrt(max(0.0, mean * (1 - mean)) / count + (_Z / (2 * count)) ** 2)
    low, high = ((centre + sign * spread) / (1 + _Z**2 / count) for sign in (-1, 1))
    return max(0.0, low), min(1.0, high)


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """95%, by Agresti and Min: half a case is added to each of the four ways in which two marks can fall."""
    count = len(differences) + 2
    mean = sum(differences) / count
    variance = (sum(difference**2 for difference in differences) + 1) / count - mean**2
    spread = _Z * math.sqrt(variance / count)
    return max(-1.0, mean - spread), min(1.0, mean + spread)


def _plain_number(cell: str) -> str:
    text = with_decimal_points(unicodedata.normalize("NFKC", cell)).strip()
    if text.startswith("(") and text.endswith(")") and "," in text:  # as accounts write a loss; (3) is an item
        return f"-{text[1:-1]}"
    return text


def _last_number(text: str) -> tuple[Fraction, Fraction] | None:
    text = re.sub(r"(?<!\S)\.(?=\d)", "0.", unicodedata.normalize("NFKC", text))
    for figure in reversed(figures_in(text)):
        negative = re.search(rf"{_MINUS}\Z", text[: text.rindex(figure.text)], re.ASCII)
        return -figure.value if negative else figure.value, figure.precision
    return None


def _words(text: str) -> list[str]:
    """Single characters where there are no spaces. A number keeps its sign and its point."""
    ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", without_grouping_spaces(fold(text)))
    return _TOKEN.findall(ungrouped.replace("−", "-")) or [text.strip()]


def _tokens(text: str) -> list[str]:
    *words, last = _words(text)  # the last one is no article: "vitamin A"
    return [*(word for word in words if word not in _ARTICLES), last]
