"""Pieces of text with their boxes, and the lines that they make."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

UNSPACED = re.compile(
    "[\u0e00-\u0eff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
)
UNKNOWN = "\ufffd"
BREAK = "\x02"  # a hyphen at the end of a line, which may or may not be the word's own
BULLET = r"[•·・●○◦▪■□◆◇►▶➢✓※*–\-\ue000-\uf8ff]"
MARKER = rf"(?:{BULLET}|[①-⑳]|[(（]?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)）．]|\[\d+\])"  # of a list's item
_LEFTWARD = re.compile("[\u0590-\u08ff\ufb1d-\ufdff]")
_FIGURE = re.compile(r"[\W_]*\d[\d\W]*\w{0,2}")


@dataclass(slots=True)
class Box:
    """It is read from left to right, and `top` is less than `bottom`."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def meets(self, other: "Box", margin: float = 0) -> bool:
        across = self.left - margin <= other.right and other.left - margin <= self.right
        return across and self.top - margin <= other.bottom and other.top - margin <= self.bottom


@dataclass(slots=True)
class Run(Box):
    """Text on one line, with no wide gap in it."""

    text: str
    size: float
    bold: bool = False


Line = list[Run]


@dataclass
class Layer:
    """What is written in one direction on a page, turned so that it reads from left to right."""

    runs: list[Run]
    rules: list[Box] = field(default_factory=list)


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def joined(texts: Iterable[str]) -> str:
    """Of lines that were wrapped."""
    whole = ""
    for text in filter(None, texts):
        if whole[-1:] == "-" and whole[-2:-1].isalnum():
            whole = whole[:-1] + (BREAK if whole[-2].isalpha() and text[0].islower() else "-")
        elif whole and not _is_unspaced(whole[-1], text[0]):
            whole += " "
        whole += text
    return whole


def _is_unspaced(last: str, first: str) -> bool:
    return bool(UNSPACED.search(last + first)) and not (last + first).isdigit()


def merged(runs: Line, between: str = " ") -> Run:
    if len(runs) == 1:
        return runs[0]
    main = max(runs, key=lambda run: len(run.text))
    text = between.join(run.text for run in (runs[::-1] if _LEFTWARD.match(main.text) else runs))
    right, bold = max(run.right for run in runs), main.bold and (runs[-1].bold or len(runs[-1].text) < 3)
    return Run(runs[0].left, main.top, right, main.bottom, text, main.size, bold)


def lines_of(runs: Iterable[Run]) -> list[Line]:
    lines: list[Line] = []
    for run in sorted(runs, key=lambda run: run.y):
        if lines and run.y - lines[-1][0].y < 0.5 * min(max(run.size, lines[-1][0].size), 1.5 * run.size):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [sorted(line, key=lambda run: run.left) for line in lines]


def _leads(mark: Run, run: Run, count: int) -> bool:
    """Whether it is an item's bullet or a heading's number."""
    is_numbered = count == 2 and mark.bold and run.bold and re.fullmatch(r"[\dA-Z]\d?(\.\d+)*\.?", mark.text)
    return bool(is_numbered or re.fullmatch(MARKER, mark.text)) and not is_figure(run.text)


def cells_of(line: Line) -> Line:
    """Joins what is drawn apart and read together, such as a currency's sign and its amount."""
    cells = [line[0]]
    for run in line[1:]:
        last = cells[-1]
        gap = (run.left - last.right) / run.size
        if run.text == last.text and abs(run.left - last.left) < 0.2 * run.size:  # printed twice, to look bold
            last.bold = True
        elif run.text in ("%", ")", ")%", "%)") or (last.text in "$€£¥￥" and run.text not in "$€£¥￥"):
            cells[-1] = merged([last, run], "")
        elif gap < 0.4 and not (last.text[-1].isdigit() and run.text[0].isdigit()):
            cells[-1] = merged([last, run], " " if gap > 0.12 or gap < -0.5 else "")
        elif len(cells) == 1 and gap < 4 and _leads(last, run, len(line)):
            cells[-1] = merged([last, run])
        else:
            cells.append(run)
    return cells
