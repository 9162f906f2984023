import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfWriter

from agent.core.errors import Unreadable, install_command
from agent.documents.convert import read_document
from agent.documents.document import Heading, Remark, Table
from tests.documents.pdfs import lines, pdf, picture, rule, text

FILES = Path(__file__).parent / "files"
PROSE = ["The depot by the river opens at six and takes", "plums from every farm in the valley, which", "it sends on."]


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    monkeypatch.setattr("agent.documents.readers.pdf.has_extra", lambda extra: False)


def read(*pages, **entries):
    return read_document(pdf(*pages, **entries), "a.pdf")


def texts(*pages, **entries):
    return [block.text for block in read(*pages, **entries).blocks]


def table(*commands):
    [found] = [block for block in read(commands).blocks if isinstance(block, Table)]
    return found


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lease_cid", "解約の予告は九十日前とする。"),
        ("lease_vertical", "解約の予告は九十日前とする。"),
        ("columns", "six and takes plums only.\n\nThe south"),
        ("order_form", "| Crates: | 4127 |"),
        ("statement", "| 4 May | Harbour Co |  | 385.00 |"),
        ("counts", "| North | 412 | 385 |"),
        ("locked", "412 plums"),
    ],
)
def test_sample_files(name, expected):
    assert expected in read_document((FILES / f"{name}.pdf").read_bytes()).text


def test_headings_paragraphs_and_pages():
    first = [text(50, 750, "Depots", size=20), text(50, 720, "North", "Bold"), lines(50, 700, *PROSE)]
    blocks = read(first, [], [text(50, 700, "The end.")]).blocks
    assert [(block.text, block.place.page) for block in blocks] == [
        ("Depots", 1),
        ("North", 1),
        (" ".join(PROSE), 1),
        ("The end.", 3),
    ]
    assert [block.level for block in blocks if isinstance(block, Heading)] == [1, 3]


def test_what_heads_every_page_is_a_heading_once():
    page = [text(50, 750, "Annual report", "Bold"), lines(50, 700, *PROSE)]
    assert read(page, page).text.count("#" + " Annual report") == 1


def test_a_hyphen_at_a_lines_end_stays_only_if_it_is_the_words_own():
    page = [lines(50, 700, "A long day for the ware-", "house and its long-", "term staff.")]
    assert texts(page) == ["A long day for the warehouse and its long-term staff."]


@pytest.mark.parametrize(
    ("font", "written", "expected"),
    [
        ("Japanese", ["解約の予告は書面により九十", "日前とする。"], "解約の予告は書面により九十日前とする。"),
        ("Korean", ["임차인은 구십 일 전에 서면으로", "통지한다"], "임차인은 구십 일 전에 서면으로 통지한다"),
    ],
)
def test_lines_are_joined_as_their_script_is_spaced(font, written, expected):
    assert texts([lines(50, 700, *written, font=font)]) == [expected]


def test_vertical_lines_are_read_from_the_right():
    page = [text(485, 700, "日前とする。", "Vertical"), text(500, 700, "解約の予告は書面により九十", "Vertical")]
    assert texts(page) == ["解約の予告は書面により九十日前とする。"]


