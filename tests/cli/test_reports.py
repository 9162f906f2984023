"""`ask -o`, and what /save shares with it."""

import zipfile
from pathlib import Path

import docx
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from agent.events import Result, Source
from agent.reports import markdown
from agent.reports.blocks import Block, of_an_answer
from agent.reports.saving import save_report
from tests.support import call, failure, tool_module, write

NAMES = ["r.md", "r.html", "r.docx"]
VIEWER = MarkdownIt("commonmark").enable("table")
ANSWER = "在庫は**412個**です [1]。\n\n| 店 | 数 |\n|---|--:|\n| 梅田 | 412 |"
TOOL = """
@tool
def stock() -> str:
    "Look."
    return f"[{context().cite('倉庫_a_', 'https://example.com/a_b_')}] 梅田の在庫は412個です。"
"""


def seen(name):
    """Its text, its tables' cells and its number of pictures."""
    if name.endswith(".docx"):
        document = docx.Document(name)
        cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
        return "\n".join(each.text for each in document.paragraphs), cells, len(document.inline_shapes)
    text = Path(name).read_text(encoding="utf-8")
    page = BeautifulSoup(VIEWER.render(text) if name.endswith(".md") else text, "html.parser")
    return page.text, [cell.text for cell in page.select("th, td")], len(page.select("img[src^='data:image/png']"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("in_a_chat", [False, True])
def test_it_has_the_table_the_source_and_its_quote(name, in_a_chat, model, cli):
    model.says(call("stock"), ANSWER)
    if in_a_chat:
        cli("chat", "-t", tool_module(TOOL), stdin=f"在庫は？\n/save {name}\n")
    else:
        assert "412個" in cli("ask", "-t", tool_module(TOOL), "-o", name, "在庫は？").out
    text, cells, _ = seen(name)
    assert cells == ["店", "数", "梅田", "412"]
    for part in (
        "在庫は？",
        "在庫は412個です [1]。",
        "[1] 倉庫_a_ https://example.com/a_b_",
        "梅田の在庫は412個です。",
    ):
        assert part in text


@pytest.mark.parametrize("name", NAMES)
def test_it_holds_the_runs_pictures_and_names_its_other_files(name):
    Image.new("RGB", (3000, 20)).save("chart.png")
    files = ["chart.png", str(write("fake.png", "words")), "gone.png"]
    save_report(Path(name), of_an_answer("Draw", Result("r", "s", "answered", "Here.", files=files)))
    text, _, pictures = seen(name)
    assert pictures == 1
    assert "File: fake.png" in text
    assert "removed: gone.png" in text


@pytest.mark.parametrize("name", NAMES)
def test_others_text_stays_text(name):
    live = "<script>a</script> ![b](https://example.com/b.png) [c](javascript:c) ![d](chart.png)"
    odd = f"{live}\x00\x0b\ufffe\ud800 &#12;"
    source = Source(odd, "javascript:c", cited=True, number=1, quote=odd)
    result = Result("r", "s", "answered", odd, sources=[source], queries=[f"```\n{odd}"], unverified=[odd])
    save_report(Path(name), of_an_answer(odd, result))
    assert seen(name)[0].count(live) >= 5
    if name.endswith(".docx"):
        assert b"External" not in zipfile.ZipFile(name).read("word/_rels/document.xml.rels")
    else:
        text = Path(name).read_text(encoding="utf-8")
        page = BeautifulSoup(VIEWER.render(text) if name.endswith(".md") else text, "html.parser")
        assert not page.select("script, img, a")


PIECES = [
    "`",
    "```",
    "~~~",
    "\\",
    "\n",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "|",
    "|-|-|\n",
    "<b>",
    "![a](b)",
    "[a]: b",
    "[a]",
    "x",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(TEXTS, TEXTS, st.sampled_from(["answer", "note", "quote", "code"]))
def test_no_markdown_comes_alive(first, second, kind):
    written = markdown.content([Block("answer", first), Block("heading", "Next"), Block(kind, second)], "").decode()
    page = BeautifulSoup(VIEWER.render(written), "html.parser")
    assert not page.select("b, img, a")
    assert page.find("h2", string="Next")


def test_code_is_kept_as_it_is():
    answer = "Use `List<T>` or `a[0](x)`:\n\n```html\n<b>[a](b)</b>\n```"
    assert markdown.content([Block("answer", answer)], "").decode() == f"{answer}\n"


def test_an_answer_with_no_source_says_so(model, cli):
    cli("ask", "-o", "r.md", "Hi")
    assert seen("r.md")[0] == "Hi\nHello.\nFrom the model alone, with no source.\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("r.pdf", ".docx"), ("mine.md", "exists"), ("no/r.md", "Can't"), ("mine.md/r.md", "Can't"), ("r.docx", "[docx]")],
)
def test_a_bad_place_costs_no_model_call(name, cause, model, cli, monkeypatch):
    monkeypatch.setattr("agent.core.errors.has_extra", lambda extra: extra != "docx")
    write("mine.md", "Mine")
    done = cli("ask", "-o", name, "Hi")
    assert cause in done.err
    assert (done.code, model.requests) == (2, [])


def test_a_file_that_appears_meanwhile_is_kept(model, cli):
    model.says(lambda request: write("r.md", "Mine") and "Hello.")
    assert "r (2).md" in cli("ask", "-o", "r.md", "Hi").err
    assert Path("r.md").read_text() == "Mine"


def test_a_failed_run_writes_nothing(model, cli):
    model.says(failure(400, "No"))
    assert cli("ask", "-o", "r.md", "Hi").code == 1
    assert not list(Path().iterdir())


def test_a_chart_reaches_a_report_and_a_saved_chat(model, cli):
    model.says(call("chart", query="FROM t", kind="bar"), "Drawn.")
    cli("ask", "-s", "s", "--data", write("t.csv", "店,金額\n梅田,412\n難波,385\n"), "-o", "r.html", "Chart it")
    cli("chat", "-s", "s", stdin="/save r.docx\n")
    assert [seen(name)[2] for name in ("r.html", "r.docx")] == [1, 1]
    assert "img-src data:" in Path("r.html").read_text(encoding="utf-8")
