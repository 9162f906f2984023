"""The mark by which a model says, in any language, that it found nothing."""

import re

from agent.evidence.sentences import sentence_spans

MARK = "[[NOT_FOUND]]"
_WRITTEN = re.compile(r"\*{0,2}\[\[?NOT[_ ]FOUND\]\]?\*{0,2}[:：]?\s*")
_BEGUN = re.compile(
    "(?:{})$".format("|".join(re.escape(MARK[a:b]) for a in (0, 1) for b in range(a + 1, len(MARK) - 1)))
)


def read_mark(reply: str) -> tuple[str, bool]:
    """What the person is to see, and whether it declines. Then that is one sentence, since a guess may follow."""
    before, *after = _WRITTEN.split(reply)
    if not after:
        return reply, False
    if any(map(str.isdigit, before)) and after[0]:  # it has answered a part of the question
        return "".join([before, *after]), False
    return first_sentence(after[0] or before), True


def first_sentence(text: str) -> str:
    return next((text[start:end].strip() for start, end in sentence_spans(text)), "")


def without_mark(draft: str) -> str:
    """Nor what may be the start of one."""
    text, _ = read_mark(draft)
    begun = _BEGUN.search(text, max(len(text) - len(MARK), 0))
    return text[: begun.start()] if begun else text
