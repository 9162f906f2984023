"""Where sentences end, by punctuation and letter case alone."""

import re
from collections.abc import Iterator

_END = re.compile(r"\n|[。！？؟।]+[」』）]*|[.!?]+[\"”’»)*]*(?=[ \t]+(?P<next>\S))")
_INITIAL = re.compile(r"(?<![\w.])\w{1,2}$")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in [*(found.end() for found in _END.finditer(text) if not _goes_on(found)), len(text)]:
        if text[start:end].strip():
            yield start, end
        start = end


def _goes_on(stop: re.Match[str]) -> bool:
    """As after "approx." or "Dr."."""
    if not stop[0].startswith(".") or not stop["next"]:
        return False
    short = _INITIAL.search(stop.string, max(stop.start() - 2, 0), stop.start())
    return stop["next"].islower() or bool(short and short[0].isalpha() and short[0].istitle())
