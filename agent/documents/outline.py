"""Finding the blocks of a text: Markdown's headings and tables, paragraphs, and pages that end in a form feed."""

import re
from collections.abc import Iterator
from itertools import groupby

from agent.documents.document import PAGE_BREAK, Block, Heading, Paragraph, Place, Table

_HEADING = re.compile(r"(#{1,6}) +(\S.{0,200})")
_RULE = re.compile(r"[ :|-]*\|[ :|-]*")
_BAR = re.compile(r"(?<!\\)\|")
Line = tuple[Place, str]


def blocks_in(text: str, has_headings: bool = True, has_pages: bool = False) -> Iterator[Block]:
    """In a program's source, a line that starts with # is no heading."""
    lines: list[Line] = []
    page, is_code = int(has_pages), False
    for number, line in enumerate(text.split("\n"), 1):
        if has_pages and PAGE_BREAK in line:
            yield from _blocks_of(lines)
            lines, page = [], page + line.count(PAGE_BREAK)
        line = line.replace(PAGE_BREAK, "").rstrip()
        is_code ^= line.startswith("```")
        heading = _HEADING.fullmatch(line) if has_headings and not is_code else None
        if line and not heading:
            lines.append((Place(page=page, line=number), line))
            continue
        yield from _blocks_of(lines)
        lines = []
        if heading:
            yield Heading(heading[2], len(heading[1]), Place(page=page, line=number))
    yield from _blocks_of(lines)


def _blocks_of(lines: list[Line]) -> Iterator[Block]:
    for has_bars, group in groupby(lines, lambda line: "|" in line[1]):
        places, texts = zip(*group, strict=True)
        rule = next((n for n, text in enumerate(texts) if _RULE.fullmatch(text) and "-" in text), 0) if has_bars else 0
        if rule:
            yield Table([_cells(text) for n, text in enumerate(texts) if n != rule], places[0], rule)
        else:
            yield Paragraph("\n".join(texts), places[0])


def _cells(line: str) -> list[str]:
    inside = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace(r"\|", "|") for cell in _BAR.split(inside)]
