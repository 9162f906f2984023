"""Telling which of an answer's quotations nobody said."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from agent.text.ranking import fold
from agent.text.strings import MARKDOWN_CODE

_QUOTED = re.compile(
    r'(?<![A-Za-z\d])"([^"\n]{1,2000})"|„([^“”\n]{1,2000})[“”]|“([^“”\n]{1,2000})”|«([^«»\n]{1,2000})»'
    r"|(?<!\w)['‘](?=[^\W\d])((?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,2000}+)['’](?!\w)"
    r'|「([^「」\n]{1,2000})」|^> ?([^"“„«「\n]+)$',
    re.MULTILINE,
)
_LEFT_OUT = re.compile(r"\.{3}|…|\[[^\]]*\]|【[^】]*】")
_WORD = re.compile(r"[^\W\d_]{2,}")
_FEWEST_WORDS, _FEWEST_WIDE_LETTERS = 5, 14  # anything shorter is taken for a term or a name
_GLOSS_CHARACTERS = 30
_FEW_SHARED, _TELLING_VOCABULARY = 0.15, 25


def invented(answer: str, evidence: Sequence[str], read: str) -> list[str]:
    """`read` is the text that the answer draws on, by which a translation is told."""
    prose = MARKDOWN_CODE.sub(" ", answer)
    if not (quoted := list(_QUOTED.finditer(prose))):
        return []
    said = [_letters(text) for text in evidence]
    lacking, last_real_end = [], -_GLOSS_CHARACTERS - 1
    for found in quoted:
        words = found[found.lastindex or 0].strip()
        parts = [_letters(part) for part in _LEFT_OUT.split(words)]
        between = prose[max(last_real_end, 0) : found.start()]
        is_a_gloss = last_real_end > 0 and len(between) <= _GLOSS_CHARACTERS and between.count("(") > between.count(")")
        if all(any(part in text for text in said) for part in parts):
            last_real_end = found.end()
        elif _is_a_passage(words) and not is_a_gloss and not _is_translated(words, prose, read):
            lacking.append(words)
    return lacking


def _letters(text: str) -> str:
    """Spacing, punctuation and letter case may differ in a fair quotation."""
    return re.sub(r"[\W_]+", "", fold(text))


def _is_a_passage(words: str) -> bool:
    """And not a term, nor a title with its capitals."""
    if (
        sum(letter.isalpha() and unicodedata.east_asian_width(letter) == "W" for letter in words)
        >= _FEWEST_WIDE_LETTERS
    ):
        return True
    long_words = [word for word in _WORD.findall(words) if len(word) > 3]
    is_a_title = len(long_words) > 1 and all(word[0].isupper() for word in long_words)
    return len(words.split()) >= _FEWEST_WORDS and not is_a_title


def _is_translated(words: str, answer: str, read: str) -> bool:
    """It is in another script than what was read, or the two have hardly a word in common."""
    own, theirs = _scripts(words), _scripts(read)
    if not (own and theirs):
        return False
    if theirs[own.most_common(1)[0][0]] * 5 < theirs.total():
        return True
    used, known = ({word for word in _WORD.findall(text) if word.islower()} for text in (answer, read))
    if len(used) < _FEWEST_WORDS or len(used & known) > _FEW_SHARED * len(used):
        return False
    # A line or two may share no word with an answer in their own language, so there it takes another sign.
    accents_differ = "".join(used).isascii() != "".join(known).isascii()
    shares_a_figure = bool(set(re.findall(r"\d+", words)) & set(re.findall(r"\d+", read))) and not used & known
    return len(known) >= _TELLING_VOCABULARY or accents_differ or shares_a_figure


def _scripts(text: str) -> Counter[str]:
    scripts: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, text)).items():
        name = unicodedata.name(letter, "").partition(" ")[0]
        scripts["CJK" if name.startswith(("HIRAGANA", "KATAKANA")) else name] += count
    return scripts
