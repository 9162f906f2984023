"""Finding the tables on a sheet, each with its title, its rows of headings and its notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from agent.documents.tables.headers import FIGURE, HEADER_WITHIN, header_and_start
from agent.documents.workbook.cells import Cell, Rows, Sheet

NO_FIGURE = re.compile(
    r"[-－―‐—ー…‥.・･*＊xXｘＸ×\s]+|(?i:n/?a)|#[A-Z/0]+[!?]|#N/A|Err:\d+"
)  # a mark or an error in its place
_YEAR = re.compile(r"(19|20)\d\d")
_NOTE = re.compile(
    r"[(（]?(?:[※*＊†]|(?:注|備考|資料|出典|出所)(?:[\s\d:：)）]|$)|(?:notes?|sources?)\s*\d*[:.]|\d+[)）])", re.I
)
_CAPTION = re.compile(r"[(（].*[)）]|.*(単位|現在|[:：]).*", re.DOTALL)
_MOST_HEADER_ROWS = 10


@dataclass(frozen=True)
class Region:
    above: Rows
    header: Rows  # a heading is in each column that it stands over
    body: Rows
    below: Rows
    columns: list[int]


def regions_of(sheet: Sheet) -> Iterator[Region]:
    for stacked in _stacked(dict(sorted(sheet.rows.items()))):
        parts = list(_side_by_side(stacked))
        for part in parts:
            yield from (_region(rows, sheet) for rows in (_stacked(part) if parts[1:] else [part]))


def _is_figure(cell: Cell) -> bool:
    """A year may be a heading."""
    if isinstance(cell.value, str):
        return bool(FIGURE.fullmatch(cell.plain))
    return not (isinstance(cell.value, int | float) and 1900 <= cell.value < 2100 and _YEAR.fullmatch(cell.plain))


def _words(cells: dict[int, Cell]) -> dict[int, str]:
    texts = {place: cell.plain for place, cell in cells.items() if isinstance(cell.value, str)}
    return {place: text for place, text in texts.items() if not (FIGURE.fullmatch(text) or NO_FIGURE.fullmatch(text))}


def _columns(rows: Iterable[dict[int, Cell]]) -> list[int]:
    return sorted(set().union(*rows))


def _figure_columns(rows: Iterable[dict[int, Cell]]) -> set[int]:
    lead = Counter[int]()
    for cells in islice(rows, HEADER_WITHIN):
        words = _words(cells)
        lead.subtract(words.keys())
        lead.update({place: 2 for place, cell in cells.items() if _is_figure(cell) or _YEAR.fullmatch(cell.plain)})
    return {place for place, count in lead.items() if count > 0}


def _stacked(rows: Rows) -> Iterator[Rows]:
    """An empty row or a title starts another table only if headings follow it."""
    numbers, start, last = list(rows), 0, None  # `last` is the last row of data so far
    for index, number in enumerate(numbers):
        if len(rows[number]) < 2:
            continue
        if last is not None and number > numbers[last] + 1:
            earlier = [rows[n] for n in numbers[max(start, last - _MOST_HEADER_ROWS) : last + 1]]
            if _heads_another(rows[number], earlier, [rows[n] for n in numbers[index + 1 : index + _MOST_HEADER_ROWS]]):
                cut = _top_of_title(numbers, last + 1, index, rows)
                yield {n: rows[n] for n in numbers[start:cut]}
                start, last = cut, None
                continue
        is_under_names = index > start and numbers[index - 1] == number - 1 and len(rows[number - 1]) > 1
        if last is not None or is_under_names or (index > start and any(map(_is_figure, rows[number].values()))):
            last = index
    if numbers:
        yield {n: rows[n] for n in numbers[start:]}


def _heads_another(cells: dict[int, Cell], earlier: list[dict[int, Cell]], later: list[dict[int, Cell]]) -> bool:
    words = _words(cells)
    others = [cell for place, cell in cells.items() if place not in words]
    if not later or (others and not _count_up(others)) or (len(cells) > 2 and _is_a_form(earlier)):
        return False
    before, after = _figure_columns(earlier), _figure_columns(later)
    if not before:  # among words alone, it takes figures below, other columns or the same headings again
        starts_at_the_left = min(cells) <= min(earlier[0])
        is_different = bool(others or after & set(words)) or _differ_in_columns(earlier, [cells, *later])
        return cells in earlier[:2] or (starts_at_the_left and is_different)
    if others:  # years, unless their columns hold years
        return not any(
            _YEAR.fullmatch(cell.plain) for place, cell in earlier[-1].items() if place in cells.keys() - words
        )
    over = [words[place] for place in words if place in before | after]
    records = [row for row in earlier + later if any(map(_is_figure, row.values()))]
    is_a_record = any(words.items() & _words(row).items() for row in records) or len(over) > len(set(over)) == 1
    is_a_note = not after and _NOTE.match(_first(cells).plain)
    return bool(over) and not (is_a_record or is_a_note) and any(len(row) > 1 for row in later[:2])


def _differ_in_columns(earlier: list[dict[int, Cell]], later: list[dict[int, Cell]]) -> bool:
    """Each fills its own in every row. Cells that are merely empty are seldom so regular."""
    upper = [set(cells) for cells in earlier if len(cells) > 1]
    lower = [set(cells) for cells in takewhile(lambda cells: len(cells) > 1, later)]
    is_regular = all(len(rows) > 2 and rows.count(rows[0]) == len(rows) for rows in (upper, lower))
    return is_regular and upper[0] != lower[0]


def doubtful_header(region: Region) -> dict[int, Cell]:
    """In a table of words alone, nothing tells the first row after a gap from another table's header."""
    if _figure_columns(region.body.values()):
        return {}
    numbers = [number for number, cells in region.body.items() if len(cells) > 1]
    return next((region.body[n] for above, n in pairwise(numbers) if n > above + 1 and n + 1 in region.body), {})


