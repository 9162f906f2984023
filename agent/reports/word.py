"""A report as a Word document."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Mm, Pt
from markdown_it.tree import SyntaxTreeNode

from agent.reports.blocks import Block, inert_parser

_A4, _MARGIN, _INDENT = (Mm(210), Mm(297)), Mm(25), Mm(8)
_CODE_FONT = "Consolas"
_STYLES = {"title": "Heading 1", "heading": "Heading 2", "quote": "Quote"}
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def content(blocks: Sequence[Block], title: str) -> bytes:
    document = docx.Document()
    page, about = document.sections[0], document.core_properties
    page.page_width, page.page_height = _A4
    page.left_margin = page.right_margin = _MARGIN
    about.title, about.author, about.comments = title, "", ""
    about.created = about.modified = datetime.now(UTC)
    for block in blocks:
        _add_block(document, block)
    document.save(written := io.BytesIO())
    return written.getvalue()


def _add_block(document: Any, block: Block) -> None:
    if block.kind == "answer":
        _add_nodes(document, SyntaxTreeNode(inert_parser(block.text).parse(block.text)).children)
    elif block.kind == "code":
        _add_code(document.add_paragraph(), block.text)
    elif block.kind == "picture":
        _add_picture(document, block)
    else:
        paragraph = document.add_paragraph(block.text, _STYLES.get(block.kind))
        if block.kind == "quote":
            paragraph.paragraph_format.left_indent = _INDENT
        if block.link:
            _add_link(paragraph, block.link)


def _add_nodes(document: Any, nodes: Sequence[SyntaxTreeNode], depth: int = 0, style: str | None = None) -> None:
    for node in nodes:
        if node.type == "table":
            _add_table(document, [row for part in node.children for row in part.children])
        elif node.type in ("bullet_list", "ordered_list"):
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                _add_item(document, item, f"{number}." if node.type == "ordered_list" else "•", depth + 1)
        elif node.type == "blockquote":
            _add_nodes(document, node.children, depth + 1, "Quote")
        else:
            paragraph = document.add_paragraph(style=f"Heading {node.tag[1]}" if node.type == "heading" else style)
            paragraph.paragraph_format.left_indent = depth * _INDENT
            if node.type in ("fence", "code_block"):
                _add_code(paragraph, node.content.rstrip("\n"))
            _add_text(paragraph, node.children)


def _add_item(document: Any, item: SyntaxTreeNode, label: str, depth: int) -> None:
    """The label is text, since Word's own numbers would run on from one list to the next."""
    paragraph, rest = document.add_paragraph(f"{label}\t"), item.children
    layout = paragraph.paragraph_format
    layout.left_indent, layout.first_line_indent, layout.space_after = depth * _INDENT, -_INDENT, Pt(4)
    if rest and rest[0].type == "paragraph":
        _add_text(paragraph, rest[0].children)
        rest = rest[1:]
    _add_nodes(document, rest, depth)


def _add_text(paragraph: Any, nodes: Sequence[SyntaxTreeNode], within: tuple[str, ...] = ()) -> None:
    for node in nodes:
        if node.children:
            _add_text(paragraph, node.children, (*within, node.type))
            continue
        # Through a block, since an entity such as &#12; may have become a control character.
        run = paragraph.add_run("\n" if node.type.endswith("break") else Block("note", node.content).text)
        run.bold, run.italic, run.font.strike = (mark in within or None for mark in ("strong", "em", "s"))
        if node.type == "code_inline":
            run.font.name = _CODE_FONT


def _add_code(paragraph: Any, text: str) -> None:
    font = paragraph.add_run(text).font
    font.name, font.size = _CODE_FONT, Pt(9)


def _add_table(document: Any, rows: Sequence[SyntaxTreeNode]) -> None:
    table = document.add_table(0, len(rows[0].children), "Table Grid")
    for row in rows:
        for cell, node in zip(table.add_row().cells, row.children, strict=True):
            cell.paragraphs[0].alignment = _ALIGNMENTS.get(str(node.attrs.get("style")))
            _add_text(cell.paragraphs[0], node.children, ("strong",) if node.type == "th" else ())
    document.add_paragraph()


def _add_picture(document: Any, block: Block) -> None:
    try:
        picture = document.add_picture(io.BytesIO(block.picture))
    except Exception:  # python-docx has no one class for a damaged picture
        document.add_paragraph(f"File: {block.text}")
        return
    scale = min(1, (_A4[0] - 2 * _MARGIN) / max(picture.width, picture.height, 1))
    picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)


def _add_link(paragraph: Any, url: str) -> None:
    paragraph.add_run(" ")
    run = paragraph.add_run(url)
    run.underline = True
    target = paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    run.element.addprevious(link := OxmlElement("w:hyperlink", {qn("r:id"): target}))
    link.append(run.element)
