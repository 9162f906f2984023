"""An answer as HTML. As in a report, its own HTML, links and images stay text. Its citations become links."""

from collections.abc import Mapping, Sequence
from typing import Any

from markdown_it.token import Token
from markupsafe import Markup, escape

from agent.events import Result
from agent.messages.citations import MARKS, cited_in
from agent.reports.blocks import inert_parser, of_an_answer
from agent.server.page.rendering import plain

_CITATION = Markup('<a class="cite" href="{url}" data-panel aria-label="{label}" title="{label}">{number}</a>')


def answer_html(answer: str, citations: Mapping[int, tuple[str, str]]) -> Markup:
    """`citations` gives the address and the label of each source's number."""

    def text(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        return MARKS.sub(lambda marks: _linked(marks[0], citations), str(escape(tokens[index].content)))

    def cell(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        alignment = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")  # the policy forbids a style
        return f'<{tokens[index].tag} class="{alignment}">'

    if not (answer := plain(answer).strip()):
        return Markup()
    _, block = of_an_answer("", Result("", "", "answered", answer))
    if block.kind != "answer":
        return Markup("<pre>{}</pre>" if block.kind == "code" else "<p>{}</p>").format(block.text)
    parser = inert_parser(block.text)
    for name, rule in (("text", text), ("th_open", cell), ("td_open", cell)):
        parser.add_render_rule(name, rule)
    return Markup(parser.render(block.text))


def _linked(marks: str, citations: Mapping[int, tuple[str, str]]) -> str:
    """Marks that name no source stay as they were written."""
    numbers = sorted(cited_in(marks))
    if not numbers or not citations.keys() >= set(numbers):
        return marks
    links = (_CITATION.format(url=citations[n][0], label=citations[n][1], number=n) for n in numbers)
    return "".join([*links, marks[len(marks.rstrip(" ,、")) :]])
