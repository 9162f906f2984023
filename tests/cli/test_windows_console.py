"""The streams as they are set up for a Windows console. A POSIX terminal stands in for one.

There, prompt_toolkit fails unless descriptor 1 is on the console. rich asks descriptors 1 and 2 for the width, and
draws on an older console only through those two.
"""

import shlex
import sys
from pathlib import Path

import pexpect
import pytest

from tests.support import call, tool_module

AS_ON_WINDOWS = """from agent.cli.display import streams
from agent.cli.main import main
streams._ON_WINDOWS = True
main()"""
LOOK = """from agent.cli.display import streams

@tool
def look():
    "Look."
    print("\\x1b]0;title\\x07printed", os.environ["OPENAI_API_KEY"])
    ours = [stream.fileno() for stream in (streams.stdout(), streams.stderr()) if stream.isatty()]
    return f"console on 1: {os.isatty(1)}, drawn through {ours}"
"""


@pytest.fixture
def ask_on_windows(model, in_a_terminal, monkeypatch):
    def shown(rest=""):
        monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
        model.says(call("look"), "Fine.")
        command = shlex.join([sys.executable, "-c", AS_ON_WINDOWS, "ask", "-q", "-t", str(tool_module(LOOK)), "Go"])
        terminal = in_a_terminal("sh", "-c", f"{command} {rest}")
        terminal.expect(pexpect.EOF)
        return terminal.before

    return shown


@pytest.mark.parametrize(("rest", "ours"), [("", [1, 2]), ("> out.txt", [2]), ("--debug 2> err.txt", [1])])
def test_the_console_stays_where_the_libraries_look_for_it(rest, ours, ask_on_windows, model):
    ask_on_windows(rest)
    assert model.requests[-1]["messages"][-1]["content"] == f"console on 1: True, drawn through {ours}"


def test_what_a_tool_prints_is_plain_and_stays_out_of_the_answer(ask_on_windows):
    assert "printed [hidden]" in ask_on_windows("> out.txt").splitlines()
    assert Path("out.txt").read_text(encoding="utf-8") == "Fine.\n"
