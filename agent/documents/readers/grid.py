"""Laying out a table whose cells may be merged."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agent.core.errors import Unreadable
from agent.documents.document import Block, Paragraph, Table

_MOST_CELLS, _MOST_CHARACTERS = 2_000_000, 20_000_000


@dataclass(slots=True)
class Cell:
    blocks: Sequence[Block]
    across: int = 1
    down: int = 1
    left: int = 0  # its first column, once it is laid out


def text_of(blocks: Iterable[Block]) -> str:
    """For where no table can stand, such as a cell or a footnote."""
    return "\n".join(
        "; ".join(" / ".join(row) for row in block.rows) if isinstance(block, Table) else block.text for block in blocks
    ).strip()


def table_of(rows: Sequence[Sequence[Cell]], header_rows: int = 0) -> Iterator[Block]:
    """A merged cell is repeated wherever it lies, so that each row can be read alone."""
    columns = _laid_out(rows)
    if len(columns) < 2:  # only a frame around some text
        yield from (block for row in rows for cell in row for block in cell.blocks)
        return
    if len(rows[0]) == 1 and rows[0][0].across > columns[-1] and rows[0][0].down == 1:  # a title
        yield Paragraph(text_of(rows[0][0].blocks))
        rows, header_rows = rows[1:], max(header_rows - 1, 0)
    if not header_rows and any(cell.across > 1 for cell in rows[0]):
        header_rows = max(cell.down for cell in rows[0])
    filled = _filled(rows, columns)
    header_rows = sum(map(any, filled[:header_rows]))
    if grid := [row for row in filled if any(row)]:
        yield Table(grid, header_rows=header_rows if 0 < header_rows < len(grid) else 1)


def _laid_out(rows: Sequence[Sequence[Cell]]) -> list[int]:
    """The columns in which a cell starts. The others hold nothing new, so a huge span costs nothing."""
    columns: set[int] = set()
    hanging: list[tuple[int, int, int]] = []  # the left, right and bottom of the cells that reach down
    for top, row in enumerate(rows):
        hanging = [box for box in hanging if box[2] > top]
        in_the_way, left = sorted(hanging, reverse=True), 0
        for cell in row:
            while in_the_way and in_the_way[-1][0] <= left:
                left = max(left, in_the_way.pop()[1])
            cell.left, left = left, left + cell.across
            columns.add(cell.left)
            hanging.append((cell.left, left, top + cell.down))
        if len(columns) * len(rows) > _MOST_CELLS:
            raise Unreadable(f"too large: it has a table of over {_MOST_CELLS:,} cells")
    return sorted(columns)


def _filled(rows: Sequence[Sequence[Cell]], columns: list[int]) -> list[list[str]]:
    grid, characters = [[""] * len(columns) for _ in rows], 0
    for top, row in enumerate(rows):
        for cell in row:
            text, covered = text_of(cell.blocks), grid[top : top + cell.down]
            first, end = bisect_left(columns, cell.left), bisect_left(columns, cell.left + cell.across)
            if end - first == len(columns):  # a line across the table belongs to no column
                end = 1
            characters += (len(text) + 1) * (end - first) * len(covered)
            if characters > _MOST_CHARACTERS:
                raise Unreadable(f"too large: it has a table of over {_MOST_CHARACTERS:,} characters")
            for line in covered:
                line[first:end] = [text] * (end - first)
    return grid
