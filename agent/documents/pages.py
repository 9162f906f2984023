"""Reading what was downloaded."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from agent.core.errors import Unreadable, has_extra
from agent.documents.convert import MOST_CHARACTERS, kind_of, read_document
from agent.documents.decoding import as_declared, declared_in_page
from agent.documents.document import Block, Document, Heading, Link, Remark, Table, document_of
from agent.documents.download import Download
from agent.documents.readers.html import read_source
from agent.text.strings import one_line

if TYPE_CHECKING:
    from agent.documents.readers.markup import Page

_PIECE_LETTERS = 16
_MOST_LINKS, _LONGEST_URL, _LONGEST_LABEL = 5000, 500, 80
_MENU = "ancestor::*[self::nav or self::header or self::footer or self::aside or @role='navigation']"
_LIST_LABEL = re.compile(r"^\w{1,9}\. ")


def read_page(got: Download, encoding: str) -> Document:
    """Of a web page, the title, the main text, the tables and the links. `encoding` is for one that declares none."""
    name = PurePosixPath(unquote(urlsplit(got.url).path)).name
    if kind_of(got.data) not in ("txt", ""):
        return read_document(got.data, name, encoding)
    if "html" not in got.media_type:
        is_declared = got.charset and got.media_type.startswith("text/")
        data = as_declared(got.data, got.charset, encoding).encode() if is_declared else got.data
        return read_document(data, name, encoding)
    label = got.charset or declared_in_page(got.data) or encoding.removesuffix("-sig")
    source = as_declared(got.data, label, encoding)
    if not has_extra("web"):
        return document_of(read_source(source), _check_length)
    from agent.documents.readers.markup import Page

    page = Page(source)
    links = list(dict.fromkeys(_links(page, got.url)))
    return replace(document_of(_main_text(page), _check_length), links=links)


def _links(page: "Page", address: str) -> Iterator[Link]:
    """To other pages of the web."""
    for anchor in page.root.xpath("//a[@href][not(starts-with(@href, '#') or .//a)]")[:_MOST_LINKS]:
        label = anchor.text_content().strip() or anchor.xpath("string(@aria-label | @title | .//img/@alt)")
        with suppress(ValueError):  # it is malformed
            base = urljoin(address, page.root.xpath("string(/html/head/base/@href)"))
            url = urldefrag(urljoin(base, anchor.get("href").strip())).url
            url = re.sub(r"[\s<>]", lambda odd: quote(odd[0]), url)
            is_a_page = urlsplit(url).scheme in ("http", "https") and url.isprintable() and len(url) <= _LONGEST_URL
            if is_a_page and url != address and label.strip():
                is_in_a_menu = bool(anchor.xpath(_MENU)) and "next" not in anchor.get("rel", "").split()
                yield Link(one_line(label, _LONGEST_LABEL), url, is_in_a_menu)


def _check_length(length: int) -> None:
    if length > MOST_CHARACTERS:
        raise Unreadable(f"over {MOST_CHARACTERS:,} characters")


def _main_text(page: "Page") -> Iterator[Block | Remark]:
    """trafilatura only says which text is the main one. Its own output loses tables, marks and lists' numbers."""
    import trafilatura

    from agent.documents.readers.markup import remove

    for element in page.root.xpath("//nav | //*[@role='navigation'] | //sup[starts-with(normalize-space(), '[')]"):
        remove(element)
    main = trafilatura.extract(deepcopy(page.root), include_comments=False, favor_recall=True)
    for link in page.root.iter("a"):
        link.attrib.pop("href", None)
    blocks = list(document_of(page.blocks(), _check_length).blocks)
    yield from page.with_title(_found_in(main or "", blocks) or blocks)
    yield from (remark for remark in page.remarks if remark.entry != "html.hidden")


def _found_in(main: str, blocks: list[Block]) -> list[Block]:
    """With every table, the block that leads to it, and the headings right above whatever is kept."""
    lines, whole = {_letters(line) for line in main.splitlines()}, _letters(main)
    kept: list[bool] = []
    for block in blocks:
        if isinstance(block, Table):
            kept[-1:] = [True] * min(len(kept) + 1, 2)
            continue
        letters = _letters(_LIST_LABEL.sub("", block.text))
        if letters and (letters in lines or _letters(block.text) in lines):
            kept.append(True)
        elif len(letters) < _PIECE_LETTERS:  # a menu's word may be in the main text too
            kept.append(any(kept[-1:]) and letters in whole)
        else:
            pieces = re.findall(f".{{{_PIECE_LETTERS // 2}}}", letters)[:20]
            kept.append(sum(piece in whole for piece in pieces) > len(pieces) / 2)
    if not whole:
        return []
    for n in reversed(range(len(blocks) - 1)):
        kept[n] |= kept[n + 1] and isinstance(blocks[n], Heading)
    return [block for block, is_kept in zip(blocks, kept, strict=True) if is_kept]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", text))
