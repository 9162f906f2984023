"""Proxies and cookies. Names are looked up in a table, and every server is one of these tests' own, on loopback."""

import ipaddress
import os
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from agent.core.http import is_this_machine
from benchmarks.standins import Response, serve
from tests.support import finish, start


@contextmanager
def web():
    """A site, or a proxy that plays every site. It redirects to `to`, and sets `cookie`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(SimpleNamespace(path=self.path, cookie=self.headers["Cookie"]))
            query = dict(parse_qsl(urlsplit(self.path).query))
            self.send_response(302 if "to" in query else 200)
            for name, key in (("Location", "to"), ("Set-Cookie", "cookie")):
                if key in query:
                    self.send_header(name, query[key].encode().decode("latin-1"))
            self.end_headers()
            self.wfile.write(b"412 plums.")

        do_POST = do_CONNECT = do_GET

        def log_message(self, *arguments):
            pass

    seen = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", port=server.server_port, seen=seen)
        server.shutdown()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    def look_up(host, port, *arguments, **options):
        host = host.decode() if isinstance(host, bytes) else host
        with suppress(ValueError):
            address = ipaddress.ip_address(known.get(host, host))
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (str(address), port))]
        raise socket.gaierror("unknown name")

    known = {"localhost": "127.0.0.1"}
    monkeypatch.setattr("socket.getaddrinfo", look_up)
    for name in os.environ:
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return known


@pytest.fixture
def proxy(names, monkeypatch):
    with web() as server:
        monkeypatch.setenv("HTTP_PROXY", server.url)
        monkeypatch.setenv("HTTPS_PROXY", server.url)
        yield server


@pytest.fixture
def site():
    with web() as server:
        yield server


@pytest.fixture
def fetch(cli):
    return lambda url, *options: cli("tools", "run", "fetch", url, *options)


@pytest.mark.parametrize("host", ["localhost", "app.localhost", "127.0.0.2", "127.1", "[::1]", "[::ffff:127.0.0.1]"])
def test_names_of_this_machine(host):
    assert is_this_machine(f"http://{host}:8080/")


@pytest.mark.parametrize("command", [["search"], ["search", "--search-engine", "searxng"], ["wikipedia"]], ids=str)
def test_a_search_on_this_machine_skips_the_proxy(command, proxy, cli, monkeypatch):
    hit = {"title": "Depot", "snippet": "plums", "content": "plums", "extract": "plums"}
    with serve(lambda *_: Response({"organic_results": [hit], "results": [hit], "query": {"pages": [hit]}})) as url:
        for name in ("SERPAPI_BASE_URL", "SEARXNG_BASE_URL", "AGENT_WIKIPEDIA_BASE_URL"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("SERPAPI_API_KEY", "stand-in")
        assert "Depot: plums" in cli("tools", "run", *command, "depot").out
    assert not proxy.seen


def test_a_search_elsewhere_uses_the_proxy(proxy, cli, monkeypatch):
    monkeypatch.setenv("SERPAPI_BASE_URL", "http://search.example")
    monkeypatch.setenv("SERPAPI_API_KEY", "stand-in")
    cli("tools", "run", "search", "depot")
    assert proxy.seen[0].path.startswith("http://search.example/search?")


def test_traces_for_this_machine_skip_the_proxy(proxy, site, model, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", site.url)
    finish(start("ask", "--no-tools", "Hi"))
    assert {request.path for request in site.seen} == {"/v1/traces"}
    assert not proxy.seen


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "app.example"])
def test_a_page_on_this_machine_skips_the_proxy(host, proxy, site, names, fetch):
    names["app.example"] = "127.0.0.1"
    assert "412 plums" in fetch(f"http://{host}:{site.port}/", "--fetch-host", host).out
    assert not proxy.seen


def test_the_proxy_looks_up_a_name(proxy, fetch):
    assert "412 plums" in fetch("http://depot.example/news").out
    assert proxy.seen[0].path == "http://depot.example/news"


def test_the_proxy_is_asked_for_a_tunnel_by_name(proxy, fetch):
    fetch("https://depot.example/news")
    assert proxy.seen[0].path == "depot.example:443"


def test_a_proxy_given_without_its_scheme(proxy, fetch, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.port}")
    assert "412 plums" in fetch("http://depot.example/").out


def test_a_lookup_that_never_answers(proxy, fetch, monkeypatch):
    over, look_up = threading.Event(), socket.getaddrinfo

    def hang(host, *arguments, **options):
        if host == b"depot.example":
            over.wait()
        return look_up(host, *arguments, **options)

    monkeypatch.setattr("socket.getaddrinfo", hang)
    monkeypatch.setattr("agent.documents.route._LOOKUP_SECONDS", 0.01)
    done = fetch("http://depot.example/")
    over.set()
    assert "412 plums" in done.out


def test_an_attachment_through_the_proxy(proxy, model, cli):
    cli("ask", "-a", "http://depot.example/news", "How many?")
    assert "412 plums" in model.sent()


@pytest.mark.parametrize(
    "host", ["10.1.2.3", "[fd00::1]", "167838211", "0xa.0x10203", "10.1.2.3.", "wiki", "db.internal.", "inner.example"]
)
@pytest.mark.parametrize("url", ["http://{}/", "http://depot.example/?to=http://{}/"])
def test_a_private_host_is_not_asked_of_the_proxy(host, url, proxy, names, fetch):
    names["inner.example"] = "10.1.2.3"
    assert "private address" in fetch(url.format(host)).err
    assert {urlsplit(request.path).hostname for request in proxy.seen} <= {"depot.example"}


def test_a_named_private_host_is_asked_of_the_proxy(proxy, fetch):
    assert "412 plums" in fetch("http://wiki.corp/", "--fetch-host", "wiki.corp").out


@pytest.mark.parametrize(
    ("first", "cookie", "second", "sent"),
    [
        ("depot.example", "seen=1", "depot.example", "seen=1"),
        ("localhost", "seen=1", "localhost", "seen=1"),
        ("127.0.0.1", "seen=1", "127.0.0.1", "seen=1"),
        ("depot.example", "seen=済", "depot.example", "seen=済".encode().decode("latin-1")),
        ("id.depot.example", "seen=1; Domain=depot.example", "www.depot.example", "seen=1"),
        ("depot.example", "seen=1", "other.example", None),
        ("depot.example", "seen=1", "guest.depot.example", None),
        ("depot.example", "seen=1; Domain=other.example", "other.example", None),
        ("depot.example", "seen=1; Domain=example", "other.example", None),
        ("depot.co.zz", "seen=1; Domain=co.zz", "other.co.zz", None),
        ("depot.example", "seen=1; Secure", "depot.example", None),
    ],
)
@pytest.mark.parametrize("has_a_proxy", [False, True])
def test_a_cookie_goes_back_to_its_own_site(first, cookie, second, sent, has_a_proxy, site, names, fetch, monkeypatch):
    if has_a_proxy:
        monkeypatch.setenv("HTTP_PROXY", site.url)
    else:
        names |= dict.fromkeys([first, second], "127.0.0.1")
    query = urlencode({"cookie": cookie, "to": f"http://{second}:{site.port}/news"})
    fetch(f"http://{first}:{site.port}/?{query}", "--fetch-host", first, "--fetch-host", second)
    assert [request.cookie for request in site.seen] == [None, sent]


def test_a_cookie_does_not_outlast_its_download(site, fetch):
    for query in ("cookie=seen%3D1&to=/news", ""):
        fetch(f"{site.url}/?{query}", "--fetch-host", "127.0.0.1")
    assert [request.cookie for request in site.seen] == [None, "seen=1", None]
