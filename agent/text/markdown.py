"""Reading an answer as Markdown, without losing any of its text."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from agent.text.emphasis import read_emphasis


def parser_for(answer: str) -> MarkdownIt:
    """HTML stays text, and so do backslashes and the definitions of links."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.disable(["escape", "reference"]).use(read_emphasis)
    numbers = [int(number) for number in re.findall(r"^ *(\d{1,9})[.)] ", answer, re.MULTILINE)]
    if any(later not in (1, earlier + 1) for earlier, later in pairwise(numbers)):  # they would be renumbered
        parser.disable("list")
    return parser
