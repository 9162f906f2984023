import re
import socket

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
        assert ask("天気は？")["sources"] == [{"title": "天気", "url": "https://example.com/a", "cited": False}]
    assert (asked[0]["q"], asked[0]["hl"]) == ("東京の天気", "ja")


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
