import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from langchain_core.messages import HumanMessage, messages_from_dict

from agent.core.errors import AgentError
from agent.store import Store
from agent.store.schema import VERSION
from tests.support import ROOT, as_saved_on_windows, call, tool_module, write

FIXTURES = ROOT / "tests" / "store" / "fixtures"
WRITER = """
import sys
from langchain_core.messages import AIMessage, HumanMessage
from agent.config.paths import default_home
from agent.store import Store
sys.stdin.read()
store = Store(default_home())
for n in range(20):
    store.sessions.add("shared", [HumanMessage(f"{sys.argv[1]} {n}"), AIMessage(f"{sys.argv[1]} {n}")])
"""


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_store_of_each_format_opens_whole(version, home, cli):
    home.mkdir()
    shutil.copy(FIXTURES / f"format-{version}.db", home / "agent.db")
    said = [message["data"]["content"] for message in json.loads(cli("sessions", "export", "旅行").out)]
    assert said == ["東京の天気は？", "晴れです。", "What is 6 times 7?", "", "6*7 = 42", "42"]
    assert cli("runs", "search", "天気", "--json").json["answer"] == "晴れです。"
    assert cli("runs", "show", "--json").json["usage"]["model_calls"] == 2
    assert cli("runs", "replay").out == "42\n"
    assert "user: What is 6 times 7?" in cli("runs", "show", "--full").out
    assert cli("memory", "add", "Likes tea.").code == 0
    assert len(cli("memory", "list").out.splitlines()) == min(version, 2)


def test_many_processes_write_to_one_session_from_its_creation_on(home):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], stdin=subprocess.PIPE) for n in range(4)]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 4
    with closing(Store(home)) as store:
        said = [message.text for message in store.sessions.messages("shared")]
    assert said[::2] == said[1::2]
    assert len(set(said)) == 80
    assert (home / "agent.db").stat().st_mode & 0o077 == home.stat().st_mode & 0o077 == 0


def test_a_newer_or_corrupt_store_is_left_as_it_is(home, cli):
    file = write(home / "agent.db", b"")
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(f"PRAGMA user_version = {VERSION + 1}")
    for content, cause in ((file.read_bytes(), "Upgrade"), (b"junk" * 2000, "corrupt")):
        file.write_bytes(content)
        done = cli("sessions", "list")
        assert done.code == 1
        assert cause in done.err
        assert file.read_bytes() == content


def test_a_full_disk_changes_nothing(home):
    with closing(Store(home)) as store:
        store.sessions.add("a", [HumanMessage("kept")])
        store.database.rows("PRAGMA max_page_count = 1")
        with pytest.raises(AgentError, match="disk is full"):
            store.sessions.add("a", [HumanMessage("small"), HumanMessage("large " * 99_999)])
        assert [message.text for message in store.sessions.messages("a")] == ["kept"]


def test_sessions_never_mix_and_continue_with_their_tools(model, cli):
    file = tool_module('@tool\ndef mine():\n    "Mine."')
    cli("ask", "I am Andrew", "-s", "a")
    cli("ask", "I am Beth", "-s", "b", "-t", file)
    cli("ask", "Who am I?", "-c")
    assert "Beth" in model.sent()
    assert "Andrew" not in model.sent()
    assert [tool["function"]["name"] for tool in model.requests[-1]["tools"]] == ["mine"]


def test_export_reads_back_and_rm_leaves_no_trace(model, cli, home):
    model.says(call("calculator", expression="1+1"), "zanzibar 東京")
    cli("ask", "Sum", "-s", "a")
    exported = cli("sessions", "export", "a").out
    assert "東京" in exported
    assert [message.type for message in messages_from_dict(json.loads(exported))] == ["human", "ai", "tool", "ai"]
    cli("sessions", "import", write("copy.json", as_saved_on_windows(exported)))
    assert cli("sessions", "export", "copy").out == exported
    cli("memory", "show", "a", "--memory", "summary")
    cli("sessions", "rm", "a", "copy")
    assert all(b"zanzibar" not in file.read_bytes() for file in home.glob("agent.db*"))


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"type": t, "data": {"content": c, "additional_kwargs": {}, "example": False}}
            for t, c in [("human", "a"), ("ai", "b")]
        ],
        [
            {"role": role, "content": [{"type": kind, "text": text}]}
            for role, kind, text in [("user", "input_text", "a"), ("assistant", "output_text", "b")]
        ],
        {"messages": [{"Role": "User", "Content": "a"}, {"role": "assistant", "content": "b"}]},
    ],
)
def test_imports_other_formats(cli, messages):
    cli("sessions", "import", write("old.json", json.dumps(messages)))
    assert cli("sessions", "show", "old").out == "user: a\nassistant: b\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[", "valid JSON"), ("[]", "no messages"), ('[{"role": "user", "content": "a"}, {}]', "message 2")],
)
def test_a_bad_file_imports_nothing(cli, text, cause):
    assert cause in cli("sessions", "import", write("bad.json", text)).err
    assert cli("sessions", "list", "--json").out == ""
