"""HTML files."""

from collections.abc import Iterator

from agent.core.errors import has_extra
from agent.documents.decoding import as_declared, declared_in_page
from agent.documents.document import Block, Remark
from agent.documents.readers.package import require_files_extra


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    yield from read_source(as_declared(data, declared_in_page(data), encoding))


def read_source(source: str) -> Iterator[Block | Remark]:
    if not has_extra("web"):  # which also brings lxml
        require_files_extra()
    from agent.documents.readers.markup import Page

    page = Page(source)
    yield from page.with_title(page.blocks())
    yield from page.remarks
