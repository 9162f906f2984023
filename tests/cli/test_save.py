"""A chat's /save."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.support import failure

LIVE = [
    "<script>alert(1)</script>",
    '<img src="https://example.com/a.png" onerror="alert(1)">',
    "![a](https://example.com/a.png)",
    "See [a](javascript:alert(1)) and [b](https://example.com)",
    "See <https://example.com>",
    '</div></title><meta http-equiv="refresh" content="0;url=https://example.com">',
    '{"a": "<iframe src=//example.com>"}',
    "{{ 7 * 7 }}",
]


@pytest.fixture
def page(model, cli):
    def saved(question, answer, session="s"):
        model.says(answer)
        cli("chat", "-s", session, stdin=f"{question}\n/save out.HTML\n")
        return BeautifulSoup(Path("out.HTML").read_bytes(), "html.parser")

    return saved


def test_an_answer_is_laid_out(page):
    body = page("表は？", "これは**「表」**です\n\n| 店 |\n|---|\n| 東京 |").body
    assert [tag.text for tag in body.select(".question, strong, td")] == ["表は？", "「表」", "東京"]


@pytest.mark.parametrize("text", LIVE)
def test_what_either_side_wrote_stays_text(text, page):
    body = page(text, text).body
    assert {tag.name for tag in body.find_all()} <= {"h1", "h2", "div", "p"}
    assert [tag.text.strip() for tag in body.find_all("div")] == [text, text]


def test_the_name_and_an_error_stay_text(page):
    assert not page("Hi", failure(400, "<b>No</b>"), session="<b>s").find("b")


def test_the_browser_is_told_to_load_nothing(page):
    policy = page("Hi", "Hello").find("meta", {"http-equiv": "Content-Security-Policy"})
    assert policy["content"] == "default-src 'none'; style-src 'unsafe-inline'"


@pytest.mark.parametrize("name", ["out.PDF", "out.csv", "out.jsonl", "out.7z"])
def test_another_format_is_refused(name, model, cli):
    assert ".md, .txt, .html or .json" in cli("chat", stdin=f"Hi\n/save {name}\n").err
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["out.md", "out.txt", "out", "notes.2026-03", "v1.2"])
def test_other_names_get_markdown(name, model, cli):
    cli("chat", stdin=f"Hi\n/save {name}\n")
    assert Path(name).read_text(encoding="utf-8") == "## You\n\nHi\n\n## Agent\n\nHello.\n"
