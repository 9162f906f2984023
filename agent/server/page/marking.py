"""Finding a quotation in its source, whose spacing, hyphens and table bars may differ from the quotation's."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

Span = tuple[int, int]
_ROLE = re.compile(r"^\[[a-z]+\] ")  # which a reader writes before a footnote
_BAR = re.compile(r"(?<!\\)\|")
_CLOSING = re.compile(r"[.,;:!?%)\]\"'”’。、）」』]*")


@dataclass(frozen=True)
class Line:
    pieces: list[tuple[str, bool]]  # each with whether it is marked
    cells: list[str]  # if it is a table's row

    @property
    def is_marked(self) -> bool:
        return any(is_marked for _, is_marked in self.pieces)


def spans_of(quote: str, text: str) -> list[Span]:
    """The whole of it, or else each of its lines that is there: a row is quoted under its table's header."""
    lines = [letters for line in quote.split("\n") if (letters := _letters(_ROLE.sub("", line))[0])]
    if not lines:
        return []
    letters, places = _letters(text)
    spans, done = [], 0
    for wanted in [whole] if (whole := "".join(lines)) in letters else lines:
        if (start := letters.find(wanted, done)) >= 0:
            done = start + len(wanted)
            closing = _CLOSING.match(text, places[done - 1] + 1)
            spans.append((places[start], closing.end() if closing else places[done - 1] + 1))
    return spans


def marked_lines(text: str, quote: str = "") -> list[Line]:
    marked = {place for start, end in spans_of(quote, text) for place in range(start, end)}
    lines = []
    for found in re.finditer(r".*\S.*", text):
        runs = groupby(range(*found.span()), marked.__contains__)
        pieces = [("".join(text[place] for place in places), is_marked) for is_marked, places in runs]
        lines.append(Line(pieces, cells_of(found[0])))
    return lines


def cells_of(line: str) -> list[str]:
    """None, unless it is a table's row as a reader writes it."""
    if not (line.startswith("| ") and line.endswith("|")):
        return []
    return [cell.strip().replace(r"\|", "|") for cell in _BAR.split(line)[1:-1]]


def _letters(text: str) -> tuple[str, list[int]]:
    """Its letters and digits, and where each is. A ligature gives several, and an accent none."""
    found = [
        (letter, place)
        for place, written in enumerate(text)
        for letter in unicodedata.normalize("NFKD", written).casefold()
        if letter.isalnum()
    ]
    return "".join(letter for letter, _ in found), [place for _, place in found]
