"""The blocks of an HTML page. It needs lxml, so it is imported only when one is read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import Any

from lxml import etree, html

from agent.core.errors import Unreadable
from agent.documents.document import Block, Heading, Paragraph, Remark
from agent.documents.readers.grid import Cell, table_of, text_of
from agent.documents.readers.marks import Span, marked
from agent.documents.readers.numerals import numeral

Element = Any  # lxml.html has no types
_NOT_SHOWN = ("script", "style", "template", "title", "rt", "rp", "rtc", "iframe", "datalist", "annotation", "xml")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_PARAGRAPHS = {*_HEADINGS, "p", "div", "pre", "blockquote", "address", "center", "hr", "table", "caption", "td", "th"}
_PARAGRAPHS |= {"article", "aside", "footer", "header", "main", "nav", "section", "figure", "figcaption", "form"}
_PARAGRAPHS |= {"ul", "ol", "li", "dl", "dt", "dd", "details", "summary", "fieldset", "legend", "dialog", "tr"}
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_HIDDEN = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_MOST_TAGS, _MOST_NESTED_TABLES = 1_500_000, 100


class Page:
    def __init__(self, source: str) -> None:
        if source.count("<") > _MOST_TAGS:
            raise Unreadable(f"too large: it has over {_MOST_TAGS:,} tags")
        parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
        open_ended = re.sub(r"(?i)</(body|html)\s*>", "", source)  # browsers show what follows these
        root: Element = etree.fromstring(f"{open_ended} ".encode(), parser)
        self.root: Element = html.Element("html") if root is None else root
        self.title = " ".join(self.root.xpath("string(//title[not(ancestor::svg)])").split())
        self.remarks = [Remark("html.undecoded")] if "\ufffd" in source else []
        if parser.error_log.filter_from_fatals():
            self.remarks.append(Remark("html.cut_short"))
        etree.strip_elements(self.root, *_NOT_SHOWN, with_tail=False)
        for element in self.root.xpath("//body//*[@hidden or @style][not(descendant-or-self::table)]"):
            if "hidden" in element.attrib or _HIDDEN.search(element.get("style", "")):
                self.remarks += [Remark("html.hidden")] if element.text_content().strip() else []
                remove(element)

    def blocks(self) -> Iterator[Block]:
        return _blocks(self.root)

    def with_title(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for first in (rest := iter(blocks)):
            if not text_of([first]).startswith(self.title):
                yield Paragraph(self.title)
            yield from chain([first], rest)


def remove(element: Element) -> None:
    """lxml's `drop_tree` fails beside a control character."""
    element.clear(keep_tail=True)
    element.tag = "span"


@dataclass
class _Line:
    """A paragraph that is being read."""

    spans: list[Span] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    label: str = ""  # of a list's item, which waits for the item's first text

    def finish(self, look: "_Look") -> Iterator[Block]:
        text = marked(self.spans)
        if not look.is_code:
            text = "\n".join(" ".join(filter(None, line.split(" "))) for line in text.split("\n"))
        if text.strip():
            text = (
                self.label + text.strip("\n").rstrip() + "".join(f" <{url}>" for url in self.links if url not in text)
            )
            self.label = ""
            yield Heading(text, look.level) if look.level else Paragraph(text)
        self.spans, self.links = [], []


@dataclass(frozen=True)
class _Look:
    height: int = 0
    is_struck: bool = False
    is_code: bool = False
    level: int = 0

    def inside(self, element: Element) -> "_Look":
        tag, style = element.tag, element.get("style", "")
        is_raised = tag == "sup" or bool(style and re.search(r"vertical-align\s*:\s*super", style))
        return _Look(
            1 if is_raised else -1 if tag == "sub" else self.height,
            self.is_struck or tag in ("s", "del", "strike") or "line-through" in style,
            self.is_code or tag == "pre",
            int(tag[1]) if tag in _HEADINGS else self.level,
        )

    def span(self, text: str | None) -> Span:
        return Span(text or "" if self.is_code else _SPACES.sub(" ", text or ""), self.height, self.is_struck)


