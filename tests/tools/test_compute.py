"""`python`, `shell` and approval."""

import time
from pathlib import Path

import pytest

from agent import Agent
from agent.events import ApprovalRequested
from tests.support import call, write


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import math, re, json, datetime, collections, itertools\nprint(math.isqrt(49))\n'é' * 2", "7\n'éé'"),
        ("print(1)\n1 / 0", "ZeroDivisionError"),
        ("print(open('private.txt').read())", "Error"),
        ("import os\nprint(os.environ['HOME'])", "Error"),
        ("import socket", "ModuleNotFoundError"),
        ("x = 'a' * 10**10", "MemoryError"),
        ("while True: pass", "time"),
    ],
)
def test_python_runs_in_a_sandbox(cli, code, expected):
    write("private.txt", "swordfish")
    done = cli("tools", "run", "python", code, "--tool-timeout", 2)
    assert expected in done.out + done.err
    assert "swordfish" not in done.out + done.err


def test_shell_asks_first_and_an_approval_is_not_kept(model, ask):
    for options, is_made in ((["-t", "shell"], False), (["-c", "--allow", "shell"], True), (["-c"], False)):
        Path("made").unlink(missing_ok=True)
        model.says(call("shell", command="touch made; echo oops >&2; exit 3"), "Done.")
        observation = ask(*options, "Make it")["steps"][0]["observation"]
        assert Path("made").exists() == is_made
        assert (observation == "oops\n(exit code 3)") == is_made


def test_a_command_that_times_out_is_ended_with_its_children(cli):
    cli("tools", "run", "shell", "(sleep 1; touch late) & wait", "--yes", "--tool-timeout", 0.2)
    time.sleep(1.3)
    assert not Path("late").exists()


def test_a_reason_reaches_the_model_and_the_wait_is_off_the_clock(model):
    model.says(call("shell", command="true"), "Very well.")
    agent = Agent(tools=["shell"], timeout=2)
    for event in agent.stream("Go"):
        if isinstance(event, ApprovalRequested):
            time.sleep(2.2)
            event.refuse("Use the other folder.")
    assert event.result.answer == "Very well."
    assert "Use the other folder." in model.sent()
