"""PowerPoint files."""

from collections.abc import Iterator

from agent.documents.document import Block, Remark
from agent.documents.readers.package import opened_zip, require_files_extra


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    require_files_extra()
    from agent.documents.readers.office.parts import main_part
    from agent.documents.readers.office.slides import slides_of

    yield from slides_of(main_part(opened_zip(data), "ppt/presentation.xml"))
