"""Word files."""

import io
import re
import zipfile

from agent.documents.readers.shared import opened_zip, with_markitdown

_RUBY = re.compile(rb"<w:ruby>.{0,5000}?<w:rubyBase>(.{0,5000}?)</w:rubyBase>\s*</w:ruby>", re.DOTALL)


def text(data: bytes, encoding: str) -> str:
    """Furigana is taken out first, since the converter would drop its word too."""
    source, plain = opened_zip(data), io.BytesIO()
    with zipfile.ZipFile(plain, "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(name, _RUBY.sub(rb"</w:r>\1<w:r>", part) if name.endswith(".xml") else part)
    return with_markitdown("DocxConverter", plain.getvalue())
