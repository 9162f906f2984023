"""What a Word file's styles and lists make of a paragraph."""

import re
from collections import defaultdict

from agent.documents.readers.numerals import numeral
from agent.documents.readers.office.parts import Element, Part, child, inside, is_on, name_of, number, value

Properties = dict[str, Element]
_BUILT_IN_HEADING = re.compile(r"heading ([1-9])", re.IGNORECASE)  # the stored name, in Word of any language
_BODY_LEVEL = 9


def by_id(part: Part, kind: str, name: str, key: str) -> dict[str, Element]:
    return {value(each, key): each for related in part.related(kind) for each in inside(related.xml, name)}


def properties_in(element: Element | None) -> Properties:
    found = {} if element is None else {name_of(each): each for each in element}
    return found | properties_in(found["numPr"]) if "numPr" in found else found


class Styles:
    def __init__(self, document: Part) -> None:
        self._styles = by_id(document, "styles", "style", "styleId")
        self._known: dict[tuple[str, str], Properties] = {}

    def of(self, style: str, kind: str) -> Properties:
        """`kind` is pPr for a paragraph's properties, and rPr for its letters'."""
        if (style, kind) not in self._known:
            self._known[style, kind] = {}  # styles may be based on each other in a circle
            if (element := self._styles.get(style)) is not None:
                inherited = self.of(value(child(element, "basedOn")), kind)
                self._known[style, kind] = inherited | properties_in(child(element, kind))
        return self._known[style, kind]

    def heading_level(self, style: str, properties: Properties) -> int:
        """0 for body text."""
        built_in = _BUILT_IN_HEADING.fullmatch(value(child(self._styles.get(style), "name")))
        level = number(properties.get("outlineLvl"), default=int(built_in[1]) - 1 if built_in else _BODY_LEVEL)
        return level + 1 if 0 <= level < _BODY_LEVEL else 0


class Numbering:
    """Word stores no clause's number. It counts them as it shows them."""

    def __init__(self, document: Part, styles: Styles) -> None:
        definitions = by_id(document, "numbering", "abstractNum", "abstractNumId")
        lists = by_id(document, "numbering", "num", "numId")
        self._levels: dict[str, dict[int, Element]] = {}
        self._restarts: dict[str, dict[int, int]] = {}
        self._counts: dict[str, dict[int, int]] = {}
        shared: dict[str, dict[int, int]] = defaultdict(dict)  # the lists of one definition count together
        for key, each in lists.items():
            definition = value(child(each, "abstractNumId"))
            if style := value(child(definitions.get(definition), "numStyleLink")):
                definition = value(child(lists.get(value(styles.of(style, "pPr").get("numId"))), "abstractNumId"))
            levels = [*inside(definitions.get(definition, each), "lvl"), *inside(each, "lvl")]
            self._levels[key] = {number(level, "ilvl"): level for level in levels}
            self._restarts[key] = {
                number(start.getparent(), "ilvl"): number(start) for start in inside(each, "startOverride")
            }
            self._counts[key] = shared[definition]

    def next_label(self, style: str, properties: Properties) -> str:
        key = value(properties.get("numId"))
        if not (levels := self._levels.get(key)):
            return ""
        of_style = (depth for depth, level in levels.items() if style and value(child(level, "pStyle")) == style)
        depth = number(properties.get("ilvl"), default=next(of_style, 0))
        if depth not in levels or not 0 <= depth < _BODY_LEVEL:
            return ""
        counts = self._count(key, depth)

        def written(found: re.Match[str]) -> str:
            shown = int(found[1]) - 1
            form = _form(levels.get(shown))
            is_legal = is_on(child(levels[depth], "isLgl")) and form != "decimalZero"
            return numeral(counts.get(shown, 1), "decimal" if is_legal else form)

        pattern = value(child(levels[depth], "lvlText"))[:100]
        if _form(levels[depth]) == "bullet":
            return "  " * depth + (f"{pattern} " if pattern in tuple("□☐■☑☒✓※") else "- ")
        return f"{label} " if (label := re.sub(r"%([1-9])", written, pattern).strip()) else ""

    def _count(self, key: str, depth: int) -> dict[int, int]:
        levels, counts = self._levels[key], self._counts[key]
        for above in range(depth):
            counts.setdefault(above, number(child(levels.get(above), "start")))
        following = counts[depth] + 1 if depth in counts else number(child(levels[depth], "start"))
        counts[depth] = self._restarts[key].pop(depth, following)
        for below in [each for each in counts if each > depth]:
            if depth < number(child(levels.get(below), "lvlRestart"), default=below):
                del counts[below]
        return counts


def _form(level: Element | None) -> str:
    return "" if level is None else value(level.find(".//{*}numFmt"))
