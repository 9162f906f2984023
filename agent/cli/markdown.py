"""An answer as Markdown, without losing any of its text."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.text import Text


def rendered(answer: str) -> RenderableType:
    if answer.startswith(("{", "[")) or re.fullmatch(r"\d+[.)]", answer):  # JSON, or "42." taken for a list
        return Text(answer)
    # Rich drops HTML, and 2*3*4 would come out as 234.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("escape")
    if re.search(r"[\d)]\*+[\d(]", answer):
        parser.disable("emphasis")
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = parser.parse(answer)
    for token in (child for parent in markdown.parsed for child in parent.children or []):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
    return markdown


@dataclass(frozen=True)
class Tail:
    """As much of a growing answer's end as fits the screen. What scrolls off can't be redrawn."""

    answer: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(rendered(self.answer), options, pad=False)
        yield SegmentLines(lines[-max(1, console.height - 2) :], new_lines=True)
