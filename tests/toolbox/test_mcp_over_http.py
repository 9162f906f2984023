import json
import stat
import threading

import httpx2
import pexpect
import pytest

from agent import Agent
from benchmarks.processes import AGENT, free_port
from tests.support import call, write
from tests.toolbox.http_server import Depot, saying, serving


def name_it(home, depot, **entry):
    return write(home / "mcp.json", json.dumps({"mcpServers": {"depot": {"url": f"{depot.url}/mcp", **entry}}}))


@pytest.fixture
def depot(home):
    with serving(Depot()) as depot:
        name_it(home, depot)
        yield depot


@pytest.fixture
def browser(monkeypatch):
    """The addresses opened, by a person who agrees to everything."""
    opened = []

    def visit(url):
        opened.append(url)
        httpx2.get(url, follow_redirects=True, trust_env=False)

    monkeypatch.setattr("webbrowser.open", visit)
    return opened


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("agent.toolbox.mcp_http._has_a_terminal", lambda: True)


def observations(result):
    return [step["observation"] for step in result["steps"]]


def crates(*numbers):
    return [*(call("crate", n=n) for n in numbers), "Done."]


@pytest.mark.parametrize("status", [404, 400])
def test_a_session_is_opened_again_each_time_that_it_expires(status, depot, model, ask):
    depot.expired_status, depot.result = status, lambda n: depot.sessions.clear() or saying("plums")
    model.says(*crates(1, 2, 3, 4, 5, 6))
    assert observations(ask("Look")) == ["plums"] * 6
    assert depot.calls == [1, 2, 3, 4, 5, 6]


def test_a_call_is_given_up_if_every_session_is_lost_at_once(depot, model, ask):
    depot.before_a_call = lambda n: depot.sessions.clear()
    model.says(*crates(1))
    assert "wasn't made" in observations(ask("Look"))[0]


def test_a_call_that_waits_on_an_expired_session_gets_its_answer(depot, model, ask):
    first_began, second_made = threading.Event(), threading.Event()

    def result(n):
        if n == 1:
            depot.sessions.clear()
            first_began.set()
            second_made.wait(60)
        second_made.set()
        return saying(f"crate {n}")

    depot.result, depot.before_a_call = result, lambda n: n == 2 and first_began.wait(60)
    model.says({"calls": [("crate", {"n": 1}), ("crate", {"n": 2})]}, "Done.")
    assert sorted(observations(ask("Look"))) == ["crate 1", "crate 2"]


def test_a_call_that_may_have_taken_effect_is_not_sent_again(depot, model, ask):
    depot.result = lambda n: saying("plums") if n == 3 else None
    model.says(*crates(1, 2, 3))
    first, _, third = observations(ask("Look"))
    assert depot.calls == [1, 2, 3]
    assert "may or may not have taken effect" in first
    assert third == "plums"


@pytest.mark.parametrize(
    ("annotations", "asks", "idempotent"),
    [
        (None, False, False),
        ({}, False, False),
        ({"title": "Crate"}, True, False),
        ({"readOnlyHint": False}, True, False),
        ({"destructiveHint": True}, True, False),
        ({"idempotentHint": True}, True, True),
        ({"destructiveHint": False}, False, False),
        ({"readOnlyHint": True, "destructiveHint": True}, False, True),
    ],
)
def test_hints_say_what_asks_first_and_what_is_safe_to_repeat(annotations, asks, idempotent, depot, model):
    depot.annotations = annotations
    model.says(*crates(1))
    with Agent() as agent:
        agent.ask("Look")
        (crate,) = (tool for tool in agent.tools if tool.name == "crate")
    assert depot.calls == ([] if asks else [1])
    assert crate.metadata["idempotent"] is idempotent


def test_a_tool_that_its_entry_confirms_keeps_its_hints(depot, model, home):
    depot.annotations = {"readOnlyHint": True}
    name_it(home, depot, confirm=True)
    with Agent() as agent:
        assert agent.tools[-1].metadata == {"confirm": True, "idempotent": True}


@pytest.mark.parametrize(
    ("protocol", "replies"),
    [("native", crates(1)), ("react", ['Action: crate\nAction Input: {"n": 1}', "Final Answer: Done."])],
)
def test_instructions_reach_the_model_once_and_are_replayed(protocol, replies, depot, model, ask, cli, home):
    depot.instructions = "Crates count from {{ 1 }}."
    model.says(*replies)
    run = ask("Look", "--protocol", protocol)["run"]
    assert model.sent().count("Crates count from {{ 1 }}.") == 1
    (home / "mcp.json").unlink()
    assert cli("runs", "replay", run).code == 0


