"""A presentation's slides, with their notes and comments."""

from collections.abc import Iterator
from dataclasses import replace

from agent.documents.document import Block, Heading, Paragraph, Place, Remark, Role
from agent.documents.readers.office.drawing import GRAPHICS, TRUE, graphic, lines_of
from agent.documents.readers.office.parts import Element, Part, child, inside, link_of, name_of, number, value

_ROLES: dict[str, Role] = {"ftr": "footer", "dt": "footer", "hdr": "header"}
_LINE_HEIGHT = 180_000  # half a centimetre: shapes whose tops are this close are read from left to right


def slides_of(deck: Part) -> Iterator[Block | Remark]:
    people = (each for kind in ("commentAuthors", "authors") for part in deck.related(kind) for each in part.xml)
    authors = {value(person, "id"): value(person, "name") for person in people}
    for count, entry in enumerate(deck.xml.iterfind("{*}sldIdLst/{*}sldId"), 1):
        place = Place(slide=count)
        for found in _slide(deck.linked(link_of(entry)), place, authors):
            yield replace(found, detail=str(count)) if isinstance(found, Remark) else replace(found, place=place)


def _slide(part: Part, place: Place, authors: dict[str, str]) -> Iterator[Block | Remark]:
    found = list(_shapes(part.xml, part))
    title = " ".join(each.text for each in found if isinstance(each, Heading)).strip()
    label = str(place)
    if value(part.xml, "show") in ("0", "false"):
        label += " (hidden)"
        yield Remark("office.hidden_slides")
    yield Heading(f"{label}: {title}" if title else label)
    yield from (each for each in found if not isinstance(each, Heading))
    for notes in part.related("notesSlide"):
        for shape in inside(notes.xml, "sp"):
            if _placeholder(shape) not in ("sldNum", "sldImg", *_ROLES):
                yield Paragraph(lines_of(shape, notes), role="notes")
    for comments in part.related("comments"):
        for comment in comments.xml.iter("{*}cm", "{*}reply"):
            text = comment.findtext("{*}text") or lines_of(child(comment, "txBody"), comments)
            author = authors.get(value(comment, "authorId"))
            yield Paragraph(f"{author}: {text}" if author else text, role="comment")


def _shapes(group: Element, part: Part) -> Iterator[Block | Remark]:
    for shape in sorted(inside(group, "sp", "grpSp", "graphicFrame", "pic"), key=_position):
        name, kind = name_of(shape), _placeholder(shape)
        if value(shape.find("*/{*}cNvPr"), "hidden") in TRUE:
            yield Remark("office.hidden_text")
        elif name == "grpSp":
            yield from _shapes(shape, part)
        elif name != "sp":
            for element in [shape] if name == "pic" else inside(shape, *GRAPHICS):
                yield from graphic(element, part)
        elif kind in ("title", "ctrTitle"):
            yield Heading(lines_of(shape, part))
        elif kind != "sldNum":
            yield Paragraph(lines_of(shape, part), role=_ROLES.get(kind))


def _placeholder(shape: Element) -> str:
    return value(shape.find("*/{*}nvPr/{*}ph"), "type")


def _position(shape: Element) -> tuple[bool, int, int]:
    """A placeholder that has the layout's position comes first, unless it is a footer."""
    corner = shape.find(".//{*}xfrm/{*}off")
    return _placeholder(shape) in _ROLES, round(number(corner, "y") / _LINE_HEIGHT), number(corner, "x")
