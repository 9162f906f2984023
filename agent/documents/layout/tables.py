"""Tables, known by their ruled cells or by how their text lines up."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from agent.documents.layout.runs import Box, Line, Run, cells_of, is_figure, joined, lines_of, merged

Rows = list[list[str]]
_TOUCHING = 2.5  # points
_MOST_RULES = 1000  # more are a drawing
_MOST_HEADER_ROWS = 6
_YEAR = re.compile(r"(19|20)\d\d\D{0,2}(\^?\(\w\))?|\d+[年月期].*|\d+[-/]\d+[-/]\d+")


def grids_of(rules: list[Box]) -> Iterator[list[Box]]:
    """Each set of rules that touch one another."""
    across = _continued([rule for rule in rules if rule.right - rule.left > rule.bottom - rule.top])
    down = [_flipped(box) for box in _continued([_flipped(r) for r in rules if r.right - r.left < r.bottom - r.top])]
    left = across + down
    while down and 0 < len(left) < _MOST_RULES:
        grid = [left.pop()]
        for rule in grid:
            touches = [rule.meets(other, _TOUCHING) for other in left]
            grid += [other for other, does in zip(left, touches, strict=True) if does]
            left = [other for other, does in zip(left, touches, strict=True) if not does]
        if len(grid) > 3:
            yield grid


def _flipped(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def _continued(rules: list[Box]) -> list[Box]:
    """Level rules that were drawn cell by cell, or doubled, made whole."""
    pieces: list[Box] = []
    for rule in sorted(rules, key=lambda rule: rule.y):
        y = pieces[-1].y if pieces and rule.y - pieces[-1].y < _TOUCHING else rule.y
        pieces.append(Box(rule.left, y, rule.right, y))
    whole: list[Box] = []
    for rule in sorted(pieces, key=lambda rule: (rule.top, rule.left)):
        if whole and whole[-1].top == rule.top and rule.left <= whole[-1].right + _TOUCHING:
            whole[-1].right = max(whole[-1].right, rule.right)
        else:
            whole.append(rule)
    return [rule for rule in whole if rule.right - rule.left > 2 * _TOUCHING]


def ruled_rows(grid: list[Box], runs: list[Run]) -> Rows:
    """Empty unless the rules part every cell. A merged cell's words are repeated in each row that it covers."""
    across, down = [r for r in grid if r.top == r.bottom], [r for r in grid if r.left == r.right]
    xs, ys = sorted({rule.x for rule in down}), sorted({rule.y for rule in across})
    cells: dict[tuple[range, range], list[Run]] = defaultdict(list)
    for run in runs:
        rows = _between(run.y, ys, [rule.y for rule in across if rule.left <= run.x <= rule.right])
        cells[rows, _between(run.x, xs, [rule.x for rule in down if rule.top <= run.y <= rule.bottom])].append(run)
    tops, lefts = sorted({rows.start for rows, _ in cells}), sorted({columns.start for _, columns in cells})
    first = min((top for top in tops if sum(rows.start == top for rows, _ in cells) > 1), default=0)
    table, crowded = [[""] * len(lefts) for _ in tops], 0
    for (rows, columns), inside in cells.items():
        lines = [cells_of(line) for line in lines_of(inside)]
        figures = sum(is_figure(cell.text) for line in lines for cell in line)
        crowded += figures if figures > 1 else 0
        text = joined(merged(line).text for line in lines)
        below = [top for top in tops if top in rows and not is_figure(text)] or [rows.start]
        for top in below:
            is_heading = top == first and len(columns) < len(lefts) and not _is_amount(text)
            for left in [left for left in lefts if left in columns] if is_heading else [columns.start]:
                row, column = table[tops.index(top)], lefts.index(left)
                row[column] = joined([row[column], text])
    is_table = sum(sum(map(bool, row)) > 1 for row in table) > 1 and crowded < len(runs) / 5
    return table if is_table else []


def _between(place: float, edges: list[float], walls: list[float]) -> range:
    """The rows or columns from the wall before a place to the wall after it."""
    before = max((wall for wall in walls if wall <= place), default=float("-inf"))
    after = min((wall for wall in walls if wall > place), default=float("inf"))
    return range(bisect(edges, before), bisect(edges, after) + (after == float("inf")))


def table_length(lines: list[Line]) -> int:
    """How many of the first lines may be a table with no rules."""
    if len(lines[0]) == 1:
        return 0
    length, has_figures, second = 1, _has_amount(lines[0][1:]), lines[0][1].left  # where the second column starts
    for count, (above, line) in enumerate(pairwise(lines), 2):
        first, gap = line[0], (line[0].top - above[0].bottom) / line[0].size
        has_label = first.left < second - 4 * first.size
        if gap > 3 or (gap > 1 and has_figures and not has_label and not _has_amount(line)):  # the next one's header
            break
        if len(line) > 1:
            length, second, has_figures = count, line[1].left, has_figures or _has_amount(line[1:])
        elif (
            (has_label and first.right > second + first.size) or first.size > 1.2 * above[0].size or count > length + 4
        ):
            break
        elif count == length + 1 and gap < 0.5 and (first.text[0].islower() or first.left > second - 1):
            length = count
    return length


def _has_amount(line: Line) -> bool:
    return any(_is_amount(cell.text) for cell in line)