def _is_a_form(rows: list[dict[int, Cell]]) -> bool:
    """A few fields above a table, such as its date and its author."""
    values = [cells[max(cells)] for cells in rows if len(cells) == 2]
    if len(values) > _MOST_HEADER_ROWS or any(len(cells) > 2 for cells in rows):
        return False
    return _is_figure(values[0]) or not any(map(_is_figure, values)) or bool(_words(dict(enumerate(values[1:]))))


def _count_up(cells: list[Cell]) -> bool:
    """As years do, across a header."""
    years = [int(cell.plain) for cell in cells if _YEAR.fullmatch(cell.plain)]
    return len(years) == len(cells) > 1 and {b - a for a, b in pairwise(years)} in ({1}, {-1}, {5}, {10})


def _top_of_title(numbers: list[int], first: int, header: int, rows: Rows) -> int:
    """Of the lines between two tables, the upper one keeps those that touch it, and its notes."""
    lines = range(first, header)
    apart = next((n for n in range(first, header + 1) if numbers[n] > numbers[n - 1] + 1), first)
    notes = [n + 1 for n in lines if _NOTE.match(_first(rows[numbers[n]]).plain)]
    return max([apart, *notes])


def _first(cells: dict[int, Cell]) -> Cell:
    return cells[min(cells)]


def _side_by_side(rows: Rows) -> Iterator[Rows]:
    """An empty column may be a mere spacer."""
    columns = _columns(cells for cells in rows.values() if len(cells) > 1)
    gaps = [right for left, right in pairwise(columns) if right > left + 1][:HEADER_WITHIN]
    start = 0
    for gap, end in pairwise([*gaps, max(columns, default=0) + 1]):
        if _stand_apart(left := _between(rows, start, gap), _between(rows, gap, end)):
            yield left
            start = gap
    yield _between(rows, start, max(_columns(rows.values())) + 1) if start else rows


def _between(rows: Rows, start: int, end: int) -> Rows:
    parts = ((n, {place: cell for place, cell in cells.items() if start <= place < end}) for n, cells in rows.items())
    return {number: cells for number, cells in parts if cells}


def _stand_apart(left: Rows, right: Rows) -> bool:
    """Each has its own labels and figures, and they repeat a heading or end in different rows."""
    one, other = ({n: cells for n, cells in rows.items() if len(cells) > 1} for rows in (left, right))
    if len(one) < 2 or len(other) < 2 or not _figure_columns(one.values()):
        return False
    first, figures = _columns(other.values())[0], _figure_columns(other.values())
    heading = _words(other[min(other)]).get(first)
    if heading and heading == _first(one[min(one)]).plain:
        return True
    has_labels = first not in figures and all(first in cells for cells in other.values())
    is_unbroken = max(other) - min(other) < len(other)
    return has_labels and bool(figures) and is_unbroken and (min(one), max(one)) != (min(other), max(other))


def _region(rows: Rows, sheet: Sheet) -> Region:
    numbers = list(rows)
    end = _start_of_notes(numbers, rows, sheet)
    top, start = _header_span(numbers[:end], rows, sheet)
    above, header, body, below = ({n: rows[n] for n in numbers[a:b]} for a, b in pairwise((0, top, start, end, None)))
    columns = _columns([*header.values(), *body.values()])
    return Region(above, _spread(header, columns, sheet, unmerged=True), body, below, columns)