def test_letters_drawn_one_by_one_are_kept_when_no_font_here_has_them():
    assert texts([text(50 + 10 * n, 700, letter, "Korean") for n, letter in enumerate("임차인")]) == ["임차인"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 700 0", "-1 0 0 -1 600 800", "0 -1 1 0 -100 700"])
@pytest.mark.parametrize("rotation", [0, 90])
def test_a_turned_page(turn, rotation):
    assert texts([f"{turn} cm", lines(50, 500, *PROSE)], page_entries=f"/Rotate {rotation}") == [" ".join(PROSE)]


def test_columns_under_a_wide_line_are_read_one_after_the_other():
    wide, other = "A line " + "that runs across the page " * 4, [line.replace("plums", "pears") for line in PROSE]
    page = [lines(300, 700, *other), lines(50, 700, *PROSE), text(50, 740, wide)]
    assert texts(page) == [wide.strip(), " ".join(PROSE), " ".join(other)]


def test_a_list_is_not_a_table():
    page = [lines(50, 700, "1.", "2."), lines(75, 700, "Weigh the crate", "Stamp the docket")]
    assert texts(page) == ["1. Weigh the crate", "2. Stamp the docket"]


def test_text_printed_twice_is_read_once():
    words = [text(x + shift, 700 - 30 * n, "4100 sold") for shift in (0, 0.4) for n, x in enumerate([50] * 8)]
    assert texts(words) == ["4100 sold"] * 8


def test_slanted_letters_that_overlap_are_not_taken_for_one():
    letters = [text(x, 700, letter, "Slanted", 20) for x, letter in [(50, "o"), (60, "f"), (65, "f")]]
    assert texts(["0.75 0 0 0.75 0 0 cm", *letters]) == ["off"]


def test_a_power_is_not_a_digit():
    assert texts([text(50, 700, "Up to 10"), text(87.5, 704, "5", size=6)]) == ["Up to 10^5"]


def test_an_unruled_table_keeps_labels_signs_and_empty_cells():
    found = table(
        lines(50, 674, "Sales " + "." * 60, "Cost of the fruit that", "was sold", "Tax"),
        text(325, 700, "Year to March"),
        lines(300, 687, "2026", "412", "", "(127)", ""),
        lines(390, 687, "2027", "385", "", "(96)", "7"),
        text(275, 674, "$"),
    )
    assert found.rows == [
        ["", "2026", "2027"],
        ["Sales", "$412", "385"],
        ["Cost of the fruit that was sold", "(127)", "(96)"],
        ["Tax", "", "7"],
    ]


def test_a_heading_over_several_columns_is_given_to_each():
    columns = [lines(200 + 60 * n, 687, year, str(n + 1)) for n, year in enumerate(["2026", "2027"] * 2)]
    found = table(text(228, 700, "North"), text(348, 700, "South"), text(50, 674, "Plums"), *columns)
    assert found.rows[0] == ["", "North 2026", "North 2027", "South 2026", "South 2027"]


def test_a_ruled_table_with_merged_wrapped_and_tight_cells():
    found = table(
        "50 600 160 100 re S",
        *[rule(150, 600, 150, 700), rule(180, 600, 180, 680), rule(150, 680, 210, 680), rule(50, 660, 210, 660)],
        rule(50, 630, 210, 630),
        *[text(55, 675, "Depot"), text(165, 686, "Crates"), text(155, 666, "In"), text(185, 666, "Out")],
        *[lines(55, 648, "North", "Quay"), text(162.5, 642, "412"), text(181, 642, "385")],
        *[text(55, 612, "South"), text(185, 612, "96")],
    )
    assert found.rows == [
        ["Depot", "Crates", "Crates"],
        ["Depot", "In", "Out"],
        ["North Quay", "412", "385"],
        ["South", "", "96"],
    ]
    assert found.header_rows == 2


def test_a_forms_values_ticks_and_comments():
    widget = "<< /Type /Annot /Subtype /Widget /T ({0}) /Rect [120 {0} 200 {1}] {2} >>"
    fields = [
        widget.format(696, 710, f"/FT /Tx /V <feff{'梅田商店'.encode('utf-16-be').hex()}>"),
        widget.format(676, 690, "/FT /Btn /V /Yes /AS /Yes /AP << /N << /Yes null /Off null >> >>"),
        widget.format(656, 670, "/FT /Ch /Ff 131072 /V (p) /Opt [[(p) (Plums)]]"),
        widget.format(636, 650, "/FT /Tx /F 2 /V (Hidden)"),
        "<< /Type /Annot /Subtype /Text /Rect [0 0 9 9] /Contents (Ask for 900) >>",
    ]
    found = read(
        [lines(50, 700, "Name", "Paid", "Fruit", step=20)],
        page_entries="/Annots [3 0 R 4 0 R 5 0 R 6 0 R 7 0 R]",
        catalog_entries="/AcroForm << /Fields [3 0 R 4 0 R 5 0 R 6 0 R] >>",
        more=fields,
    )
    assert found.blocks[0].rows == [["Name", "梅田商店"], ["Paid", "☑"], ["Fruit", "Plums"]]
    assert found.text.endswith("|\n\n[comment] Ask for 900")


def test_letters_that_cannot_be_known_are_left_out_and_said_to_be():
    found = read([text(50, 700, "Known."), text(50, 600, "Khoor#zruog", "Nameless")])
    assert found.text == "Known."
    assert Remark("pdf.garbled", "1") in found.remarks


def test_one_unknown_sign_is_marked():
    found = read([lines(50, 700, *PROSE), text(50, 600, "K", "Nameless")])
    assert found.text.endswith("\ufffd")
    assert found.remarks == [Remark("pdf.unknown_letters", "1")]


def test_a_stamped_scan_names_its_page_and_the_extra():
    scan = [picture(Image.new("L", (8, 8), 250)), text(50, 20, "Page 2 of 2, received and filed by the clerk " * 2)]
    remarks = read([lines(50, 700, *PROSE)], scan).remarks
    assert remarks == [Remark("pdf.scans", "2"), Remark("pdf.needs_ocr", install_command("ocr"))]


@pytest.mark.parametrize(("shade", "words"), [(250, PROSE), (60, ["A title"])])
def test_text_over_a_photo_is_no_scan(shade, words):
    assert read([picture(Image.new("L", (8, 8), shade)), lines(50, 500, *words)]).remarks == []


def with_password():
    writer, file = PdfWriter(io.BytesIO(pdf([text(50, 700, "Secret")]))), io.BytesIO()
    writer.encrypt("plums")
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: pdf([], catalog_entries="/NeedsRendering true /AcroForm << /XFA [] >>"), "XFA form"),
        (with_password, "needs a password"),
        (lambda: b"%PDF-1.7\ncut short", "damaged"),
        (lambda: pdf([" " * 17 * 2**20]), "unpacks to over 16 MB"),
        (lambda: pdf([picture(Image.new("L", (8, 8)))]), r"scan.*\[ocr\]"),
        ((FILES / "glyphs.pdf").read_bytes, "fonts don't name their letters"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(content(), "a.pdf")


def test_many_threads_read_at_once():
    def words(number):
        return set(texts(*[[text(50, 700, f"File {number}.")]] * 5))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(words, range(24))) == [{f"File {number}."} for number in range(24)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ((75, 703, 92, 703), "Price ~~950~~ 900"),
        ((75, 699, 92, 699), "Price 950 900"),
        ((20, 703, 400, 703), "Price 950 900"),
    ],
)
def test_a_line_strikes_text_only_through_its_middle_and_as_far_as_its_ends(line, expected):
    assert texts([text(50, 700, "Price 950 900"), rule(*line)]) == [expected]


def columns_at(y, *rows):
    return [lines(50 + 150 * n, y, *column) for n, column in enumerate(zip(*rows, strict=True))]


@pytest.mark.parametrize(("title", "first_row"), [("", ["Fruit", "Crates"]), ("Vegetables sold", ["Figs", "31"])])
def test_a_table_that_goes_on_over_a_page_keeps_its_header(title, first_row):
    first = [*columns_at(120, ("Fruit", "Crates"), ("Plums", "412"), ("Pears", "87")), text(300, 20, "Page 1")]
    second = [lines(50, 770, title), *columns_at(700, ("Figs", "31"), ("Limes", "6"))]
    assert read(first, second).blocks[-1].rows[0] == first_row
