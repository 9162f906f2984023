"""Columns of text, which are read one after another, where a table's are read across."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from agent.documents.layout.runs import BULLET, UNSPACED, Line, lines_of

_MOST_GUTTERS_TRIED = 8


def columns_of(lines: list[Line], depth: int = 8) -> Iterator[list[Line]]:
    """The parts of a page in reading order, each of which is read from top to bottom."""
    splits = (split for x in _gutters(lines) for split in _splits_at(x, lines))
    if depth and (best := max(splits, key=lambda split: split[0], default=None)):
        for part in best[1]:
            yield from columns_of(part, depth - 1)
    elif lines:
        yield lines


def _gutters(lines: list[Line]) -> list[float]:
    """Just before the places where several runs start."""
    edge = min((line[0].left + 4 * line[0].size for line in lines), default=0)
    starts = Counter(round(run.left / 2) * 2 for line in lines for run in line if run.left > edge and _is_long([run]))
    return [x - 3 for x, count in starts.most_common(_MOST_GUTTERS_TRIED) if count > 1]


def _splits_at(x: float, lines: list[Line]) -> Iterator[tuple[int, list[list[Line]]]]:
    """Each stretch that is two columns there: its length, and what is above, to the left, to the right and below."""
    end = 0
    for is_crossed, group in groupby(lines, lambda line: any(run.left < x < run.right for run in line)):
        stretch = list(group)
        start, end = end, end + len(stretch)
        if not is_crossed:
            left = lines_of(run for line in stretch for run in line if run.left < x)
            right = lines_of(run for line in stretch for run in line if run.left >= x)
            if _are_columns(left, right):
                yield len(stretch), [lines[:start], left, right, lines[end:]]


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    if min(len(left), len(right)) < 2 or left[-1][0].y < right[0][0].y or right[-1][0].y < left[0][0].y:
        return False
    fewer, more = sorted((left, right), key=len)
    level = sum(any(abs(line[0].y - other[0].y) < 0.15 * line[0].size for other in more) for line in fewer)
    if level < len(fewer) / 2 and len(fewer) > 3:
        return _is_prose(left, 0.15) or _is_prose(right, 0.15)
    return _is_prose(left, 0.2) and _is_prose(right, 0.2)


def _is_prose(lines: list[Line], share: float) -> bool:
    """Whether that share of the lines are a list's items, or go on from a long line above."""
    count = sum(
        bool(re.match(BULLET + " ", line[0].text)) or (_is_long(above) and _goes_on(above, line))
        for above, line in pairwise(lines)
    )
    return count >= share * len(lines)


def _goes_on(above: Line, line: Line) -> bool:
    first, size = line[0].text[0], line[0].size
    if line[0].top - above[0].bottom > size or (len(line) > 1 and not _is_long(line)):
        return False
    is_full = line[0].right - above[0].right < size  # for scripts with no capitals to tell by
    return first.islower() or (first.isalpha() and not first.isupper() and is_full)


def _is_long(line: Line) -> bool:
    return all(
        run.right - run.left > 7 * run.size and (run.text.count(" ") > 1 or UNSPACED.search(run.text)) for run in line
    )
