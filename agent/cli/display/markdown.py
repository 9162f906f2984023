"""An answer as Markdown, without losing any of its text."""

import re
from dataclasses import dataclass
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from agent.text.markdown import parser_for

_SCREENFULS = 20_000  # characters


class _FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else []:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {"table_open": _FoldingTable}


def is_markdown(answer: str) -> bool:
    """JSON isn't, nor is "42.", which would be taken for a list."""
    return not (answer.startswith(("{", "[")) or re.fullmatch(r"\d+[.)]", answer))


def rendered(answer: str) -> RenderableType:
    if not is_markdown(answer):
        return Text(answer)
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = parser_for(answer).parse(answer)
    for token in (child for parent in markdown.parsed for child in parent.children or []):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
    return markdown


@dataclass(frozen=True)
class Tail:
    """As much of a growing answer's end as fits the screen. What scrolls off can't be redrawn."""

    answer: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(rendered(self.answer[-_SCREENFULS:]), options, pad=False)
        yield SegmentLines(lines[-max(1, console.height - 2) :], new_lines=True)