def _blocks(root: Element, look: _Look = _Look(), depth: int = 0) -> Iterator[Block]:
    """With no recursion but for tables, since tags that are never closed nest very deeply."""
    line, looks, labels = _Line(), [look], dict[Element, str]()
    walk: Any = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _PARAGRAPHS and line.spans:
            yield from line.finish(looks[-1])
        if event == "end":
            looks.pop()
            line.label = "" if element.tag == "li" else line.label
            if element is not root and element.tail:
                line.spans.append(looks[-1].span(element.tail))
            continue
        looks.append(looks[-1].inside(element))
        if element.tag == "table" and depth < _MOST_NESTED_TABLES and (rows := _rows(element)):
            walk.skip_subtree()
            yield from _table(element, rows, looks[-1], depth + 1)
        elif (shown := _shown_for(element)) is not None:
            walk.skip_subtree()
            line.spans.append(Span(shown))
        else:
            if element.tag == "ol":
                labels.update(_labels(element))
            elif element.tag == "li":
                line.label = labels.pop(element, "- ")
            elif element.tag == "a" and element.get("href", "").startswith(("http://", "https://")):
                line.links.append(element.get("href"))
            if element.text:
                line.spans.append(looks[-1].span(element.text))
    yield from line.finish(look)


def _shown_for(element: Element) -> str | None:
    """Of an element that doesn't show its content."""
    kind = element.get("type", "").lower()
    match element.tag:
        case "br":
            return "\n"
        case "img":
            return f"![{element.get('alt')}]" if element.get("alt", "").strip() else ""
        case "math":
            return element.get("alttext") or None
        case "select":
            return " " + ", ".join(each.text_content() for each in element.xpath(".//option[@selected]")) + " "
        case "input" if kind in ("checkbox", "radio"):
            return "☒" if "checked" in element.attrib else "☐"
        case "input":
            return "" if kind in ("hidden", "password") else f" {element.get('value', '')} "
    return None


def _labels(ordered: Element) -> Iterator[tuple[Element, str]]:
    items, step = ordered.findall("li"), -1 if "reversed" in ordered.attrib else 1
    following = _number(ordered, "start", len(items) if step < 0 else 1)
    for item in items:
        own = _number(item, "value", following)
        yield item, f"{numeral(own, _LIST_FORMS.get(ordered.get('type'), 'decimal'))}. "
        following = own + step


def _number(element: Element, attribute: str, default: int) -> int:
    return int(found[1]) if (found := re.match(r"\s*(\d{1,9})", element.get(attribute, ""))) else default


def _rows(table: Element) -> list[list[Element]]:
    """Each row's cells. They may lie in other tags, such as a form, and a row's own tag may be missing."""
    rows: list[list[Element]] = [[]]
    walk: Any = etree.iterwalk(table, events=("start",))
    for _, element in walk:
        if element.tag == "tr":
            rows.append([])
        elif element.tag in ("td", "th"):
            rows[-1].append(element)
        if element.tag in ("td", "th", "table") and element is not table:
            walk.skip_subtree()
    return rows if rows[0] else rows[1:]


def _table(table: Element, rows: list[list[Element]], look: _Look, depth: int) -> Iterator[Block]:
    is_layout = table.get("role") in ("presentation", "none") or len(rows) < 2
    if not any(cell.tag == "th" for row in rows for cell in row):
        is_layout |= next(table.iterdescendants("table", "h1", "h2"), None) is not None
    header_rows = len(list(takewhile(_is_header, rows)))
    grid = [[_cell(cell, look, depth, len(rows)) for cell in row] for row in rows]
    yield from _blocks(_without_cells(table, rows), look, depth)  # its caption, and whatever else is in no cell
    if not is_layout:
        yield from table_of(grid, header_rows)
        return
    for row in grid:
        blocks = [block for cell in row for block in cell.blocks]
        if all(len(cell.blocks) < 2 for cell in row) and all(isinstance(block, Paragraph) for block in blocks):
            yield from [Paragraph(" | ".join(text_of(cell.blocks) for cell in row).strip("| "))] if blocks else []
        else:
            yield from blocks


def _is_header(row: list[Element]) -> bool:
    return all(cell.tag == "th" or cell.xpath("../parent::thead") or not cell.text_content().strip() for cell in row)


def _cell(cell: Element, look: _Look, depth: int, rows: int) -> Cell:
    blocks = list(_blocks(cell, look.inside(cell.getparent()), depth))
    return Cell(blocks, _number(cell, "colspan", 1) or 1, _number(cell, "rowspan", 1) or rows)


def _without_cells(table: Element, rows: list[list[Element]]) -> Element:
    for cell in chain.from_iterable(rows):
        cell.clear(keep_tail=True)
    table.tag = "div"
    return table
