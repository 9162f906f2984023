"""Scans and photos of pages."""

import io
from collections.abc import Iterator
from typing import Any

from agent.core.errors import Unreadable, has_extra, install_command
from agent.documents.document import Block, Place, Remark
from agent.documents.layout.blocks import Layout

_MOST_PIXELS = 80_000_000
_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP"]


def read(data: bytes, encoding: str) -> Iterator[Block | Remark]:
    if not has_extra("ocr"):
        raise Unreadable(f"a picture, whose text needs the 'ocr' extra. Run: {install_command('ocr')}")
    from PIL import Image

    from agent.documents.layout.ocr import layers_in

    try:
        image: Any = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise Unreadable(f"a picture of over {_MOST_PIXELS:,} pixels") from error
    layout, pages = Layout(), image.n_frames if image.format == "TIFF" else 1  # other formats' frames aren't pages
    for index in range(pages):
        image.seek(index)
        if (layers := layers_in(_pixels(image))) is None:
            yield Remark("pdf.illegible")
        for layer in layers or ():
            yield Remark("pdf.from_picture")
            yield from layout.blocks(layer, Place(page=index + 1 if pages > 1 else 0))


def _pixels(image: Any) -> Any:
    """Upright, on white, and no larger than OCR can use."""
    import numpy as np
    from PIL import Image, ImageOps

    from agent.documents.layout.ocr import LONGEST_SIDE

    if image.format == "JPEG" and not image.info.get("progressive"):
        image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))  # so that a large photo is never unpacked whole
    if image.width * image.height > _MOST_PIXELS:
        raise Unreadable(f"a picture of {image.width:,} by {image.height:,} pixels, which is over {_MOST_PIXELS:,}")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(image.convert("RGB"))[:, :, ::-1]
