"""Small documents, for the benchmarks and the tests."""

import io
import zipfile
from collections.abc import Sequence
from xml.sax.saxutils import escape

_SCHEMAS = "http://schemas.openxmlformats.org"


def pdf(pages: Sequence[str]) -> bytes:
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with (
        rc_context({"pdf.use14corefonts": True, "text.parse_math": False, "font.weight": "medium"}),
        PdfPages(file) as document,
    ):
        for text in pages:
            figure = Figure()
            figure.text(0.02, 0.98, text, verticalalignment="top", fontsize=5)
            document.savefig(figure)
    return file.getvalue()


def word_document(paragraphs: Sequence[str]) -> bytes:
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        package.writestr("[Content_Types].xml", f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"/>')
        package.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>',
        )
    return file.getvalue()
