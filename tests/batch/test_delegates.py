import json
import sys

import pytest

from tests.support import write

TOOL = 'from agent import tool\nimport _helper\n@tool\ndef mine():\n    "Mine."\n'
SKILL = "---\nname: plums\ndescription: Plums.\n---\nCount them.\n"
SERVER = """from mcp.server.mcpserver import MCPServer
server = MCPServer("depot")
server.tool(name="crate", description="A crate.")(lambda: "plums")
server.run()
"""


@pytest.fixture
def folder(home):
    folder = home / "assistants"
    write(folder / "near.toml", 'tool = ["assistant:far"]')
    return folder


def reused(batch):
    return batch("a", "-t", "assistant:near", "--json").json["reused"]


@pytest.mark.parametrize(
    "changed",
    [
        "far.toml",
        "mine.py",
        "_helper.py",
        "p/system.txt",
        "t.csv",
        "notes/a.md",
        "s/plums/SKILL.md",
        "../skills/x/more.md",
    ],
)
def test_a_change_to_a_delegates_delegate_asks_again(model, batch, folder, changed):
    files = {
        "far.toml": 'tool = ["mine.py"]\nprompts = "p"\ndata = "t.csv"\ndocs = "notes"\nskills = "s"\n',
        "mine.py": TOOL,
        "_helper.py": "V = 1\n",
        "p/system.txt": "Help.\n",
        "t.csv": "fruit\nplum\n",
        "notes/a.md": "Plums.\n",
        "s/plums/SKILL.md": SKILL,
        "../skills/x/more.md": "More.\n",
    }
    for name, text in files.items():
        write(folder / name, text)
    assert [reused(batch), reused(batch)] == [0, 1]
    write(folder / changed, f"{files[changed]}# more\n")
    assert reused(batch) == 0


def test_a_change_to_a_delegates_mcp_server_asks_again(model, batch, folder):
    def write_entry(shelf):
        entry = {"command": sys.executable, "args": ["depot.py"], "env": {"SHELF": shelf}}
        write(folder / "servers.json", json.dumps({"mcpServers": {"depot": entry}}))

    write(folder / "far.toml", 'mcp = "servers.json"')
    write(folder / "depot.py", SERVER)
    write_entry("1")
    assert [reused(batch), reused(batch)] == [0, 1]
    write_entry("2")
    assert reused(batch) == 0
    write(folder / "depot.py", SERVER.replace("plums", "pears"))
    assert reused(batch) == 0
