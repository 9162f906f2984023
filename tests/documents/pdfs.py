"""Small PDFs for tests. A page is a list of drawing commands, and y runs up from its foot."""

import zlib

FONTS = """
/Plain << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>
/Slanted << /Type /Font /Subtype /Type1 /BaseFont /Times-Italic >>
/Bold << /Type /Font /Subtype /Type1 /BaseFont /Helvetica-Bold >>
"""
for name, encoding, ordering in [
    ("Japanese", "UniJIS-UTF16-H", "Japan1"),
    ("Vertical", "UniJIS-UTF16-V", "Japan1"),
    ("Korean", "UniKS-UTF16-H", "Korea1"),
    ("Nameless", "Identity-H", "Identity"),
]:
    FONTS += f"""/{name} << /Type /Font /Subtype /Type0 /BaseFont /{name} /Encoding /{encoding} /DescendantFonts [<<
    /Type /Font /Subtype /CIDFontType0 /BaseFont /{name} /DW 1000
    /CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) /Supplement 2 >>
    /FontDescriptor << /FontName /{name} /Flags 6 /FontBBox [0 -200 1000 800] /Ascent 800 /Descent -200 >> >>] >>"""


def text(x, y, words, font="Plain", size=10, matrix="1 0 0 1"):
    codes = words.encode("cp1252" if font in ("Plain", "Bold", "Slanted") else "utf-16-be").hex()
    return f"BT /{font} {size} Tf {matrix} {x} {y} Tm <{codes}> Tj ET"


def lines(x, y, *texts, step=13, **style):
    return "\n".join(text(x, y - step * n, words, **style) for n, words in enumerate(texts) if words)


def rule(x1, y1, x2, y2):
    return f"{x1} {y1} m {x2} {y2} l S"


def picture(image):
    """It fills the page."""
    grey = image.convert("L")
    head = f"/W {grey.width} /H {grey.height} /BPC 8 /CS /G /F [/AHx /Fl]"
    return f"q 600 0 0 800 0 0 cm BI {head} ID {zlib.compress(grey.tobytes()).hex()}> EI Q"


def pdf(*pages, page_entries="", catalog_entries="", more=()):
    """The objects in `more` are numbered from 3."""
    objects = [f"<< /Type /Catalog /Pages 2 0 R {catalog_entries} >>".encode(), b"", *map(str.encode, more)]
    kids = []
    for page in pages:
        content = zlib.compress("\n".join(page).encode())
        objects.append(b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(content), content))
        entries = f"/MediaBox [0 0 600 800] /Resources << /Font << {FONTS} >> >> /Contents {len(objects)} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R {entries} {page_entries} >>".encode())
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}] >>".encode()
    data, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return data + table + b"trailer << /Root 1 0 R /Size %d >>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
