import logging
import re
import socket
from types import SimpleNamespace

import pytest

from benchmarks.standins import Response, serve
from tests.support import call, cases, write

KEY = "serp-0123456789abcdef"
CAUSES = {"auth": "key", "quota": "quota", "server": "failed", "empty": "No results"}


@pytest.mark.parametrize("case", cases("serpapi"), ids=lambda case: case["id"])
def test_reads_each_shape_of_response(case, cli, monkeypatch):
    with serve(lambda path, request: Response(case["body"], case["status"])) as url:
        monkeypatch.setenv("SERPAPI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", KEY)
        step = cli("tools", "run", "search", "anything", "--json").json
    cause = case["expect"].get("error")
    assert step["error"] == (cause not in (None, "empty"))
    assert all(part in step["observation"] for part in case["expect"].get("contains") or [CAUSES[cause]])


def test_sends_the_language_and_lists_the_sources(model, ask, home):
    asked, page = [], {"title": "天気", "link": "https://example.com/a", "snippet": "晴れ"}
    with serve(lambda path, request: asked.append(request) or Response({"organic_results": [page]})) as url:
        write(home / "config.toml", f'serpapi_api_key = "{KEY}"\nserpapi_base_url = "{url}"\nsearch_language = "ja"')
        model.says(call("search", query="東京の天気"), "晴れです。")
        (source,) = ask("天気は？")["sources"]
    assert source == {"title": "天気", "url": "https://example.com/a", "cited": False, "number": 1, "quote": ""}
    assert asked[0]["q"] == "東京の天気"
    assert asked[0]["hl"] == "ja"


def test_the_key_is_never_shown_or_stored(model, cli, home, monkeypatch):
    model.says(call("search", query="x"), "No luck.")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SERPAPI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("SERPAPI_API_KEY", KEY)
        done = cli("ask", "--json", "--debug", "--show-prompt", "Search")
    assert done.json["steps"][0]["error"]
    assert KEY not in done.out + done.err + model.sent()
    assert KEY.encode() not in (home / "agent.db").read_bytes()


def test_says_once_that_it_is_off(model, cli):
    assert len(re.findall("SERPAPI_API_KEY", cli("chat", stdin="a\nb\n").err)) == 1


def test_the_key_stays_out_of_a_programs_log(cli, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "httpx2")
    with serve(lambda path, request: Response({"organic_results": []})) as url:
        monkeypatch.setenv("SERPAPI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", KEY)
        cli("tools", "run", "search", "plums")
    assert "q=plums" in caplog.text
    assert KEY not in caplog.text


@pytest.fixture
def searxng(cli, monkeypatch):
    def search(**fields):
        empty = {name: [] for name in ("results", "answers", "infoboxes", "suggestions", "unresponsive_engines")}
        with serve(lambda path, request: Response({"query": request["q"], **empty, **fields})) as url:
            monkeypatch.setenv("SEARXNG_BASE_URL", url)
            return cli("tools", "run", "search", "lake", "--search-engine", "searxng", "--json").json

    return search


LAKE = "https://example.com/lake"
SILENT = [["brave", "too many requests"], ["qwant", "timeout"]]
INFOBOX = {
    "infobox": "Orvane",
    "id": LAKE,
    "content": "A lake.",
    "img_src": None,
    "urls": [{"title": "Map", "url": "https://example.com/map"}],
    "attributes": [{"label": "Depth", "value": "423 m"}, {"label": "View", "image": {"src": "a.png"}}],
    "engine": "wikidata",
}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"infoboxes": [INFOBOX]}, f"[1] Orvane: A lake.; Depth: 423 m <{LAKE}>"),
        ({"answers": ["423 m"]}, "423 m"),
        ({"answers": [{"answer": "423 m", "url": LAKE, "engine": "x"}]}, f"[1] 423 m <{LAKE}>"),
        ({"answers": [{"translations": [{"text": "湖"}], "url": None, "engine": "x"}]}, "湖"),
    ],
)
@pytest.mark.parametrize("silent", [[], SILENT])
def test_searxngs_infoboxes_and_answers_are_results(fields, expected, silent, searxng):
    assert searxng(**fields, unresponsive_engines=silent)["observation"] == expected


def test_searxngs_silent_engines_are_a_failure(searxng):
    step = searxng(unresponsive_engines=SILENT)
    assert step["error"]
    assert "brave: too many requests; qwant: timeout" in step["observation"]


def test_searxng_finds_nothing(searxng):
    assert searxng()["observation"].startswith("No results")


@pytest.fixture
def ddgs(cli, monkeypatch):
    """The library itself runs, over a client that sends nothing."""

    def search(respond):
        def request(client, method, url, **options):
            status, text = respond(url)
            return SimpleNamespace(status_code=status, text=text, content=text.encode())

        monkeypatch.setattr("ddgs.http_client.HttpClient.request", request)
        return cli("tools", "run", "search", "lake", "--search-engine", "ddgs", "--json").json

    return search


def test_ddgs_gives_what_one_engine_found(ddgs):
    page = f'<div class="body"><h2>Orvane</h2><a href="{LAKE}">A lake.</a></div>'
    step = ddgs(lambda url: (200, page) if "duckduckgo" in url else (403, ""))
    assert step["observation"] == f"[1] Orvane: A lake. <{LAKE}>"


@pytest.mark.parametrize("status", [202, 403, 429])
def test_ddgs_engines_that_refuse(status, ddgs):
    step = ddgs(lambda url: (status, "<p>Go away.</p>"))
    assert step["error"]
    assert "refused" in step["observation"]


def test_ddgs_engines_that_time_out(ddgs):
    from ddgs.exceptions import TimeoutException

    def respond(url):
        raise TimeoutException("operation timed out")

    assert "couldn't be reached (operation timed out)" in ddgs(respond)["observation"]
