"""A conversation as one HTML page, which runs nothing and loads nothing."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Template

from agent.cli.display.markdown import is_markdown, parser_for
from agent.store.records import RunRecord


def html_page(title: str, turns: Sequence[RunRecord]) -> str:
    source = Path(__file__).with_name("conversation.html").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, trim_blocks=True)
    page: str = template.render(title=title, turns=turns, is_markdown=is_markdown, inert_html=_inert_html)
    return page


def _inert_html(answer: str) -> str:
    """HTML, links and images stay as they were written."""
    html: str = parser_for(answer).disable(["link", "autolink", "image"]).render(answer)
    return html