def _is_amount(text: str) -> bool:
    return is_figure(text) and not _YEAR.fullmatch(text)


def aligned_rows(lines: list[Line]) -> Rows:
    """Empty if the gaps are only those of justified text."""
    gaps = [(b.left - a.right) / a.size for line in lines for a, b in pairwise(line)]
    figures = sum(is_figure(cell.text) for line in lines for cell in line)
    if sum(len(line) > 1 for line in lines) < 2 or (max(gaps) < 2 and figures < len(gaps) / 2):
        return []
    columns = _columns(lines)
    labelled = (n for n, line in enumerate(lines) if _has_amount(line[1:]) or (n and line[0].left < columns[0].right))
    head = next(labelled, 1)
    head += head < len(lines) and bool(head) and _ends_header(lines, head, columns[0])
    body = _columns(lines[head:])
    lines = [*(_widened(line, body) for line in lines[:head]), *lines[head:]]
    columns = _columns(lines)
    rows: Rows = []
    for number, line in enumerate(lines):
        row = _row(line, columns, number < head)
        is_close = number and line[0].top - lines[number - 1][0].bottom < 0.6 * line[0].size
        if rows and (number < head <= _MOST_HEADER_ROWS or (is_close and number > head and _wraps(rows[-1], row))):
            rows[-1] = [joined(pair) for pair in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return _without_strays(rows)


def _ends_header(lines: list[Line], number: int, first: Box) -> bool:
    """The first column's heading is often on the last line of the others'."""
    return len(lines[number]) > 1 and not _has_amount(lines[number]) and lines[number - 1][0].left > first.right


def _columns(lines: list[Line]) -> list[Box]:
    """The fullest lines go first, so that a cell which spans columns doesn't join them."""
    columns: list[Box] = []
    for line in sorted(lines, key=lambda line: (-len(line), -line[0].y)):
        unders = [(cell, _under(cell, columns)) for cell in line]
        for column in [a[0] for (_, a), (_, b) in pairwise(unders) if len(a) == 1 and a == b]:
            if column in columns:  # it holds two cells of this line, so it is two columns
                columns.remove(column)
                columns += [Box(cell.left, 0, cell.right, 0) for cell, under in unders if under == [column]]
        for cell in line if len(line) > 1 else ():
            if not (under := _under(cell, columns)):
                columns.append(Box(cell.left, 0, cell.right, 0))
            elif len(under) == 1:
                under[0].left, under[0].right = min(under[0].left, cell.left), max(under[0].right, cell.right)
    return sorted(columns, key=lambda column: column.left)


def _under(cell: Box, columns: list[Box]) -> list[Box]:
    return [column for column in columns if column.left < cell.right and cell.left < column.right]


def _widened(line: Line, columns: list[Box]) -> Line:
    """Headings that are centred over equal groups of columns cover all of their group."""
    headings = [cell for cell in line if columns and cell.left > columns[0].right]
    if len(line) == len(headings) == 1 and line[0].text[0] in "(（":  # a note on the whole table, such as its unit
        return [replace(line[0], left=columns[0].left, right=columns[0].right)]
    each, rest = divmod(len(columns) - 1, len(headings) or 1)
    if rest or each < 2:
        return line
    wide = [
        replace(cell, left=columns[n * each + 1].left, right=columns[n * each + each].right)
        for n, cell in enumerate(headings)
    ]
    is_centred = all(abs(a.x - b.x) < (b.right - b.left) / each / 3 for a, b in zip(headings, wide, strict=True))
    return line[: len(line) - len(wide)] + wide if is_centred else line


def _row(line: Line, columns: list[Box], is_header: bool) -> list[str]:
    row = [""] * len(columns)
    for cell in line:
        overlaps = [min(cell.right, column.right) - max(cell.left, column.left) for column in columns]
        under = [number for number, overlap in enumerate(overlaps) if overlap > 0]
        if not under or _is_amount(cell.text):
            under = [overlaps.index(max(overlaps))]
        for number in under if is_header and len(cell.text) < 60 else under[:1]:
            row[number] = f"{row[number]} {cell.text}".lstrip()
    return row


def _wraps(above: list[str], row: list[str]) -> bool:
    """Whether a line is the rest of the row above."""
    shared = [cell for upper, cell in zip(above, row, strict=True) if upper and cell]
    if not shared or any(map(is_figure, shared)):
        return False
    if not row[0]:
        return not any(map(is_figure, row))
    return all(cell[0].islower() for cell in shared) and not above[0].islower() and not (all(above) and all(row))


def _without_strays(rows: Rows) -> Rows:
    """A heading that is set to the left, over figures that are set to the right, seems a column of its own."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    kept = columns[:1]
    for column in columns[1:]:
        last = kept[-1]
        if (not any(last[1:]) and not column[0]) or (not any(column[1:]) and not last[0] and len(kept) > 1):
            kept[-1] = [a or b for a, b in zip(last, column, strict=True)]
        else:
            kept.append(column)
    return [list(row) for row in zip(*kept, strict=True)]


def header_rows(rows: Rows) -> int:
    if any(map(_is_amount, rows[0][1:])):
        return 0
    is_spanned = any(a and a == b for a, b in pairwise(rows[0]))
    return 2 if is_spanned and len(rows) > 2 and all(rows[1][1:]) and not any(map(_is_amount, rows[1])) else 1
