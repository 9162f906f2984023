import io
import os
from pathlib import Path

import matplotlib
import pytest
from PIL import Image, ImageDraw, ImageFont

from agent.core.errors import Unreadable
from agent.documents.convert import read_document
from agent.documents.document import Remark
from tests.documents.pdfs import pdf, picture, text

FONT = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", 28)


def page(words, size=(400, 300), mode="L", paper="white"):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).text((40, 100), words, "black", FONT)
    return image


def read(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return read_document(file.getvalue(), f"a.{kind}")


def test_a_scan_among_other_pages_is_read_and_marked():
    scan = [picture(page("Invoice for 412 plums", (600, 800))), text(280, 20, "Page 2")]
    found = read_document(pdf([text(50, 700, "Dear Ann.")], scan))
    assert [(block.text, block.place.page) for block in found.blocks] == [
        ("Dear Ann.", 1),
        ("Invoice for 412 plums", 2),
        ("Page 2", 2),
    ]
    assert found.remarks == [Remark("pdf.from_picture", "2")]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_japanese():
    found = read_document((Path(__file__).parent / "files/notice_ja.png").read_bytes())
    assert found.text == "解約の予告は九十日前とする。"
    assert found.remarks == [Remark("pdf.from_picture")]


def test_a_photo_is_turned_as_its_camera_says():
    exif = Image.Exif()
    exif[0x0112] = 5  # mirrored too, so that turning alone can't read it
    assert read(page("412 plums").transpose(Image.Transpose.TRANSPOSE), "jpeg", exif=exif).text == "412 plums"


def test_a_tiff_has_pages_which_may_be_upside_down():
    found = read(page("412 plums"), "tiff", save_all=True, append_images=[page("Forty crates of pears").rotate(180)])
    assert [(block.text, block.place.page) for block in found.blocks] == [
        ("412 plums", 1),
        ("Forty crates of pears", 2),
    ]


def test_a_ruled_table_that_is_askew_keeps_its_figures_apart():
    image, rows = Image.new("L", (400, 300), "white"), [["Fig", "Nut"], ["412", "385"], ["", "127"]]
    draw = ImageDraw.Draw(image)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            draw.rectangle((100 + 68 * x, 60 + 50 * y, 168 + 68 * x, 110 + 50 * y), outline="black", width=2)
            draw.text((108 + 68 * x, 68 + 50 * y), cell, "black", FONT)
    assert read(image.rotate(2, Image.Resampling.BICUBIC, fillcolor="white"), "png").blocks[0].rows == rows


def test_black_text_on_a_clear_ground():
    assert read(page("412 plums", mode="RGBA", paper=(0, 0, 0, 0)), "png").text == "412 plums"


def test_a_picture_with_no_text_is_empty():
    assert read(Image.new("L", (1, 1)), "png").text == ""


def test_too_many_pixels_are_refused():
    with pytest.raises(Unreadable, match="10,000 by 9,000 pixels"):
        read(Image.new("1", (10_000, 9_000)), "png")


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setattr("agent.documents.readers.image.has_extra", lambda extra: False)
    with pytest.raises(Unreadable, match=r"pip install .*\[ocr\]"):
        read(page("412 plums"), "tiff")