def _start_of_notes(numbers: list[int], rows: Rows, sheet: Sheet) -> int:
    """A last row with a name and no figures is data, unless it is set apart or marked."""

    def is_marked(number: int) -> bool:
        return bool(_NOTE.match(_first(rows[number]).plain)) and not _is_figure(rows[number][max(rows[number])])

    def is_line(number: int) -> bool:
        cells = rows[number]
        return len(cells) == len(_words(cells)) == 1 or (len(cells) <= 3 and is_marked(number))

    end = len(numbers)
    while end and is_line(numbers[end - 1]):
        end -= 1
    if end < 2 or all(len(rows[number]) == 1 for number in numbers[1:end]):
        return len(numbers)
    for index, number in enumerate(numbers[end:], end):
        place = min(rows[number])
        is_wide = sheet.merged.get((number, place), (0, 0))[1] > place
        if number > numbers[index - 1] + 1 or is_wide or is_marked(number):
            return index
    return len(numbers)


def _header_span(numbers: list[int], rows: Rows, sheet: Sheet) -> tuple[int, int]:
    """One row of names is found as in a CSV file. Those that belong with it are then added, below and above."""
    numbers = numbers[:HEADER_WITHIN]
    columns = _columns(rows[number] for number in numbers)
    filled = _spread({n: rows[n] for n in numbers if len(rows[n]) > 1}, columns, sheet)
    texts, indexes = [], []
    for index, number in enumerate(numbers):
        cells = filled.get(number, rows[number])
        if index and number > numbers[index - 1] + 1:
            texts.append([""] * len(columns))
            indexes.append(index)
        texts.append([cells[place].plain if place in cells else "" for place in columns])
        indexes.append(index)
    names, after = header_and_start(texts)
    top = indexes[after - any(names)]
    if not any(names):
        return top, top
    start, figures = top + 1, _figure_columns(rows[number] for number in numbers[top + 1 :])
    columns = _columns(rows[number] for number in numbers[top:] if len(rows[number]) > 1) or columns
    while start < min(len(numbers) - 1, top + _MOST_HEADER_ROWS):
        if not _continues({n: rows[n] for n in numbers[top:start]}, numbers[start], columns, figures, sheet):
            break
        start += 1
    while top and _tops({n: rows[n] for n in numbers[top:start]}, numbers[top - 1], rows, columns, sheet):
        top -= 1
    return top, start


def _continues(header: Rows, number: int, columns: list[int], figures: set[int], sheet: Sheet) -> bool:
    cells = {place: cell for place, cell in sheet.rows[number].items() if columns[0] <= place <= columns[-1]}
    if any(sheet.merged.get((n, place), (0, 0))[0] >= number for n in header for place in header[n]):
        return True
    words, names = _words(cells), names_of(_spread(header, columns, sheet), columns)
    over = {text for place, text in words.items() if place in figures}
    has_figures = any(map(_is_figure, cells.values()))
    if columns[0] in cells:
        return not has_figures and len(over) > (1 if names[0] else 0)
    is_under_groups = len(set(filter(None, names))) < len(list(filter(None, names)))
    return (bool(over) and not has_figures) or (is_under_groups and (not words or not has_figures))


def _tops(header: Rows, number: int, rows: Rows, columns: list[int], sheet: Sheet) -> bool:
    cells = rows[number]
    spans = {place: sheet.merged.get((number, place), (number, place)) for place in cells}
    if max(bottom for bottom, _ in spans.values()) >= min(header):
        return True
    groups = [place for place, cell in cells.items() if place > columns[0] and not _CAPTION.fullmatch(cell.plain)]
    gap = min(header) - 1 - max(bottom for bottom, _ in spans.values())
    if not groups or gap > (1 if groups[1:] else 0):
        return False
    names = dict(zip(columns, names_of(_spread(header, columns, sheet, unmerged=True), columns), strict=True))
    named = list(filter(None, names.values()))
    gives_a_name = any(names.get(place) == () for place in cells)
    has_merged_groups = columns[0] not in cells and any(spans[place][1] > place for place in groups)
    return len(set(named)) < len(named) or (not gap and (gives_a_name or has_merged_groups))


def _spread(header: Rows, columns: list[int], sheet: Sheet, unmerged: bool = False) -> Rows:
    """With `unmerged`, a heading that isn't merged reaches over the lower ones to its right, within its own group."""
    spread: Rows = {}
    starts: set[int] = set()
    for number, cells in header.items():
        starts |= set(cells)
        lower = set(_columns(header[n] for n in header if n > number))
        spread[number], source = {}, None
        for place in columns:
            if place in starts:
                source = place if place in cells else None
            if source is None:
                continue
            last = sheet.merged.get((number, source))
            reaches = place <= last[1] if last else unmerged and place in lower and source > columns[0]
            if place == source or reaches:
                spread[number][place] = cells[source]
    return spread


def names_of(header: Rows, columns: list[int]) -> list[tuple[str, ...]]:
    """For each column, its headings from the top down."""
    return [tuple(cells[place].shown for cells in header.values() if place in cells) for place in columns]
