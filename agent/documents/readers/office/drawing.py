"""What both Word and PowerPoint draw: shapes' text, tables, charts, SmartArt and pictures."""

import re
from collections import defaultdict
from collections.abc import Iterator

from agent.documents.document import Block, Paragraph, Remark, Table
from agent.documents.readers.grid import Cell, table_of
from agent.documents.readers.marks import Span, marked
from agent.documents.readers.numerals import numeral
from agent.documents.readers.office.parts import Element, Part, child, inside, is_on, link_of, name_of, number, value
from agent.documents.readers.office.symbols import equation, in_font

GRAPHICS = ("tbl", "chart", "relIds", "pic", "imagedata", "oleObj", "OLEObject")
TRUE = ("1", "true")
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_NUMERALS |= {"circleNum": "decimalEnclosedCircle", "ea1": "japaneseCounting", "arabicDb": "decimalFullWidth"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}


def graphic(element: Element, part: Part) -> Iterator[Block | Remark]:
    """Of one of `GRAPHICS`."""
    name = name_of(element)
    if name == "tbl":
        yield from table_of([_cells(row, part) for row in inside(element, "tr")])
    elif name == "chart" and (chart := part.linked(link_of(element))).member:
        yield from _chart(chart)
    elif name == "relIds" and (diagram := part.linked(link_of(element, "dm"))).member:
        yield _smart_art(diagram)
    elif name in ("pic", "imagedata"):
        if description := value(child(element, "nvPicPr", "cNvPr"), "descr"):
            yield Paragraph(f"![{description}]")
        yield Remark("office.pictures")
    else:
        yield Remark("office.objects")


def lines_of(body: Element | None, part: Part) -> str:
    lines: list[str] = []
    counts: dict[int, tuple[str, int]] = {}  # by level
    for paragraph in () if body is None else inside(body, "p"):
        if not (text := marked(_spans(paragraph)).strip()):
            continue
        level, bullet = min(number(child(paragraph, "pPr"), "lvl"), 8), child(paragraph, "pPr", "buAutoNum")
        scheme, start = value(bullet, "type"), number(bullet, "startAt", 1)
        series, last = counts.get(level, ("", 0))
        counts = {above: count for above, count in counts.items() if above < level}
        if scheme:
            counts[level] = f"{scheme}{start}", last + 1 if series == f"{scheme}{start}" else start
            text = f"{_label(scheme, counts[level][1])} {text}"
        links = dict.fromkeys(map(part.address, inside(paragraph, "hlinkClick")))
        lines.append("  " * level + text + "".join(f" <{url}>" for url in links if "://" in url and url not in text))
    return "\n".join(lines)


def _label(scheme: str, count: int) -> str:
    form = next((form for start, form in _NUMERALS.items() if scheme.startswith(start)), "decimal")
    return next((text for end, text in _PUNCTUATION.items() if scheme.endswith(end)), "{}").format(numeral(count, form))


def _spans(paragraph: Element) -> Iterator[Span]:
    for run in inside(paragraph, "r", "fld", "br", "oMath"):
        if name_of(run) in ("br", "oMath"):
            yield Span(equation(run) or "\n")
            continue
        look, text = child(run, "rPr"), run.findtext("{*}t", "")
        font = value(child(look, "sym"), "typeface")  # it is for the private letters alone
        text = "".join(in_font(letter, font) if "\uf000" <= letter <= "\uf0ff" else letter for letter in text)
        baseline = float(value(look, "baseline", "0").removesuffix("%"))
        yield Span(text, (baseline > 0) - (baseline < 0), value(look, "strike", "noStrike") != "noStrike")


def _cells(row: Element, part: Part) -> list[Cell]:
    return [
        Cell([Paragraph(lines_of(cell, part))], max(number(cell, "gridSpan"), 1), max(number(cell, "rowSpan"), 1))
        for cell in inside(row, "tc")
        if value(cell, "hMerge") not in TRUE and value(cell, "vMerge") not in TRUE
    ]


def _smart_art(part: Part) -> Paragraph:
    """An outline. The file lists the boxes as they were made, and only their connections give the order."""
    texts = {value(point, "modelId"): lines_of(child(point, "t"), part) for point in inside(part.xml, "pt")}
    below = defaultdict(list)
    for link in sorted(inside(part.xml, "cxn"), key=lambda link: number(link, "srcOrd")):
        if value(link, "type", "parOf") == "parOf":
            below[value(link, "srcId")].append(value(link, "destId"))

    def outline(point: str, depth: int) -> Iterator[str]:
        if point in texts:
            text = texts.pop(point)
            yield from [f"{'  ' * depth}- {text}"] if text else []
            for each in below[point]:
                yield from outline(each, depth + bool(text))

    roots = [value(point, "modelId") for point in inside(part.xml, "pt") if value(point, "type") == "doc"]
    return Paragraph("\n".join(line for point in [*roots, *texts] for line in outline(point, 0)))


def _chart(part: Part) -> Iterator[Block | Remark]:
    """The values that were saved with it: a table for each set of series that share their categories."""
    for title in inside(part.xml, "title"):
        yield Paragraph(lines_of(title, part) or " ".join(_points(title).values()))
    shared: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = defaultdict(list)
    for series in inside(part.xml, "ser"):
        name = " ".join(_points(child(series, "tx")).values()) or series.findtext("{*}tx/{*}v", "")
        labels = _points(next(inside(series, "cat", "xVal"), None))
        columns = series.iterchildren("{*}val", "{*}yVal", "{*}bubbleSize")
        shared[tuple(labels.items())] += [(name, points) for points in map(_points, columns) if points]
    if not any(shared.values()):
        yield Remark("office.objects")
    for categories, found in shared.items():
        labels, places = dict(categories), sorted({place for _, points in found for place in points})
        rows = [
            [labels.get(place, str(place + 1)), *(points.get(place, "") for _, points in found)] for place in places
        ]
        if rows:
            yield Table([["", *(name for name, _ in found)], *rows])


def _points(element: Element | None) -> dict[int, str]:
    if element is None:
        return {}
    inner, *outer_levels = list(inside(element, "lvl")) or [element]
    form = element.findtext(".//{*}formatCode", "")  # only numbers have one
    is_1904 = is_on(child(element.getroottree().getroot(), "date1904"))
    points = {number(each, "idx"): _shown(each.findtext("{*}v", ""), form, is_1904) for each in inside(inner, "pt")}
    for level in outer_levels:  # a year is stored only at its first quarter
        starts, label = _points(level), ""
        for place in sorted(points):
            label = starts.get(place, label)
            points[place] = f"{label} {points[place]}".strip()
    return points


def _shown(text: str, form: str, is_1904: bool) -> str:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    if not form or not re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", text):
        return text
    if is_date_format(form):
        return str(from_excel(float(text), MAC_EPOCH if is_1904 else WINDOWS_EPOCH)).removesuffix(" 00:00:00")
    is_percent = "%" in re.sub(r'"[^"]*"|\\.', "", form)
    return f"{float(text) * 100:.15g}%" if is_percent else f"{float(text):.15g}"
