"""Whole runs on recorded HTTP. Request bodies must match, so a changed prompt fails here until `make record`."""

import pytest

from benchmarks.standins import search_engine, serve
from tests.support import ROOT

pytestmark = pytest.mark.vcr
PAGES = [{"title": "Lake Orvane", "link": "https://example.com/orvane", "snippet": "Lake Orvane is 423 metres deep."}]
FORMAT = "Always use a tool first, in exactly the format below."


@pytest.fixture(scope="module")
def vcr_cassette_dir():
    return str(ROOT / "cassettes")


@pytest.fixture(autouse=True)
def recorded_server(monkeypatch):
    settings = {"AGENT_MODEL": "openai:smollm2-1.7b", "AGENT_TEMPERATURE": "0", "AGENT_MAX_TOKENS": "200"}
    for name, value in (settings | {"OPENAI_BASE_URL": "http://127.0.0.1:8711/v1"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def search(record_mode, monkeypatch):
    monkeypatch.setenv("SERPAPI_API_KEY", "stand-in-key")
    monkeypatch.setenv("SERPAPI_BASE_URL", "http://127.0.0.1:8712")
    if record_mode == "none":
        yield
        return
    with serve(search_engine(PAGES), 8712):
        yield


@pytest.mark.parametrize(("memory", "knows"), [("buffer", True), ("window", False)])
def test_chat(cli, memory, knows):
    lines = "Hi, my name is Andrew\nWhat is 1+1?\nWhat is my name?\n"
    done = cli("chat", "--no-tools", "--memory", memory, "--window", "1", stdin=lines)
    assert ("Andrew" in done.out.splitlines()[-1]) == knows


def test_react_with_the_calculator(ask):
    result = ask("What is 738291 times 604817?", "--protocol", "react", "--system", FORMAT, "--max-steps", "2")
    assert result["steps"][0]["observation"].endswith("= 446530947747")


def test_llm_math(cli):
    done = cli("tools", "run", "llm-math", "A box holds 24 cans. How many cans are in 17 boxes?")
    assert done.out.endswith("= 408\n")


def test_search(cli, search):
    found = cli("tools", "run", "search", "depth of Lake Orvane", "--json").json
    assert "423 metres" in found["observation"]
    assert found["sources"][0]["url"] == PAGES[0]["link"]
