"""A Word file's text, as it is shown with its tracked changes accepted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agent.documents.document import Block, Heading, Paragraph, Remark, Role
from agent.documents.readers.grid import Cell, table_of, text_of
from agent.documents.readers.marks import HEIGHTS, Span, marked
from agent.documents.readers.numerals import numeral
from agent.documents.readers.office.drawing import GRAPHICS, graphic
from agent.documents.readers.office.parts import Element, Part, child, inside, is_on, name_of, number, value
from agent.documents.readers.office.symbols import equation, in_font
from agent.documents.readers.office.word_styles import Numbering, Properties, Styles, properties_in

_BLOCKS = ("p", "tbl", "altChunk")
_LONGEST_HEADING = 200  # contracts give whole clauses a heading's style
_LETTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_USUAL_SIZE, _LEAST_SHIFT = 21, 4  # in half points
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
_OVERPRINTED = re.compile(r"\s*EQ\b.*\\o.*[,;]([^,;()]*)\)\s*", re.IGNORECASE)  # furigana's word, or a circled letter


@dataclass
class _Line:
    """A paragraph that is being read."""

    part: Part
    look: Properties
    spans: list[Span] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    beside: list[Block] = field(default_factory=list)  # its text boxes and charts
    fields: list[str | None] = field(default_factory=list)  # each open field's code, or None once its value has begun


class WordReader:
    def __init__(self, document: Part) -> None:
        self._document, self._styles = document, Styles(document)
        self._numbering = Numbering(document, self._styles)
        self._unread_notes = {
            (kind, value(note, "id")): (note, part)
            for kind in _NOTES.values()
            for part in document.related(f"{kind}s")
            for note in inside(part.xml, kind)
        }
        self._note_counts: Counter[str] = Counter()
        self._notes: list[Block] = []  # which follow the paragraph or the table that refers to them
        self._remarks: dict[Remark, None] = {}

    def read(self) -> Iterator[Block | Remark]:
        yield from self._margins("header")
        rows: list[list[Cell]] = []
        above: dict[int, Cell] = {}
        header_rows = 0
        for element in self._document.pieces(*_BLOCKS, "tr"):  # a long table is read a row at a time
            if name_of(element) == "tr":
                header_rows += header_rows == len(rows) and is_on(child(element, "trPr", "tblHeader"))
                rows += self._rows([element], self._document, above)
                continue
            if name_of(element) == "tbl":
                yield from table_of(rows, header_rows)
                rows, above, header_rows = [], {}, 0
            else:
                yield from self._blocks([element], self._document)
            if not rows:
                yield from self._notes
                self._notes = []
        yield from self._margins("footer")
        for kind, key in list(self._unread_notes):
            if kind == "comment":
                self._note(kind, key)
        yield from self._notes
        yield from self._remarks

    def _margins(self, role: Role) -> Iterator[Block]:
        texts = (text_of(self._blocks(inside(part.xml, *_BLOCKS), part)) for part in self._document.related(role))
        return (Paragraph(text, role=role) for text in dict.fromkeys(texts))

    def _blocks(self, elements: Iterable[Element], part: Part) -> Iterator[Block]:
        for element in elements:
            if name_of(element) == "p":
                yield from self._paragraph(element, part)
            elif name_of(element) == "tbl":
                yield from table_of(list(self._rows(inside(element, "tr"), part, {})))
            else:
                self._remarks[Remark("office.objects")] = None

    def _rows(self, rows: Iterable[Element], part: Part, above: dict[int, Cell]) -> Iterator[list[Cell]]:
        """`above` has the cells of the last row, by column."""
        for row in rows:
            if child(row, "trPr", "del") is not None:
                self._remarks[Remark("office.tracked")] = None
                continue
            column = max(number(child(row, "trPr", "gridBefore")), 0)
            cells, last = [Cell([], column)] if column else [], above.copy()
            above.clear()
            for element in inside(row, "tc"):
                settings = properties_in(child(element, "tcPr"))
                cell = Cell(
                    list(self._blocks(inside(element, *_BLOCKS), part)), max(number(settings.get("gridSpan")), 1)
                )
                if _continues(settings.get("vMerge")) and column in last:
                    above[column] = last[column]
                    last[column].down += 1
                elif _continues(settings.get("hMerge")) and cells:
                    cells[-1].across += cell.across
                else:
                    above[column] = cell
                    cells.append(cell)
                column += cell.across
            yield cells

    def _paragraph(self, element: Element, part: Part) -> Iterator[Block]:
        own = properties_in(child(element, "pPr"))
        style, mark = value(own.get("pStyle")), properties_in(own.get("rPr"))
        line = _Line(part, self._styles.of(style, "rPr"))
        self._read_runs(element, line)
        text = marked(line.spans).strip()
        is_gone = "del" in mark or "moveFrom" in mark or is_on((line.look | mark).get("vanish")) or "sectPr" in own
        if text or not is_gone:  # an empty paragraph takes a number too
            properties = self._styles.of(style, "pPr") | own
            label = self._numbering.next_label(style, properties)
            if text or label.strip("- "):
                text = label + text + "".join(f" <{url}>" for url in line.links if url not in text)
                level = self._styles.heading_level(style, properties)
                yield Heading(text, level) if level and len(text) <= _LONGEST_HEADING else Paragraph(text)
        yield from line.beside

    def _read_runs(self, parent: Element, line: _Line) -> None:
        for element in inside(parent, "r", "oMath", "del", "moveFrom", "ins", "moveTo", "hyperlink"):
            name = name_of(element)
            if name == "r":
                self._read_run(element, line)
            elif name == "oMath":
                line.spans.append(Span(equation(element)))
            elif name == "hyperlink":
                line.links += filter(None, [line.part.address(element)])
            else:
                self._remarks[Remark("office.tracked")] = None
            if name in ("ins", "moveTo", "hyperlink"):
                self._read_runs(element, line)

    def _read_run(self, run: Element, line: _Line) -> None:
        own = properties_in(child(run, "rPr"))
        look = line.look | self._styles.of(value(own.get("rStyle")), "rPr") | own
        height = HEIGHTS.get(value(look.get("vertAlign"))) or _shift(own, line.look)
        is_struck, is_hidden = is_on(look.get("strike")) or is_on(look.get("dstrike")), is_on(look.get("vanish"))
        for element in run:
            name = name_of(element)
            if name in ("fldChar", "instrText"):
                line.spans.append(Span(_field_text(element, line.fields), height, is_struck))
            elif name == "rPr" or any(code is not None for code in line.fields):
                continue
            elif is_hidden:
                if name == "t":
                    self._remarks[Remark("office.hidden_text")] = None
            elif name in _NOTES:
                line.spans.append(Span(self._note(_NOTES[name], value(element, "id"))))
            elif name == "ruby":
                for base in inside(element, "rubyBase"):
                    self._read_runs(base, line)
            elif text := _letters(element, value(look.get("rFonts"), "ascii")):
                line.spans.append(Span(text, height, is_struck))
            else:
                line.beside += self._drawn(element, line.part)

    def _drawn(self, drawing: Element, part: Part) -> Iterator[Block]:
        for element in inside(drawing, "txbxContent", "textpath", *GRAPHICS):
            if name_of(element) == "txbxContent":
                yield from self._blocks(inside(element, *_BLOCKS), part)
            elif name_of(element) == "textpath":  # a watermark, or WordArt
                yield Paragraph(value(element, "string"))
            else:
                for found in graphic(element, part):
                    if not isinstance(found, Remark):
                        yield found
                    elif part is self._document:  # not a letterhead's logo
                        self._remarks[found] = None

    def _note(self, kind: str, key: str) -> str:
        """Its mark in the text."""
        if (kind, key) not in self._unread_notes:
            return ""
        note, part = self._unread_notes.pop((kind, key))
        text = text_of(self._blocks(inside(note, *_BLOCKS), part))
        if kind == "comment":
            author = value(note, "author")
            self._notes.append(Paragraph(f"{author}: {text}" if author else text, role="comment"))
            return ""
        self._note_counts[kind] += 1
        mark = f"[^{numeral(self._note_counts[kind], 'lowerRoman' if kind == 'endnote' else 'decimal')}]"
        self._notes.append(Paragraph(f"{mark} {text}", role="footnote"))
        return mark


def _shift(own: Properties, usual: Properties) -> int:
    """A superscript can also be made of smaller letters that are raised, as LibreOffice does."""
    shift = number(own.get("position")) - number(usual.get("position"))
    is_smaller = 0 < number(own.get("sz")) < number(usual.get("sz"), default=_USUAL_SIZE)
    return (1 if shift > 0 else -1) if "position" in own and abs(shift) >= _LEAST_SHIFT and is_smaller else 0


def _continues(merge: Element | None) -> bool:
    return merge is not None and value(merge) != "restart"


def _letters(element: Element, font: str) -> str:
    name = name_of(element)
    if name == "sym":
        return in_font(chr(int(value(element, "char"), 16)), value(element, "font"))
    if name == "AlternateContent":  # an emoji
        return element.findtext("{*}Fallback/{*}t", "")
    return in_font(element.text or "", font) if name == "t" else _LETTERS.get(name, "")


def _field_text(element: Element, fields: list[str | None]) -> str:
    """Most fields store their value as text, after their code. This gives that of the others."""
    step = value(element, "fldCharType")
    if step == "begin":
        fields.append("")
        return _form_value(element)
    if not fields:  # it began in an earlier paragraph
        return ""
    code = fields.pop()
    if step == "end":
        return found[1] if (found := _OVERPRINTED.fullmatch((code or "")[:500])) else ""
    fields.append(None if step == "separate" or code is None else code + (element.text or ""))
    return ""


def _form_value(start: Element) -> str:
    if (box := child(start, "ffData", "checkBox")) is not None:
        settings = properties_in(box)
        return "☒" if is_on(settings.get("checked", settings.get("default"))) else "☐"
    if (menu := child(start, "ffData", "ddList")) is not None:
        chosen = number(child(menu, "result"), default=number(child(menu, "default")))
        return "".join(map(value, list(inside(menu, "listEntry"))[chosen : chosen + 1]))
    return ""