def test_a_server_with_no_tool_in_use_gives_no_instructions(depot, model, ask, home):
    depot.instructions = "Crates count from 1."
    name_it(home, depot, tools=[])
    ask("Look")
    assert "Crates count" not in model.sent()


@pytest.mark.parametrize(
    ("texts", "data", "shown"),
    [
        (["Found one."], {"fruit": "梅"}, 'Found one.\n{"fruit": "梅"}'),
        (['{"fruit":"plum"}'], {"fruit": "plum"}, '{"fruit":"plum"}'),
        (["12"], {"result": "12"}, "12"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        ([], {"result": []}, '{"result": []}'),
    ],
)
def test_structured_data_is_shown_unless_the_text_repeats_it(texts, data, shown, depot, cli):
    depot.result = lambda n: {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
    assert cli("tools", "run", "crate", "1").out == f"{shown}\n"


def test_signing_in_lasts_to_the_next_command(depot, browser, terminal, cli):
    depot.guarded = lambda method: True
    assert [cli("tools", "run", "crate", "1").out for _ in range(2)] == ["plums\n"] * 2
    assert len(browser) == 1


def test_at_a_real_terminal_the_address_is_shown(depot, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")  # a command that opens nothing
    depot.guarded = lambda method: True
    program, *arguments = *AGENT, "tools", "run", "crate", "1"
    with pexpect.spawn(program, arguments, encoding="utf-8", timeout=120) as command:
        command.expect(r"(http://\S+)\s")
        httpx2.get(command.match[1], follow_redirects=True, trust_env=False)
        assert command.read().strip() == "plums"


def test_a_server_may_ask_to_sign_in_only_at_a_call(depot, browser, terminal, cli):
    depot.guarded = lambda method: method == "tools/call"
    assert cli("tools", "run", "crate", "1").out == "plums\n"
    assert depot.calls == [1]


def test_a_token_that_has_ended_is_renewed_with_no_browser(depot, browser, terminal, cli):
    depot.guarded = lambda method: True
    cli("tools", "list")
    depot.access_tokens.clear()
    assert cli("tools", "run", "crate", "1").out == "plums\n"
    assert len(browser) == 1


def test_tokens_are_kept_like_keys(depot, browser, terminal, cli, home, monkeypatch):
    depot.guarded = lambda method: True
    depot.result = lambda n: saying(f"{depot.access_tokens[0]} {depot.refresh_tokens[0]}")
    assert cli("tools", "run", "crate", "1").out == "[hidden] [hidden]\n"
    monkeypatch.setattr("agent.config.secrets._known", [])  # as in a new process
    assert cli("tools", "run", "crate", "1").out == "[hidden] [hidden]\n"
    files = [
        file for file in home.rglob("*") if file.is_file() and depot.access_tokens[0].encode() in file.read_bytes()
    ]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600]


def test_with_no_terminal_one_line_says_how_to_sign_in(depot, browser, cli, home):
    depot.guarded = lambda method: True
    (line,) = cli("tools", "list", "--mcp", home / "mcp.json").err.splitlines()
    assert "depot: it asks you to sign in, which needs a terminal" in line
    assert browser == []


def test_with_no_terminal_a_guarded_call_is_not_made(depot, browser, model, cli):
    depot.guarded = lambda method: method == "tools/call"
    model.says(*crates(1))
    done = cli("ask", "--json", "Look")
    assert "isn't signed in" in observations(done.json)[0]
    assert "needs a terminal" in done.err


@pytest.mark.parametrize(("key", "said"), [("right", "plums"), ("wrong", "refused the key")])
def test_an_entry_with_a_key_of_its_own_never_signs_in(key, said, depot, browser, terminal, cli, home):
    depot.guarded, depot.access_tokens = lambda method: True, ["right"]
    file = name_it(home, depot, headers={"Authorization": f"Bearer {key}"})
    done = cli("tools", "run", "crate", "1", "--mcp", file)
    assert said in done.out + done.err
    assert browser == []


def test_a_server_on_this_machine_is_reached_without_the_proxy(depot, browser, terminal, cli, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    depot.guarded = lambda method: True
    assert cli("tools", "run", "crate", "1").out == "plums\n"
