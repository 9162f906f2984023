import json
import os
import subprocess
import sys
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
    assert (shop, failed["error"], last["observation"]) == ("Kyoto", True, f"b Kyoto {process}")
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


def test_an_http_server(cli):
    port = free_port()
    with subprocess.Popen([sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port))
            file = servers("mcp.json", shop={"url": f"http://127.0.0.1:{port}/mcp"})
            assert cli("tools", "run", "identify", "hi", "--mcp", file).out == f"hi None {process.pid}\n"
        finally:
            process.kill()


def test_a_server_that_dies_is_skipped_unless_it_is_named(model, cli, home):
    file = servers(home / "mcp.json", bad={"command": sys.executable, "args": ["-c", "exit('no licence')"]})
    unnamed, named = cli("ask", "Hi"), cli("ask", "Hi", "--mcp", file)
    assert (unnamed.code, named.code) == (0, 1) and "no licence" in unnamed.err and "no licence" in named.err
