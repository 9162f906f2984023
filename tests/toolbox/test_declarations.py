"""What a tool says that it is, and that it needs."""

import json
import subprocess
import sys

import pytest

from agent import Agent, AgentError, context, tool
from tests.support import call, tool_module, write

SERVER = """from mcp.server.mcpserver import MCPServer
server = MCPServer("shop")
server.tool(name=NAME, description="Theirs.")(lambda: "theirs")
server.run()"""


def own(name, options):
    return f'@tool({options})\ndef {name}(what: str) -> str:\n    "Do it."\n    return "42"'


@pytest.fixture
def offered(model, cli):
    def names(*options):
        assert cli("ask", *options, "Hi").code == 0
        return [each["function"]["name"] for each in model.requests[-1].get("tools", [])]

    return names


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"kind": "serch"}, "Give one of: search, docs"),
        ({"extra": "wbe"}, "can't have extra 'wbe'"),
        ({"comes_with": ["tables"]}, "Give one of: docs, data"),
        ({"comes_with": "data"}, "are lists"),
        ({"brings": "fetch"}, "are lists"),
        ({"kind": "search"}, "called with one text"),
        ({"kind": "fetch", "find_argument": "about"}, "must name an argument"),
        ({"find_argument": "b"}, 'goes with kind="fetch"'),
    ],
)
def test_a_wrong_declaration_is_explained(options, said):
    def pair(a: str, b: str) -> str:
        """Join."""

    with pytest.raises(AgentError, match=said):
        tool(**options)(pair)


def test_other_metadata_stays_the_tools_own(offered):
    module = tool_module(own("mine", 'metadata={"kind": "billing", "extra": "x", "brings": 3}'))
    assert offered("--add-tool", module) == ["calculator", "mine"]


def test_a_tool_can_ask_what_another_is(model):
    @tool
    def ask_kind() -> str:
        """Tell."""
        return context().kind_of("calculator")

    model.says(call("ask_kind"), "Done.")
    assert Agent(tools=["calculator", ask_kind]).ask("Go").steps[0].observation == "calculator"


def test_a_tool_is_off_without_its_extra(cli, model, monkeypatch):
    monkeypatch.setattr("agent.toolbox.catalog.has_extra", lambda extra: False)
    assert "[data]" in cli("ask", "-t", tool_module(own("mine", 'extra="data"')), "Hi").err


def test_a_tool_comes_with_its_setting(offered, home):
    tool_module(own("pivot", 'comes_with=["data"]'), home / "tools/pivot.py")
    assert offered() == ["calculator"]
    assert offered("--data", write("t.csv", "a\n1\n")) == ["calculator", "pivot", "sql", "chart"]
    assert offered("-t", "pivot") == ["pivot"]


def test_a_tool_comes_with_a_long_attachment(offered, home):
    tool_module(own("viewer", 'comes_with=["attachments"]'), home / "tools/viewer.py")
    assert offered("-a", write("short.txt", "Hello.")) == ["calculator"]
    long = write("long.txt", "A line of words.\n" * 9000)
    assert offered("--context-window", 8000, "-a", long) == ["docs", "list_files", "read_file", "viewer", "calculator"]


def test_a_tool_brings_another_into_the_default_set_only(offered, home):
    tool_module(own("diary", 'brings=["clock"]'), home / "tools/diary.py")
    assert offered() == ["calculator", "diary", "clock"]
    assert offered("-t", "diary") == ["diary"]


@pytest.mark.parametrize(("data", "loaded"), [([], "calculator search"), (["t.csv"], "calculator chart search sql")])
def test_only_the_tools_in_use_are_imported(data, loaded, model):
    write("t.csv", "a\n1\n")
    program = f"""import sys, agent
agent.Agent(data={data})
print(*sorted({{name.split(".")[1] for name in sys.modules if name.startswith("_agent_tools_") and "." in name}}))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == loaded


def test_a_servers_tool_does_not_push_out_a_bundled_one(offered):
    server = {"command": sys.executable, "args": ["-c", SERVER.replace("NAME", "'remember'")]}
    file = write("mcp.json", json.dumps({"mcpServers": {"shop": server}}))
    assert offered("-t", "remember", "--mcp", file) == ["remember", "shop_remember"]


@pytest.mark.parametrize("name", ["calculator", "read-file", "sql"])
def test_a_new_tool_is_not_given_a_bundled_ones_name(cli, name):
    assert "is taken" in cli("tools", "new", name).err
