"""Citations, `fetch` and the engines. Every address that is opened is one of these tests' own, on loopback."""

import httpx2
import pytest

from agent.documents.download import Download
from agent.documents.pages import read_page
from agent.documents.route import is_named, is_public
from agent.messages.citations import cited_in
from benchmarks.samples import pdf
from benchmarks.standins import Response, serve
from tests.support import call, write

ARTICLE = "".join(
    f"<p>Paragraph {n} tells of the depot by the river, and of its many busy days.</p>" for n in range(30)
)
PAGE = f"<html><title>News</title><script>beacon()</script><article>{ARTICLE}<p>Crate 7 holds 412 plums.</p></article>"
ALLOWED = ("--fetch-host", "127.0.0.1")


@pytest.fixture
def site(monkeypatch):
    def respond(path, request):
        seen.append((path, request))
        if path == "/search":
            hits = [{"title": name, "link": f"{url}/{name}", "snippet": "Depot."} for name in request["q"].split()]
            return Response({"organic_results": hits, "results": [{"title": "X", "url": url, "content": "Depot."}]})
        moves = {"/loop": "/loop", "/away": f"{url.replace('127.0.0.1', 'localhost')}/news", "/old": "/news"}
        if path in moves:
            return Response("", 302, {"Location": moves[path]})
        if path == "/sjis":
            return Response(
                "<p>①在庫は412個</p>".encode("cp932"), headers={"Content-Type": "text/html; charset=Shift_JIS"}
            )
        if path == "/terms":
            return Response(pdf(["412 plums."]), headers={"Content-Type": "application/octet-stream"})
        return Response(PAGE, headers={"Content-Type": "text/html"})

    seen = []
    with serve(respond) as url:
        monkeypatch.setenv("SERPAPI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", "stand-in")
        respond.url, respond.seen = url, seen
        yield respond


def test_results_are_numbered_through_a_run_and_only_the_cited_are_shown(model, cli, site):
    model.says(call("search", query="a b"), call("search", query="b c"), "It moved [3], and [9].")
    done = cli("ask", "--json", "Where?")
    assert done.json["steps"][1]["observation"].splitlines()[0] == f"[2] b: Depot. <{site.url}/b>"
    assert [source["cited"] for source in done.json["sources"]] == [False, False, True]
    assert done.json["unverified"] == ["[9]"]
    assert f"Sources:\n[3] c {site.url}/c\n> Depot.\nUnsupported" in done.err
    assert cli("runs", "show", "--json").json["sources"] == done.json["sources"]
    model.says(call("search", query="a"), "It moved.")
    assert "Consulted:\n[1] a" in cli("ask", "Where?").err


def test_forms_of_a_mark():
    assert cited_in("A[1][2]. B [4, 6-7]。C【８】 `x[9]` [2024] y[0]") == {1, 2, 4, 6, 7, 8}


def test_a_result_is_opened_and_given_in_parts(model, ask, site):
    news = f"{site.url}/news"
    parts = call("fetch", url=news), call("fetch", url=news, start=45), call("fetch", url=news, find="plums")
    model.says(call("search", query="news"), *parts, "412 [1]")
    _, first, rest, best = (
        step["observation"] for step in ask(*ALLOWED, "--context-window", 1600, "How many?")["steps"]
    )
    assert first.startswith("[1] News\n\nParagraph 0")
    assert "are left: fetch(url=" in first
    assert "beacon" not in first
    assert "412 plums" in rest
    assert "412 plums" in best.split("\n[1] ")[0]
    assert [path for path, _ in site.seen] == ["/search", "/news"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("old", "412 plums"),
        ("sjis", "①在庫は412個"),
        ("terms", "412 plums"),
        ("loop", "redirects"),
        ("away", "--fetch-host localhost"),
    ],
)
def test_redirects_and_kinds_of_page(model, ask, site, path, expected):
    model.says(call("fetch", url=f"{site.url}/{path}"), "Done.")
    assert expected in ask(*ALLOWED, f"{site.url}/{path}を読んで")["steps"][0]["observation"]


