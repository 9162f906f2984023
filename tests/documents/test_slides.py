import io
from datetime import date
from pathlib import Path

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.documents.convert import read_document
from agent.documents.document import Remark, said
from tests.documents.office_files import STRICT, USUAL, slide_file

FILES = Path(__file__).parent / "files"


@pytest.fixture
def deck():
    deck = pptx.Presentation()
    for title in ("売上", "Costs"):
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    return deck


def read(deck):
    deck.save(file := io.BytesIO())
    return read_document(file.getvalue(), "a.pptx")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("steps", "- Weigh the crate\n- Stamp the docket\n- Load the barge"), ("plain_shape", "412 plums")],
)
def test_samples(name, expected):
    assert expected in read_document((FILES / f"{name}.pptx").read_bytes(), "a.pptx").text


def test_groups_are_read_from_the_top_and_notes_last(deck):
    group = deck.slides[0].shapes.add_group_shape()
    for top, text in ((2_000_000, "lower"), (1_000_000, "upper")):
        group.shapes.add_textbox(0, top, 9, 9).text = text
    deck.slides[0].notes_slide.notes_text_frame.text = "Speak up"
    document = read(deck)
    assert document.text == "# slide 1: 売上\n\nupper\n\nlower\n\n[notes] Speak up\n\n# slide 2: Costs"
    assert [block.place.slide for block in document.blocks] == [1, 1, 1, 1, 2]


def test_a_hidden_slide_is_marked(deck):
    deck.slides[1].element.set("show", "0")
    document = read(deck)
    assert "slide 2 (hidden): Costs" in document.text
    assert document.remarks == [Remark("office.hidden_slides", "2")]


def test_a_merged_cell(deck):
    table = deck.slides[0].shapes.add_table(3, 2, 0, 0, 9, 9).table
    for cell, text in zip(table.iter_cells(), ["Depot", "Crates", "North", "412", "", "385"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert read(deck).blocks[1].rows == [["Depot", "Crates"], ["North", "412"], ["North", "385"]]


def test_a_charts_values_dates_and_gaps(deck):
    data = CategoryChartData(number_format="0.0%")
    data.categories = [date(2026, 2, 1), date(2026, 3, 1)]
    data.add_series("plums", [0.075, None])
    data.add_series("figs", [0.5, 0.07])
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    assert read(deck).blocks[1].rows == [["", "plums", "figs"], ["2026-02-01", "7.5%", "50%"], ["2026-03-01", "", "7%"]]


@pytest.mark.parametrize("address", [USUAL, STRICT])
def test_numbers_marks_and_comments(address):
    item = '<a:p><a:pPr><a:buAutoNum type="alphaLcParenR" startAt="2"/></a:pPr><a:r><a:t>10</a:t></a:r>{}</a:p>'.format
    lines = item('<a:r><a:rPr baseline="30000"/><a:t>5</a:t></a:r>') + item("")
    data = slide_file(f"<p:sp>{lines}</p:sp>", address, comments="<p:cm><p:text>Check</p:text></p:cm>")
    assert read_document(data, "a.pptx").text == "# slide 1\n\nb) 10^5\nc) 10\n\n[comment] Check"


def test_smartart_is_in_the_order_of_its_connections():
    points = "".join(f'<d:pt modelId="{n}"><d:t><a:p><a:r><a:t>{n}</a:t></a:r></a:p></d:t></d:pt>' for n in "cba")
    link = '<d:cxn srcId="{}" destId="{}" srcOrd="{}"/>'.format
    model = '<d:pt modelId="0" type="doc"/>' + points + link(0, "c", 1) + link(0, "a", 0) + link("a", "b", 0)
    data = slide_file('<p:graphicFrame><d:relIds r:dm="diagramData"/></p:graphicFrame>', diagramData=model)
    assert read_document(data, "a.pptx").blocks[1].text == "- a\n  - b\n- c"


@pytest.mark.parametrize(("detail", "end"), [("3", "read (slides 3)."), ("", "read.")])
def test_a_remark_names_slides_if_there_are_any(detail, end):
    assert said([Remark("office.pictures", detail)], Prompts(Settings()).render)[0].endswith(end)


def test_a_missing_chart_does_not_refuse_the_deck():
    data = slide_file('<p:graphicFrame><c:chart r:id="gone"/></p:graphicFrame>')
    assert read_document(data, "a.pptx").remarks == [Remark("office.objects", "1")]
