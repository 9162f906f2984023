import re
from pathlib import Path

import pexpect
import pytest

from tests.support import AGENT, call, echo, failure, tool_module, wait_until, write

TOOLS = """@tool(confirm=True)
def wipe(folder: str):
    "Wipe."
    return "wiped"

@tool
def hang():
    "Hang."
    time.sleep(999)"""


def test_piped_lines_are_turns_and_a_failed_one_does_not_end_it(model, cli):
    model.says(echo, failure(400, "No."), echo)
    done = cli("chat", "-s", "my trip", stdin="一\n\ntwo\nthree\nQuit\nnever\n")
    assert done.out == "Re: 一\nRe: three\n"
    assert "agent chat -s 'my trip'" in done.err
    assert "一" in model.sent()


def test_slash_commands(model, cli):
    done = cli("chat", stdin="/help\n/tools\nI am Andrew\n/memory\n/model openai:other\nHi\n/new\nWho?\n")
    assert all(part in done.err for part in ("/exit", "calculator(expression: str)", "user: I am Andrew"))
    assert model.requests[1]["model"] == "other"
    assert "Andrew" in model.sent(1)
    assert "Andrew" not in model.sent(2)


@pytest.fixture
def terminal(model, in_a_terminal):
    return in_a_terminal(*AGENT, "chat", "-t", tool_module(TOOLS))


def test_a_conversation_in_a_terminal(terminal, model):
    def type_in(keys, expected):
        terminal.expect_exact("\x1b[?2004h")  # the prompt has taken the keyboard
        terminal.send(keys)
        terminal.expect_exact(expected)
        return terminal.before

    model.says("**晴れ**です")
    shown = type_in("東京の天気あ\x7f\r", "tokens in")
    assert model.requests[0]["messages"][-1]["content"] == "東京の天気"
    assert "\x1b[1m晴れ" in shown
    assert not re.search(r"\x1b\[(\d;)?3[1-7]m", shown)

    type_in("\x1b[200~one\ntwo\x1b[201~\r", "tokens in")
    assert model.requests[1]["messages"][-1]["content"] == "one\ntwo"

    model.says(call("wipe", folder="/old"), "Done.")
    assert '"/old"' in type_in("Wipe it\r", "any reason: ")
    terminal.sendline("no, only /new")
    terminal.expect("They said: only /new.*tokens in")
    model.says(call("wipe", folder="/new"), call("wipe", folder="/newer"), "Done.")
    type_in("Then wipe those\r", "any reason: ")
    terminal.sendline("a")
    terminal.expect("wiped.*wiped.*tokens in")

    write("minutes.txt", "Roof quotes.")
    type_in("Read @minu", "@minu")
    terminal.send("\t")
    terminal.expect_exact("tes.txt")
    terminal.send("\r")
    terminal.expect("tokens in")
    assert "Roof quotes." in model.sent()

    model.says(call("hang"))
    type_in("Hang\r", "Running hang")
    terminal.sendintr()
    terminal.expect_exact("Interrupted")

    type_in("\x04", "To continue")
    terminal.expect(pexpect.EOF)
    wait_until(lambda: not terminal.isalive())
    assert terminal.exitstatus == 0


def test_undo_retry_and_edit_change_memory_and_keep_the_transcript(model, cli):
    model.says(lambda request: f"Seen {sum(message['role'] == 'user' for message in request['messages'])}")
    lines = "One\nTwo\n/undo\nThree\n/retry\n/edit Four\n/save out.md\n/cost\n"
    done = cli("chat", "-s", "s", stdin=lines)
    assert done.code == 0
    assert done.out.split("\n")[:-1] == ["Seen 1", *["Seen 2"] * 4]
    assert "50 out" in done.err
    assert [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"] == ["One", "Four"]
    assert cli("sessions", "show", "s").out.count("user: ") == 5
    assert "Three" not in Path("out.md").read_text()
    assert "Going on with s, from turn 2:\n> One\nSeen 1\n> Four" in cli("chat", "-s", "s").err
    assert "no turn yet" in cli("chat", "-s", "s", stdin="/undo\n/undo\n/undo\nFive\n").err
    assert "One" not in model.sent()


def test_an_undone_turn_stays_undone_through_export_and_import(model, cli):
    model.says(lambda request: "Fine.")
    Path("s.json").write_text('[{"role": "system", "content": "Be brief.", "undone": false}]')
    cli("sessions", "import", "s.json")
    cli("chat", "-s", "s", stdin="Zero\n/undo\nOne\nTwo\n/undo\nThree\n")
    exported = cli("sessions", "export", "s").out
    Path("copy.json").write_text(exported)
    cli("sessions", "import", "copy.json")
    assert cli("sessions", "export", "copy").out == exported
    assert cli("sessions", "show", "copy").out.startswith("system: Be brief.\n(undone) user: Zero\n")
    cli("ask", "-s", "copy", "Four")
    assert [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"] == ["One", "Three", "Four"]


def test_changing_the_set_up_in_a_chat(model, cli):
    write("a.txt", "Roof quotes.")
    lines = "/system Be terse.\n/tools add clock\n/tools rm calculator\n/tools add nope\n"
    lines += "/attach a.txt\n/remember Likes tea.\nGo\n"
    assert "no tool 'nope'" in cli("chat", "-s", "s", stdin=lines).err
    assert all(text in model.sent() for text in ("Be terse.", "Roof quotes.", "Likes tea."))
    cli("chat", stdin="/sessions s\nAgain\n/system none\n/tools add calculator\nLast\n")
    tools = [
        {tool["function"]["name"] for tool in request["tools"]} & {"clock", "calculator"} for request in model.requests
    ]
    assert tools == [{"clock"}, {"clock"}, {"clock", "calculator"}]
    assert "Be terse." in model.sent(1)
    assert "Be terse." not in model.sent(2)
