"""A report as one HTML page, which runs nothing and loads nothing."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Template

from agent.reports.blocks import Block, inert_parser


def content(blocks: Sequence[Block], title: str) -> bytes:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    page: str = template.render(title=title, blocks=blocks, inert_parser=inert_parser)
    return page.encode()
