import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.processes import free_port
from tests.support import call, is_listening, wait_until, write

SERVER = str(Path(__file__).with_name("mcp_server.py"))


def servers(file, **entries):
    return write(file, json.dumps({"mcpServers": entries}))


def test_a_stdio_server_is_started_once_and_stopped_on_exit(model, ask, home, monkeypatch):
    monkeypatch.setenv("MY_SHOP", "Kyoto")
    servers(home / "mcp.json", shop={"command": sys.executable, "args": [SERVER], "env": {"SHOP_NAME": "${MY_SHOP}"}})
    model.says(call("identify", config="a"), call("fail"), call("identify", config="b"), "Done.")
    first, failed, last = ask("Go")["steps"]
    _, shop, process = first["observation"].split()
    assert shop == "Kyoto"
    assert failed["error"] is True
    assert last["observation"] == f"b Kyoto {process}"
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
def test_an_http_server(transport, path, cli):
    port = free_port()
    with subprocess.Popen([sys.executable, SERVER, transport, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port))
            file = servers("mcp.json", shop={"url": f"http://127.0.0.1:{port}/{path}"})
            assert cli("tools", "run", "identify", "hi", "--mcp", file).out == f"hi None {process.pid}\n"
        finally:
            process.kill()


def test_a_server_that_dies_is_skipped_unless_it_is_named(model, cli, home):
    file = servers(home / "mcp.json", bad={"command": sys.executable, "args": ["-c", "exit('no licence')"]})
    unnamed, named = cli("ask", "Hi"), cli("ask", "Hi", "--mcp", file)
    assert unnamed.code == 0
    assert named.code == 1
    assert "no licence" in unnamed.err
    assert "no licence" in named.err


def test_a_dead_server_is_started_again_once(model, cli, home):
    def kill(request):
        os.kill(int(request["messages"][-1]["content"].split()[-1]), signal.SIGKILL)
        time.sleep(1)
        return call("identify", config="b")

    servers(home / "mcp.json", shop={"command": sys.executable, "args": [SERVER]})
    model.says(call("identify", config="a"), kill, call("crash"), call("crash"), call("identify", config="c"), "Done.")
    done = cli("ask", "--json", "Go")
    first, second, died, _, gone = (step["observation"] for step in done.json["steps"])
    assert second.startswith("b ")
    assert first.split()[-1] != second.split()[-1]
    assert "started again" in done.err
    assert "during the call" in died
    assert "keeps dying" in gone


def test_a_japanese_name_structured_data_audio_and_a_token(model, cli, home, monkeypatch):
    def by_description(request):
        (name,) = (t["function"]["name"] for t in request["tools"] if "在庫" in t["function"]["description"])
        assert name.isascii()
        return call(name)

    monkeypatch.setenv("SHOP_PAT", token := 'shop-"0123456789')
    entry = {"command": sys.executable, "args": [SERVER], "env": {"SHOP_NAME": "${SHOP_PAT}"}}
    servers(home / "mcp.json", shop=entry)
    model.says(by_description, call("identify", config="a"), "Done.")
    done = cli("ask", "--json", f"Is {token} right?")
    stock, identified = (step["observation"] for step in done.json["steps"])
    assert '{"fruit": "梅"}' in stock
    assert "audio/wav" in stock
    assert "UklGRg" not in stock
    assert "[hidden]" in identified
    stored = b"".join(file.read_bytes() for file in home.glob("agent.db*")).decode(errors="ignore")
    assert "0123456789" not in done.out + done.err + model.sent() + stored


def test_a_short_bearer_token_is_hidden(model, ask, home, monkeypatch):
    monkeypatch.setenv("SHOP", "plum-1234567")
    entry = {"command": sys.executable, "args": [SERVER], "env": {"SHOP_NAME": "Bearer ${SHOP}"}}
    servers(home / "mcp.json", shop=entry)
    model.says(call("identify", config="a"), "Done.")
    assert "Bearer [hidden]" in ask("Go")["steps"][0]["observation"]


def test_an_entry_chooses_its_tools_and_which_ask_first(model, ask, cli):
    shop = {"command": sys.executable, "args": [SERVER], "tools": ["wipe", "identify"], "confirm": ["identify"]}
    model.says(call("wipe"), call("identify", config="a"), "Done.")
    steps = ask("--mcp", servers("mcp.json", shop=shop), "Go")["steps"]
    assert ["didn't approve" in step["observation"] for step in steps] == [True, True]
    assert {tool["function"]["name"] for tool in model.requests[0]["tools"]} == {"calculator", "wipe", "identify"}
    assert "names wip," in cli("ask", "--mcp", servers("mcp.json", shop=shop | {"confirm": ["wip"]}), "Go").err


def test_the_file_may_have_comments_and_trailing_commas(cli):
    entry = json.dumps({"command": sys.executable, "args": [SERVER], "env": {"SHOP_NAME": "a//b/*c*/,}"}})
    file = write("mcp.json", f'// ours\n{{"servers": {{ /* the "shop" */\n"shop": {entry}, // 店\n}},\n}}')
    assert cli("tools", "run", "identify", "hi", "--mcp", file).out.split()[1] == "a//b/*c*/,}"


def test_a_lone_backslash_in_the_file_is_still_a_mistake(cli):
    file = write("mcp.json", '{"servers":\n{"shop": {"command": "C:\\Shop"}}}')
    assert "line 2, column 25. Write each backslash twice" in cli("tools", "list", "--mcp", file).err


def test_a_variable_may_have_a_default(cli, monkeypatch):
    monkeypatch.setenv("TOWN", "Nara")
    monkeypatch.setenv("EMPTY", "")
    name = "${TOWN:-a},${EMPTY:-b},${UNSET:-http://c:1},${UNSET:-},${UNSET:-${TOWN}}"
    file = servers("mcp.json", shop={"command": sys.executable, "args": [SERVER], "env": {"SHOP_NAME": name}})
    assert cli("tools", "run", "identify", "hi", "--mcp", file).out.split()[1] == "Nara,b,http://c:1,,Nara"


@pytest.mark.parametrize("entry", [{"enabled": False, "command": "nowhere"}, {"enabled": False}, {"disabled": True}])
def test_a_server_that_is_switched_off_is_not_started(entry, cli):
    assert cli("tools", "list", "--mcp", servers("mcp.json", shop=entry)).code == 0


def test_a_program_gives_its_instructions(model, ask):
    ask("--mcp", servers("mcp.json", shop={"command": sys.executable, "args": [SERVER]}), "Go")
    assert model.sent().count("Prices are in yen.") == 1
