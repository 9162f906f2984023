import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import call, failure, finish, rows_of, start, tool_module, wait_until, write

QUESTIONS = [f"q{n}" for n in range(80)]
WHERE = '''print("imported")
@tool
def where() -> str:
    "Say which process this is."
    print("called", sys.stdin.read() if "worker" in sys.argv else "")
    return f"{'worker' if 'worker' in sys.argv else 'batch'} {os.getpid()}"'''


class Watcher:
    """A model that dawdles until both workers have joined, and answers as `then` does."""

    def __init__(self, then=lambda question, place: f"{question} {place}"):
        self.then, self.workers, self.now, self.most, self.lock = then, [], 0, 0, threading.Lock()

    def __call__(self, request):
        last = request["messages"][-1]
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.05 if len(self.workers) >= 2 else 1)
        with self.lock:
            self.now -= 1
            if last["role"] != "tool":
                return call("where")
            place, pid = last["content"].split()
            if place == "worker" and int(pid) not in self.workers:
                self.workers.append(int(pid))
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


def test_two_workers_share_the_jobs_and_the_kept_answers(model, cli, command, monkeypatch):
    for module in ("agent", "json", "click"):
        write(f"{module}.py", "open('ran', 'w')")
    write(".env", f"OPENAI_API_KEY=sk-from-dotenv\nOPENAI_BASE_URL={model.url}")
    model.says(watcher := Watcher())
    assert cli(*command).code == 0
    assert [row["answer"] for row in rows_of("out.csv")] == [f"{question} worker" for question in QUESTIONS]
    assert watcher.most == 4
    assert len(watcher.workers) == 2
    assert not any(map(is_running, watcher.workers))
    assert not Path("ran").exists()
    assert {request["authorization"] for request in model.requests} == {"Bearer sk-from-dotenv"}
    assert cli(*command, "--processes", "1").out.count('"reused": 80') == 1
    assert len(model.requests) == 160


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_their_batch_which_pays_only_for_the_rows_in_flight(how, model, cli, command):
    release, held = threading.Event(), []

    def hold(question, place):
        if len(watcher.workers) == 2:
            held.append(question)
            release.wait(120)
        return "Ok"

    model.says(watcher := Watcher(hold))
    process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: len(held) == 4)
    assert os.getpgid(watcher.workers[0]) != os.getpgid(process.pid)  # a terminal's Ctrl-C goes to the whole group
    time.sleep(0.5)  # a job is free a moment before its last row is kept
    process.send_signal(how)
    done = finish(process)
    assert done.code == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in done.err
    wait_until(lambda: not any(map(is_running, watcher.workers)))
    release.set()
    assert cli(*command).code == 0
    assert len(model.requests) == 2 * 80 + 4  # a row in flight goes on after its tool call


def test_killed_workers_are_replaced_and_cost_only_the_rows_in_flight(model, cli, command):
    def kill_workers(question, place):
        for worker in watcher.workers if len(watcher.workers) == 2 else []:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        return question

    model.says(watcher := Watcher(kill_workers))
    done = cli(*command)
    assert done.code == 0
    assert "is gone" in done.err
    assert [row["answer"] for row in rows_of("out.csv")] == QUESTIONS
    assert len(watcher.workers) > 2
    assert len(model.requests) <= 2 * (80 + 6)


def test_a_row_that_kills_its_workers_fails_alone(model, cli):
    file = tool_module('@tool(idempotent=True)\ndef crash():\n    "Crash."\n    os._exit(9)')
    model.says(lambda request: call("crash") if request["messages"][-1]["content"] == "bad" else "Ok")
    done = cli("batch", write("q.txt", "a\nbad\nc"), "-o", "out.csv", "-t", file, "-j", "2", "--processes", "2")
    assert done.code == 1
    assert [row["status"] for row in rows_of("out.csv")] == ["answered", "failed", "answered"]
    assert "workers died" in done.err


def test_a_bad_key_stops_the_batch_and_is_reported_once(model, command):
    model.says(failure(401, "Bad key"))
    done = finish(start(*command))
    assert done.code == 1
    assert done.err.count("OPENAI_API_KEY") == 1
    assert not Path("out.csv").exists()
    assert len(model.requests) <= 8


def test_a_worker_that_cannot_start_costs_no_row(model, cli, command, monkeypatch):
    monkeypatch.setattr("agent.batch.processes.WORKER_COMMAND", ["/no/such/python"])
    assert cli(*command).code == 0
    assert len(model.requests) == 80


def test_the_cost_limit_holds_across_workers(model, cli, command):
    assert cli(*command, "--max-cost", "0.00004").code == 3
    assert len(model.requests) < 20
    assert len(rows_of("out.csv")) == 80


def test_processes_are_refused_for_a_local_model(model, cli, command):
    done = cli(*command, "-m", "hf:any")
    assert done.code == 2
    assert "--processes" in done.err
