"""A tool shares the command's process, and must not spoil it."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import call, echo, failure, finish, start, tool_module, write


def acting(body):
    imports = "import contextlib, io, re, subprocess, threading"
    return tool_module(f'{imports}\n@tool\ndef act():\n    "Act."\n    {body}')


@pytest.mark.parametrize(
    "body",
    [
        "with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()): time.sleep(300)",
        "sys.stdout.close(); os.close(1); os.close(2)",
        "threading.Thread(target=time.sleep, args=[300], daemon=False).start()",
    ],
)
def test_the_answer_and_the_exit_survive(body, model):
    model.says(call("act"), "Fine.")
    done = finish(start("ask", "-t", acting(body), "--tool-timeout", "1", "Go"))
    assert done.code == 0
    assert done.out == "Fine.\n"
    assert done.err.count("\n") >= 2


def test_what_it_prints_is_plain_and_holds_no_key(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    model.says(call("act"), "Fine.")
    child = "subprocess.run(['sh', '-c', r'printf \"\\033]0;x\\007三 $OPENAI_API_KEY\"'])"
    done = finish(
        start("ask", "-t", acting(f"print('\\x1b[2J一'); os.write(2, '\\x1b[31m二'.encode()); {child}"), "Go")
    )
    lines, ours = done.err.splitlines(), ["→ act {}", "← null", "From the tools' results or the attachments."]
    assert done.out == "Fine.\n"
    assert [line for line in lines if line in ours] == ours
    # The tool doesn't wait for the display, so its output may lie on both sides of our first line.
    assert "".join(line for line in lines if line not in ours) == "一二三 [hidden]"


@pytest.mark.parametrize(
    "body",
    [
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8'); print('all whole', flush=True)",
        "sys.stdout.close(); print('all whole')",
        "print('one'); subprocess.run('echo all whole > /dev/stderr', shell=True)",
        "[sys.stdout.write(letter) for letter in 'all \\x1b[31mwhole\\n']",
    ],
)
def test_its_output_arrives_whole(body, model):
    model.says(call("act"), "Fine.")
    done = finish(start("ask", "-q", "-t", acting(body), "Go"))
    assert "all whole" in done.err.splitlines()


def test_its_child_gets_none_of_a_piped_chat(model):
    model.says(call("act"), "Fine.")
    file = acting("return subprocess.run(['cat'], capture_output=True).stdout.decode() + sys.stdin.read()")
    process = start("chat", "-t", file, "--memory", "none", stdin=subprocess.PIPE)
    assert process.communicate(f"{'x' * 1000}\n" * 20, timeout=180)[0] == "Fine.\n" * 20


def test_the_timeout_holds_against_the_gil_and_the_run_can_be_resumed(model, cli):
    model.says(call("act"), "Fine.")
    file = acting("os.path.exists('tried') or (open('tried', 'w'), re.match('(a+)+$', 'a' * 60 + 'b'))")
    done = finish(start("ask", "--json", "-t", file, "--timeout", "8", "Go"))
    assert done.code == 3
    assert done.json["status"] == "limit"
    assert "--timeout" in done.err
    assert cli("resume", "--timeout", "100").out == "Fine.\n"


def test_a_run_that_timed_out_goes_on_without_its_best_effort(model, cli):
    model.says(call("act"), "Fine.")
    file = acting("os.path.exists('tried') or (open('tried', 'w'), time.sleep(20))")
    assert cli("ask", "-t", file, "--timeout", "4", "-s", "s", "Go").code == 3
    assert cli("resume", "--timeout", "100").out == "Fine.\n"
    assert "had to stop" not in model.sent()
    assert [m["type"] for m in json.loads(cli("sessions", "export", "s").out)] == ["human", "ai", "tool", "ai"]
    assert cli("resume").code == 2


@pytest.mark.parametrize("command", [["batch", "-o", "out.csv"], ["eval", "--report", "out.html"]])
def test_output_stays_put_when_it_changes_folder(command, model, cli):
    folder = write("q.csv", "question,expected\nGo,Fine").parent
    model.says(call("act"), "Fine.")
    assert cli(command[0], "q.csv", *command[1:], "-t", acting("os.mkdir('sub'); os.chdir('sub')")).code == 0
    assert (folder / command[-1]).exists()
    assert not list(Path().iterdir())


@pytest.mark.parametrize("line", ["bad", "/tols", "/set x 1", "／メモリ", "/model:x"])
def test_a_piped_chat_reports_a_failed_turn_or_an_unknown_command(line, model, cli):
    model.says(lambda request: failure(400, "No.") if echo(request) == "Re: bad" else echo(request))
    done = cli("chat", "--memory", "none", stdin=f"{line}\n/etc/hosts is what?\n")
    assert done.code == 1
    assert done.out == "Re: /etc/hosts is what?\n"
    assert len(model.requests) == 1 + (line == "bad")


def test_the_timeout_holds_against_a_thread_that_it_left(model):
    model.says(call("act"), lambda request: time.sleep(3) or "Late.")
    file = acting("threading.Timer(0.5, re.match, ['(a+)+$', 'a' * 60 + 'b']).start()")
    assert finish(start("ask", "-t", file, "--timeout", "8", "Go")).code == 3


def test_its_last_words_are_shown_and_a_key_in_pieces_is_not(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    model.says(call("act"))
    file = acting("[print(letter, end='') for letter in os.environ['OPENAI_API_KEY'] + ' is bad.']; os._exit(7)")
    done = finish(start("ask", "-t", file, "Go"))
    assert done.code == 7
    assert done.err.endswith("[hidden] is bad.")


def test_no_way_in_stores_a_key(model, cli, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-imported9876543210")
    assert cli("sessions", "import", write("h.json", json.dumps([{"role": "user", "content": key}]))).code == 0
    assert cli("batch", write("q.txt", key), "-o", "out.csv", "--system", key).code == 0
    assert not [file for file in home.rglob("*") if file.is_file() and b"9876543210" in file.read_bytes()]
