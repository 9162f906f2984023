"""A page's links, and a search's later and recent results. Every address is one of these tests' own."""

from types import SimpleNamespace

import pytest

from benchmarks.standins import Response, serve
from tests.support import call, write

PROSE = "".join(f"<p>Paragraph {n} tells of the depot by the river, and of its many busy days.</p>" for n in range(9))
NEWS = f"""<html><title>News</title><nav><a href="/prices">Price list</a></nav><article>{PROSE}
<p>The plums of this year are counted in <a href="在庫 表#top">the stock report</a>, which came out on Monday.
<a href="javascript:go()">Go</a> <a href="file:///etc/notes">there</a> <a href="http://[">now</a>.</p></article>
<div class="pagination"><a href="?p=2">Next</a></div>"""
MANY = "".join(f'<p>Shelf {n} of the depot is told of in <a href="/{n}">report {n}x</a> today.</p>' for n in range(900))


@pytest.fixture
def site():
    def respond(path, request):
        respond.seen.append(path)
        page = {"/a/news": NEWS, "/many": f"<article>{MANY}</article>"}.get(path, "<p>412 plums.</p>")
        return Response(page, headers={"Content-Type": "text/html; charset=utf-8"})

    with serve(respond) as url:
        respond.url, respond.seen = url, []
        yield respond


@pytest.fixture
def fetched(model, ask, site):
    def steps(path, *later, **arguments):
        model.says(call("fetch", url=site.url + path, **arguments), *(call("fetch", url=url) for url in later), "Done.")
        result = ask("-t", "fetch", "--fetch-host", "127.0.0.1", f"Read {site.url}{path}")
        return [step["observation"] for step in result["steps"]]

    return steps


def test_a_link_is_listed_and_can_be_followed(fetched, site):
    page, report = fetched("/a/news", f"{site.url}/a/在庫%20表")
    assert [line for line in page.splitlines() if line.startswith("(Link")] == [
        f"(Link: the stock report <{site.url}/a/在庫%20表>)",
        f"(Link: Next <{site.url}/a/news?p=2>)",
    ]
    assert "counted in the stock report, which" in page
    assert "412 plums" in report


def test_a_link_cannot_be_added_to(fetched, site):
    *_, changed, unlisted = fetched("/a/news", f"{site.url}/a/news?p=2&said=plums", f"{site.url}/prices")
    assert "wasn't opened" in changed
    assert "wasn't opened" in unlisted
    assert site.seen == ["/a/news"]


def test_find_reaches_a_menus_link(fetched, site):
    assert "412 plums" in fetched("/a/news", f"{site.url}/prices", find="price list")[1]


def test_links_leave_the_text_its_room(fetched, site):
    (page,) = fetched("/many")
    assert 3 < page.count("(Link:") < 20
    assert "Shelf 120 " in page
    assert "has other links" in page
    (best,) = fetched("/many", find="report 850x")
    assert f"<{site.url}/850>" in best
    assert best.count("(Link:") == 3


@pytest.fixture
def search(cli, monkeypatch):
    def searched(engine, arguments, body):
        asked = []
        with serve(lambda path, request: asked.append(request) or Response(body)) as url:
            for name, value in {"SERPAPI_BASE_URL": url, "SEARXNG_BASE_URL": url, "SERPAPI_API_KEY": "k" * 20}.items():
                monkeypatch.setenv(name, value)
            step = cli("tools", "run", "search", arguments, "--search-engine", engine, "--json").json
        return asked, step["observation"].splitlines()

    return searched


LATER = '{"query": "plums", "page": 3, "time_range": "week"}'


def test_serpapi_gives_all_its_results_with_their_dates(search):
    hit = {"snippet": "Plums. " * 99, "date": "Mar 2, 2026"}
    hits = [{"title": f"T{n}", "link": f"https://example.com/{n}", **hit} for n in range(10)]
    (asked,), lines = search("serpapi", LATER, {"organic_results": hits})
    assert (asked["start"], asked["tbs"]) == ("20", "qdr:w")
    assert lines[9].endswith("date: Mar 2, 2026 <https://example.com/9>")


def test_searxng(search):
    hit = {"title": "T", "url": "https://example.com", "content": "Plums", "publishedDate": "2026-03-02T00:00:00"}
    (asked,), lines = search("searxng", LATER, {"results": [hit]})
    assert (asked["pageno"], asked["time_range"]) == ("3", "week")
    assert lines == ["[1] T: Plums; date: 2026-03-02 <https://example.com>"]


def test_ddgs(search, monkeypatch):
    asked = {}
    monkeypatch.setattr("ddgs.DDGS", lambda: SimpleNamespace(text=lambda query, **options: asked.update(options) or []))
    search("ddgs", LATER, {})
    assert (asked["page"], asked["timelimit"]) == (3, "w")


def test_in_react_text_a_query_stays_bare(model, ask, monkeypatch, site):
    monkeypatch.setenv("SERPAPI_BASE_URL", site.url)
    monkeypatch.setenv("SERPAPI_API_KEY", "k" * 20)
    model.says("Thought: Look.\nAction: search\nAction Input: plums", "Final Answer: None.")
    ask("--protocol", "react", "Plums?")
    assert "Action Input: plums" in model.sent()


def test_a_url_in_a_charts_rows_is_not_given(model, ask, site):
    url = f"{site.url}/said"
    model.says(call("chart", query=f"SELECT reverse('{url[::-1]}'), 1"), call("fetch", url=url), "Done.")
    flags = "--data", write("t.csv", "a,b\n1,2\n"), "--add-tool", "fetch", "--fetch-host", "127.0.0.1"
    drawn, _ = ask(*flags, "Chart it")["steps"]
    assert url in drawn["observation"]
    assert site.seen == []
