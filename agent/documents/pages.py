"""Reading what was downloaded."""

import re
import unicodedata
from collections.abc import Iterator
from copy import deepcopy
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from agent.core.errors import Unreadable, has_extra
from agent.documents.convert import MOST_CHARACTERS, kind_of, read_document
from agent.documents.decoding import as_declared, declared_in_page
from agent.documents.document import Block, Document, Heading, Remark, Table, document_of
from agent.documents.download import Download
from agent.documents.readers.html import read_source

_PIECE_LETTERS = 16
_LIST_LABEL = re.compile(r"^\w{1,9}\. ")


def read_page(got: Download, encoding: str) -> Document:
    """Of a web page, the title, the main text and the tables. `encoding` is for one that declares none."""
    name = PurePosixPath(unquote(urlsplit(got.url).path)).name
    if kind_of(got.data) not in ("txt", ""):
        return read_document(got.data, name, encoding)
    if "html" not in got.media_type:
        is_declared = got.charset and got.media_type.startswith("text/")
        data = as_declared(got.data, got.charset, encoding).encode() if is_declared else got.data
        return read_document(data, name, encoding)
    label = got.charset or declared_in_page(got.data) or encoding.removesuffix("-sig")
    source = as_declared(got.data, label, encoding)
    return document_of(_main_text(source) if has_extra("web") else read_source(source), _check_length)


def _check_length(length: int) -> None:
    if length > MOST_CHARACTERS:
        raise Unreadable(f"over {MOST_CHARACTERS:,} characters")


def _main_text(source: str) -> Iterator[Block | Remark]:
    """trafilatura only says which text is the main one. Its own output loses tables, marks and lists' numbers."""
    import trafilatura

    from agent.documents.readers.markup import Page, remove

    page = Page(source)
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
