"""Signs that an answer holds the expected words without meaning them.

Matching text can't tell what a sentence means. So a sign doesn't make an answer wrong: it withholds the mark.
"""

import re
from collections.abc import Callable

_DENIAL = re.compile(
    r"\b(?:not|no(?![,.])|never|neither|nor|cannot|wrong|incorrect|false|untrue|(?:rather|other) than|instead of"
    r"|nicht|kein\w*|pas|jamais|non|não|nunca|niet|не|нет)\b|n['’]t\b"
    r"|(?<![少危])(?<!ばなら)[な無](?:い|かっ|く(?!な))|(?<!ばなり)ません"  # ばならない is "must"
    r"|[でらか]ず|違い(?:ます|です)|違う|誤り|以外|不正解|不是|并非|並非|没有|아니|아닙|아닌|않",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"(?:^|[^\w\s])\s*(?:actually\b|(?:no|wait|sorry|oops|correction)\s*[^\w\s]|いや|いいえ|やはり|やっぱり)"
    r"|\b(?:second thought|i mean|scratch that|take that back)"
    r"|\b(?:that|this|i)(?: is|['’]s| was) (?:wrong|incorrect|not)"
    r"|訂正|撤回|正しくは|間違(?:い|え)(?:で|まし)|誤りで",
    re.IGNORECASE | re.MULTILINE,
)
# A rival that is set aside: "75, not 60", "not Lyon but Paris", "60ではなく75".
_NOT_A_RIVAL = r"\b[Nn]ot [$€£¥]?[A-Z\d](?:[^,.;)\n]|[,.]\d){0,40}"
_SET_ASIDE = re.compile(
    rf"(?P<after>[,(] ?{_NOT_A_RIVAL}(?=[.)](?!\d)|$))|{_NOT_A_RIVAL},? but\b|[^、。\n]{{1,40}}ではなく", re.MULTILINE
)
_NEARBY = 100  # characters before "not X but", in which the expected answer would be its subject
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|(?<!:)\n")
_LABELLED = re.compile(r"(\b\w{1,30})\**:(?!\d)\s*((?:(?!\w\**:)[^\n])*)")

Holds = Callable[[str], float]  # whether a text has the expected answer


def without_asides(answer: str, holds: Holds) -> str:
    def unless_expected(aside: re.Match[str]) -> str:
        start = aside.start() if aside["after"] else max(0, aside.start() - _NEARBY)
        return aside[0] if holds(answer[start : aside.end()]) else " "

    return _SET_ASIDE.sub(unless_expected, answer)


def doubt_about(answer: str, expected: str, holds: Holds) -> str:
    """Why this answer, which holds what is expected, may not mean it. Empty if there is no sign of that."""
    if not _DENIAL.fullmatch(expected.rstrip(".")) and expected != "いいえ":  # a no is often followed by a not
        sentences = [sentence for sentence in _SENTENCE_END.split(answer) if holds(sentence)] or [answer]
        if any(len(_DENIAL.findall(sentence)) > len(_DENIAL.findall(expected)) for sentence in sentences):
            return "It may deny the expected answer."
        if not holds(_SECOND_THOUGHT.split(answer)[-1]) and not _SECOND_THOUGHT.search(expected):
            return "It may take the expected answer back."
    labelled = [(label.casefold(), value) for label, value in _LABELLED.findall(answer)]
    last = dict(labelled)
    if any(holds(value) and not holds(last[label]) for label, value in labelled):
        return "It gives another answer later, under the same label."
    return ""
