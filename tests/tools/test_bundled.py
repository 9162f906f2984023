import json

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.standins import Response, serve
from tests.support import as_saved_on_windows, write


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"start": "2024-01-31", "add_months": 1}, "Thursday, 2024-02-29\n"),
        ({"start": "２０２６年３月２日", "add_days": -2}, "Saturday, 2026-02-28\n"),
        ({"start": "2026/1/1", "until": "2026-12-25"}, ": 358 days"),
        ({"start": "2026-07-01 9:00", "timezone": "tokyo", "to_timezone": "New York"}, "2026-06-30 20:00 EDT"),
        ({"start": "2026-03-08 01:30", "timezone": "America/New_York", "add_hours": 1}, "03:30 EDT"),
        ({"start": "2026-03-07 12:00", "timezone": "America/New_York", "add_days": 1}, "12:00 EDT"),
        ({"start": "2026-01-01 00:00", "timezone": "UTC", "to_timezone": "UTC+5:30"}, "05:30"),
        ({"timezone": "Mars"}, "isn't a time zone"),
        ({"start": "2026-02-30"}, "isn't a date"),
        ({"add_days": 10**9}, "outside the years"),
    ],
)
def test_clock(cli, arguments, expected):
    done = cli("tools", "run", "clock", json.dumps(arguments))
    assert expected in done.out + done.err


def test_wikipedia_keeps_the_ranking_and_cites(cli, monkeypatch):
    pages = {
        "7": {"index": 2, "title": "富士市", "extract": "市。", "fullurl": "https://example.com/b"},
        "9": {"index": 1, "title": "富士山", "extract": "標高は\n3776 m。", "fullurl": "https://example.com/a"},
    }
    responses = {"富士": Response({"query": {"pages": pages}}), "none": Response({}), "busy": Response({}, 429)}
    with serve(lambda path, request: responses[path == "/w/api.php" and request["gsrsearch"]]) as url:
        monkeypatch.setenv("AGENT_WIKIPEDIA_BASE_URL", url)
        found, nothing, busy = (cli("tools", "run", "wikipedia", query, "--json").json for query in responses)
    assert (
        found["observation"]
        == "[1] 富士山: 標高は 3776 m。 <https://example.com/a>\n[2] 富士市: 市。 <https://example.com/b>"
    )
    assert found["sources"][0] == {
        "title": "富士山",
        "url": "https://example.com/a",
        "cited": False,
        "number": 1,
        "quote": "",
    }
    assert not nothing["error"]
    assert "No results" in nothing["observation"]
    assert busy["error"]
    assert "wikipedia_contact" in busy["observation"]


@pytest.fixture
def search_docs(cli):
    return lambda query: cli("tools", "run", "docs", query, "--docs", "notes", "--json").json


def test_docs_cites_the_file_and_the_place(search_docs):
    write("notes/sub/規程.MD", as_saved_on_windows("# 休暇\n有給は20日です。\n\n# 経費\n精算は月末締めです。"))
    figure = Figure()
    figure.text(0.1, 0.5, "The warranty lasts 18 months.")
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig("notes/terms.pdf")
    assert search_docs("経費の精算")["observation"] == "[1] sub/規程.MD, line 6, 経費: 精算は月末締めです。"
    found = search_docs("warranty")
    assert found["observation"] == "[1] terms.pdf, page 1: The warranty lasts 18 months."
    assert found["sources"][0]["url"].endswith("/notes/terms.pdf#page=1")


def test_docs_reads_nothing_outside_its_folder(search_docs):
    outside, inside = write("private/diary.txt", "swordfish"), write("notes/a.txt", "apples").parent
    (inside / "link.txt").symlink_to(outside)
    (inside / "folder").symlink_to(outside.parent)
    write("notes/.git/config.txt", "swordfish")
    assert search_docs("swordfish ../private/diary.txt")["sources"] == []


def test_docs_names_the_files_that_it_cannot_read(search_docs):
    write("notes/old.txt", "会議の記録".encode("cp932"))
    write("notes/broken.pdf", "not a PDF")
    observation = search_docs("会議")["observation"]
    assert "old.txt, not UTF-8" in observation
    assert "broken.pdf, a damaged" in observation


def test_the_clock_counts_hours_between_times(cli):
    done = cli("tools", "run", "clock", '{"start": "2026-01-01 10:00", "until": "2026-01-01 18:30"}')
    assert done.out.endswith(": 8.5 hours\n")