def test_a_page_over_the_limit(cli, site, monkeypatch):
    monkeypatch.setattr("agent.documents.download.LARGEST_BYTES", 100)
    assert "it is over" in cli("tools", "run", "fetch", site.url, *ALLOWED).err


def test_a_private_host_needs_the_flag(model, ask, site):
    model.says(call("fetch", url=f"{site.url}/news"), "Done.")
    assert "--fetch-host 127.0.0.1" in ask(f"Read {site.url}/news")["steps"][0]["observation"]
    assert not site.seen


def test_the_model_cannot_make_up_a_url_or_launder_one(model, ask, site):
    made_up = f"{site.url}/news?locker=41"
    echoes = call("calculator", expression=made_up), call("python", code=f"print('{made_up[:9]}' + '{made_up[9:]}')")
    tries = [call("fetch", url=url) for url in (made_up, f"{site.url}/ne", site.url, made_up)]
    model.says(tries[0], *echoes, *tries[1:], call("fetch", url=f"{site.url}/%6eews#41"), "Done.")
    steps = ask(*ALLOWED, "--add-tool", "python", f"Read {site.url}/news.")["steps"]
    assert [step["error"] for step in steps if step["tool"] == "fetch"] == [True] * 4 + [False]
    assert site.seen == [("/news", {})]


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_private_addresses(address):
    assert not is_public(address)
    assert is_public("8.8.8.8")
    assert is_public("2606:4700::1")


def test_naming_a_host():
    cases = {"Wiki.corp": True, "wiki.corp:8080": True, "http://wiki.corp/": True, "wiki.corp:80": False, "corp": False}
    assert {host: is_named(httpx2.URL("http://wiki.corp:8080/a"), [host]) for host in cases} == cases
    assert is_named(httpx2.URL("http://[::1]/"), ["::1"])


def test_fetch_joins_search_unless_its_extra_is_missing(model, cli, site, monkeypatch):
    def offered(*options):
        assert "fetch" not in cli("ask", *options, "Hi").err
        return [tool["function"]["name"] for tool in model.requests[-1]["tools"]]

    assert offered() == ["calculator", "search", "fetch"]
    assert offered("-t", "search") == ["search"]
    monkeypatch.setattr("agent.toolbox.catalog.has_extra", lambda extra: False)
    assert offered() == ["calculator", "search"]
    assert "[web]" in cli("ask", "-t", "fetch", "Hi").err


def test_searxng(cli, site, monkeypatch):
    assert "SEARXNG_BASE_URL" in cli("tools", "run", "search", "a", "--search-engine", "searxng").err
    monkeypatch.setenv("SEARXNG_BASE_URL", site.url)
    assert cli("tools", "run", "search", "a", "--search-engine", "searxng").out == f"[1] X: Depot. <{site.url}>\n"
    assert site.seen[0][1]["format"] == "json"
    assert "api_key" not in site.seen[0][1]


def test_an_echo_in_another_spelling_launders_nothing(model, ask, site):
    for n in range(6):
        write(f"notes/{n}.md", "budget")
    made_up = f"{site.url}/z?secret"
    model.says(call("docs", query=f"budget {made_up} x"), call("fetch", url=made_up.replace(".1:", ".%31:")), "Done.")
    assert ask(*ALLOWED, "--docs", "notes", "Go")["steps"][1]["error"]
    assert not site.seen


def test_an_earlier_turns_numbers_are_shown_and_its_urls_can_be_opened(model, cli, site):
    model.says(call("search", query="a news"), "Moved [2].", call("fetch", url=f"{site.url}/news"), "412 [1]")
    assert cli("chat", *ALLOWED, stdin="Where?\nOpen it\n").code == 0
    assert "Moved [2]" in model.sent()
    assert "412 plums" in model.sent()


def test_a_pages_own_encoding_and_markup():
    page = '<meta charset="Shift_JIS"><p>山﨑は<ruby>髙島<rt>たか</rt></ruby>屋で'
    page += "10<sup>3</sup>個を<del>5円</del>3円。<sup>[1]</sup></p>"
    text = read_page(Download("http://a/", page.encode("cp932"), "text/html", None), "utf-8").text
    assert text == "山﨑は髙島屋で10^3個を~~5円~~3円。"
