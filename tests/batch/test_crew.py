import os
import signal
import threading
import time
from pathlib import Path

import pytest

from agent.batch.crew import processes_for
from agent.loop.runner import Runner
from agent.settings import load_settings
from tests.support import call, failure, finish, rows_of, start, tool_module, wait_until, write

QUESTIONS = [f"q{n}" for n in range(80)]
WHERE = '''print("imported")
@tool
def where() -> str:
    "Say which process this is."
    print("called", sys.stdin.read() if "batch-helper" in sys.argv else "")
    return f"{'helper' if 'batch-helper' in sys.argv else 'first'} {os.getpid()}"'''


class Watcher:
    """A model that dawdles until a helper has joined, and then answers as `then` does."""

    def __init__(self, then=lambda question, place: f"{question} {place}"):
        self.then, self.helper, self.now, self.most, self.lock = then, None, 0, 0, threading.Lock()

    def __call__(self, request):
        last = request["messages"][-1]
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.02 if self.helper else 1)
        with self.lock:
            self.now -= 1
        if last["role"] != "tool":
            return call("where")
        place, pid = last["content"].split()
        self.helper = int(pid) if place == "helper" else self.helper
        return self.then(request["messages"][1]["content"], place)


@pytest.fixture
def command():
    questions = write("q.txt", "\n".join(QUESTIONS))
    return ["batch", questions, "-o", "out.csv", "-j", "4", "-t", tool_module(WHERE), "--processes", "2", "--json"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        os.kill(pid, 0)
        return not (stat.exists() and ") Z " in stat.read_text())
    except (ProcessLookupError, FileNotFoundError):
        return False


def test_two_processes_share_the_jobs_and_the_kept_answers(model, cli, command):
    for module in ("agent", "json", "click"):
        write(f"{module}.py", "open('ran', 'w')")
    model.says(watcher := Watcher())
    assert cli(*command).code == 0
    questions, places = zip(*(row["answer"].split() for row in rows_of("out.csv")), strict=True)
    assert list(questions) == QUESTIONS and set(places) == {"first", "helper"}
    assert watcher.most == 4 and not is_running(watcher.helper) and not Path("ran").exists()
    assert cli(*command).out.count('"reused": 80') == 1 and len(model.requests) == 160


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_helper_ends_with_its_batch_which_pays_only_for_the_rows_in_flight(how, model, cli, command):
    release, held = threading.Event(), []
    model.says(watcher := Watcher(lambda *said: (watcher.helper and (held.append(said), release.wait(120)), "Ok")[1]))
    process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: len(held) == 4)
    assert os.getpgid(watcher.helper) != os.getpgid(process.pid)  # a terminal's Ctrl-C goes to the whole group
    process.send_signal(how)
    done = finish(process)
    assert done.code == (130 if how == signal.SIGINT else -how) and "Traceback" not in done.err
    wait_until(lambda: not is_running(watcher.helper))
    release.set()
    assert cli(*command).code == 0 and len(model.requests) == 2 * (80 + 4)


def test_when_a_helper_dies_only_its_rows_fail(model, cli, command):
    def kill_helper(question, place):
        if place == "helper" and is_running(watcher.helper):
            os.kill(watcher.helper, signal.SIGKILL)
        return "Ok"

    model.says(watcher := Watcher(kill_helper))
    done = cli(*command)
    failed = [row for row in rows_of("out.csv") if row["status"] != "answered"]
    assert done.code == 1 and 1 <= len(failed) <= 3 and "died" in failed[0]["error"] and "helper" in done.err
    model.says("Again.")
    assert cli(*command).code == 0 and len(model.requests) == len(failed)


def test_a_bad_key_in_a_helper_stops_the_batch(model, cli, command):
    model.says(Watcher(lambda question, place: failure(401, "Bad key") if place == "helper" else "Ok"))
    done = cli(*command)
    assert done.code == 1 and "OPENAI_API_KEY" in done.err and not Path("out.csv").exists()


def test_a_helper_that_cannot_start_costs_no_row(model, cli, command, monkeypatch):
    monkeypatch.setattr("agent.batch.crew.HELPER_COMMAND", ["/no/such/python"])
    assert cli(*command).code == 0 and len(model.requests) == 80


@pytest.mark.parametrize(
    ("options", "jobs", "rows", "processes"),
    [
        ({}, 16, 1000, 2),
        ({}, 15, 1000, 1),
        ({}, 16, 199, 1),
        ({}, 256, 1000, 3),
        ({"add_tool": "mine.py"}, 16, 1000, 1),
        ({"model": "hf:any"}, 16, 1000, 1),
    ],
)
def test_by_default_only_a_large_batch_with_bundled_tools_is_spread(options, jobs, rows, processes, model, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1, 2}, raising=False)
    tool_module(WHERE)
    with Runner(load_settings(options)) as runner:
        assert processes_for(runner, jobs, rows, None) == processes


@pytest.mark.parametrize("flags", [["-m", "hf:any"], ["--queue", "postgresql://unused"]])
def test_processes_are_refused_where_they_cannot_help(flags, model, cli, command):
    done = cli(*command, *flags)
    assert done.code == 2 and "--processes" in done.err
