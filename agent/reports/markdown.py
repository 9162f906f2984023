"""A report as Markdown, in which no viewer finds HTML, a link or an image that a model or a page wrote."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from agent.reports.blocks import Block

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "inline"])
_ACTIVE = r"<(?=[A-Za-z/!?])|(?<=\])[(:]|(?<=!)\["
_MARKUP = re.compile(rf"{_ACTIVE}|[\\`*~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|#$")
_CODE_OR_ACTIVE = r"(?P<code>(?P<ticks>`+)(?!`){}+?(?<!`)(?P=ticks)(?!`))|`+|\\+(?=`)|" + _ACTIVE


def content(blocks: Sequence[Block], title: str) -> bytes:
    return ("\n\n".join(map(_written, blocks)) + "\n").encode()


def _written(block: Block) -> str:
    match block.kind:
        case "answer" | "question":
            return _inert(block.text)
        case "code":
            fence = "`" + max(["``", *re.findall("`+", block.text)], key=len)
            return f"{fence}\n{block.text}\n{fence}"
        case "picture":
            return f"![{_literal(re.sub(r'[][]', ' ', block.text))}]({block.data_url})"
    margin = {"title": "# ", "heading": "## ", "quote": "> "}.get(block.kind, "")
    return margin + _literal(block.text) + (f" <{block.link}>" if block.link else "")


def _literal(text: str) -> str:
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", _MARKUP.sub(_escaped, " ".join(text.split())))


def _escaped(found: re.Match[str]) -> str:
    """Not every viewer takes a backslash before <."""
    if found.groupdict().get("code"):
        return found[0]
    return "&lt;" if found[0] == "<" else "".join(f"\\{mark}" for mark in found[0])


def _inert(text: str) -> str:
    """Code stays as it is. Every other backtick is escaped, so that a viewer agrees on where code is."""
    tokens = _BLOCKS.parse(f"{text}\n\n.")
    code = {n for token in tokens if token.type in ("fence", "code_block") and token.map for n in range(*token.map)}
    has_table = any(token.type == "table_open" for token in tokens)  # whose | divides cells even in code
    pattern = re.compile(_CODE_OR_ACTIVE.format("[^|]" if has_table else "."))
    lines = [line if n in code else pattern.sub(_escaped, line) for n, line in enumerate(text.split("\n"))]
    if tokens[-1].type == "fence":  # it was left open, and would take in what follows
        lines.append(tokens[-1].markup)
    return "\n".join(lines)
