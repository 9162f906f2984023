"""Word files."""

from collections.abc import Iterator

from agent.documents.document import Block, Remark
from agent.documents.readers.package import opened_zip, require_files_extra


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    from agent.documents.readers.office.parts import main_part
    from agent.documents.readers.office.word import WordReader

    yield from WordReader(main_part(opened_zip(data), "word/document.xml")).read()
