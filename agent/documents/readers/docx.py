"""Word files."""

import io
import re
import zipfile
from collections.abc import Iterator

from agent.documents.document import Block
from agent.documents.outline import blocks_in
from agent.documents.readers.package import opened_zip, with_markitdown

_RUBY = re.compile(rb"<w:ruby>.{0,5000}?<w:rubyBase>(.{0,5000}?)</w:rubyBase>\s*</w:ruby>", re.DOTALL)


def read(data: bytes, encoding: str) -> Iterator[Block]:
    return blocks_in(_text(data, encoding))


def _text(data: bytes, encoding: str) -> str:
    """Furigana is taken out first, since the converter would drop its word too."""
    source, plain = opened_zip(data), io.BytesIO()
    with zipfile.ZipFile(plain, "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(name, _RUBY.sub(rb"</w:r>\1<w:r>", part) if name.endswith(".xml") else part)
    return with_markitdown("DocxConverter", plain.getvalue())
