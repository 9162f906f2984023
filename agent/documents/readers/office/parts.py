"""The parts of an Office file, and their XML. Names are matched in any namespace, since Strict files have their own."""

import posixpath
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from agent.core.errors import Unreadable

Element: TypeAlias = etree._Element
_MOST_NODES = 1_500_000  # held at once. Each takes up to 250 bytes.
_CHUNK_BYTES = 2**16


class Part:
    def __init__(self, package: zipfile.ZipFile, name: str) -> None:
        self.package, self.name = package, name

    @cached_property
    def xml(self) -> Element:
        parser = self._parser(events=())
        for nodes in self._fed_to(parser):
            self._check_size(nodes)
        root: Element = self._without_entities(parser.close())
        return root

    def pieces(self, *names: str) -> Iterator[Element]:
        """The elements of those names that lie in no paragraph or cell. Each is freed once it has been read."""
        parser, freed = self._parser(events=("end",), tag=[f"{{*}}{name}" for name in names]), 0
        for nodes in self._fed_to(parser):
            self._check_size(nodes - freed)
            for _, element in parser.read_events():
                if next(element.iterancestors("{*}p", "{*}tc", "{*}Fallback"), None) is None:
                    yield self._without_entities(element)
                    element.clear()
                    del element.getparent()[: element.getparent().index(element)]
                    freed = nodes
        parser.close()

    @cached_property
    def links(self) -> dict[str, tuple[str, str]]:
        """The kind and the target of each, by its id."""
        folder, file = posixpath.split(self.name)
        links = Part(self.package, posixpath.join(folder, "_rels", f"{file}.rels"))
        found = links.xml if links.member else ()
        return {link.get("Id", ""): (link.get("Type", "").split("/")[-1], link.get("Target", "")) for link in found}

    @cached_property
    def member(self) -> zipfile.ZipInfo | None:
        """Office minds neither case nor the direction of a slash."""
        if member := self.package.NameToInfo.get(self.name):
            return member
        wanted = unquote(self.name).lower()
        return next(
            (each for each in self.package.filelist if each.filename.replace("\\", "/").lower() == wanted), None
        )

    def linked(self, link: str) -> "Part":
        path = posixpath.join("/", posixpath.dirname(self.name), self.links.get(link, ("", ""))[1])
        return Part(self.package, posixpath.normpath(path).lstrip("/"))

    def related(self, kind: str) -> Iterator["Part"]:
        parts = (self.linked(link) for link, (its_kind, _) in self.links.items() if its_kind == kind)
        return (part for part in parts if part.member)

    def address(self, element: Element | None) -> str:
        """Of a hyperlink."""
        return self.links.get(link_of(element), ("", ""))[1]

    def _parser(self, **options: Any) -> Any:
        return etree.XMLPullParser(resolve_entities=False, remove_comments=True, remove_pis=True, **options)

    def _fed_to(self, parser: Any) -> Iterator[int]:
        """After each chunk, about how many elements and attributes there have been."""
        nodes = 0
        with self.package.open(self.member or self.name) as file:
            while chunk := file.read(_CHUNK_BYTES):
                try:
                    parser.feed(chunk)
                except etree.XMLSyntaxError as error:
                    if "XML_PARSE_HUGE" in str(error):
                        raise Unreadable(f"too large: {self.name} nests too deeply or has a text of 10 MB") from None
                    raise
                nodes += chunk.count(b"<") - chunk.count(b"</") + chunk.count(b"=")
                yield nodes

    def _check_size(self, nodes: int) -> None:
        if nodes > _MOST_NODES:
            raise Unreadable(f"too large: {self.name} has over {_MOST_NODES:,} XML nodes in one piece")

    def _without_entities(self, element: Any) -> Any:
        if next(element.iter(etree.Entity), None) is not None:
            raise Unreadable("written with XML entities, which Office doesn't allow")
        return element


def main_part(package: zipfile.ZipFile, usual_name: str) -> Part:
    return next(Part(package, "").related("officeDocument"), Part(package, usual_name))


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def value(element: Element | None, name: str = "val", default: str = "") -> str:
    attributes = () if element is None else element.items()
    return next((str(text) for key, text in attributes if str(key).rpartition("}")[2] == name), default)


def number(element: Element | None, name: str = "val", default: int = 0) -> int:
    try:
        return int(value(element, name))
    except ValueError:
        return default


def is_on(element: Element | None) -> bool:
    return element is not None and value(element) not in ("0", "false", "off")


def link_of(element: Element | None, name: str = "id") -> str:
    attributes = () if element is None else element.items()
    return next((str(text) for key, text in attributes if str(key).endswith(f"relationships}}{name}")), "")


def inside(element: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of those names. Of content that is stored in two forms, the first."""
    for each in list(element)[:1] if name_of(element) == "AlternateContent" else element:
        if name_of(each) in names:
            yield each
        else:
            yield from inside(each, *names)
