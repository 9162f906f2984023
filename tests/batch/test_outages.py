import os
import signal
import threading
from collections import Counter
from contextlib import ExitStack, closing
from types import SimpleNamespace

import psycopg
import pytest

from agent.batch.postgres import Postgres
from agent.core.monitor import Monitor
from tests.support import echo, finish, rows_of, start, wait_until, write

QUESTIONS = [f"q{n}" for n in range(30)]


def asked(model):
    return Counter(request["messages"][-1]["content"] for request in model.requests)


def wait_for_line(process, words):
    assert any(words in line for line in process.stderr)


@pytest.fixture
def launch(postgres_server, tmp_path):
    def launched(name, *arguments, **options):
        own = os.environ | {"AGENT_HOME": str(tmp_path / name)}
        process = stack.enter_context(start(*arguments, "--queue", postgres_server.url, env=own, **options))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield launched


@pytest.mark.parametrize(("mode", "is_answered_meanwhile"), [("fast", False), ("immediate", True)])
def test_a_restart_ends_nothing_and_no_row_is_asked_twice(model, postgres_server, launch, mode, is_answered_meanwhile):
    release = threading.Event()
    model.says(lambda request: (len(model.requests) <= 10 or release.wait(120)) and echo(request))
    worker = launch("worker", "worker", "-j", "2")
    asker = launch("asker", "batch", write("q.txt", "\n".join(QUESTIONS)), "-o", "out.csv", "-j", "2")
    wait_until(lambda: len(model.requests) >= 14)
    postgres_server.stop(mode)
    wait_for_line(worker, "Lost Postgres")
    if is_answered_meanwhile:
        release.set()
    worker.send_signal(signal.SIGSTOP)  # so that the batch is back first, and finds the worker's lock free
    postgres_server.start()
    wait_for_line(asker, "is back")
    worker.send_signal(signal.SIGCONT)
    wait_for_line(worker, "is back")
    release.set()
    assert finish(asker).code == 0
    assert [row["answer"] for row in rows_of("out.csv")] == [f"Re: {question}" for question in QUESTIONS]
    assert asked(model) == dict.fromkeys(QUESTIONS, 1)
    assert worker.poll() is None


def test_a_batch_has_its_lock_again_after_its_connections_are_ended(model, postgres_server, launch):
    command = "batch", write("q.txt", "a"), "-o", "out.csv"
    release = threading.Event()
    model.says(lambda request: release.wait(120) and "Ok")
    asker = launch("asker", *command)
    wait_until(lambda: model.requests)
    with psycopg.connect(postgres_server.url) as database:
        others = "pg_stat_activity WHERE pid != pg_backend_pid() AND backend_type = 'client backend'"
        database.execute(f"SELECT pg_terminate_backend(pid) FROM {others}")
    wait_for_line(asker, "is back")
    second = finish(launch("asker", *command))
    release.set()
    assert "already running" in second.err
    assert finish(asker).code == 0


def test_a_batch_gives_up_in_one_line_and_goes_on_later(model, postgres_server, batch, monkeypatch):
    def stop_at_the_tenth(request):
        if len(model.requests) == 10:
            postgres_server.stop()
        return echo(request)

    monkeypatch.setattr("agent.batch.postgres.OUTAGE_SECONDS", 1)
    model.says(stop_at_the_tenth)
    done = batch(QUESTIONS, "-j", "1", "--queue", postgres_server.url)
    assert done.code == 1
    assert [line[:20] for line in done.err.splitlines() if "Error" in line] == ["Error: Gave up on Po"]
    postgres_server.start()
    assert batch(QUESTIONS, "--queue", postgres_server.url).code == 0
    assert [asked(model)[question] for question in list(asked(model))[:8]] == [1] * 8


def test_a_worker_gives_up_too(model, postgres_server, cli, monkeypatch):
    def stop_once_it_waits():
        with psycopg.connect(postgres_server.url, autocommit=True) as database:
            wait_until(lambda: database.execute("SELECT to_regclass('dbos.queues')").fetchone()[0])
            wait_until(lambda: database.execute("SELECT count(*) FROM dbos.queues").fetchone()[0] >= 2)
        postgres_server.stop()

    monkeypatch.setattr("agent.batch.postgres.OUTAGE_SECONDS", 1)
    (stopping := threading.Thread(target=stop_once_it_waits)).start()
    done = cli("worker", "--queue", postgres_server.url)
    stopping.join()
    assert done.err.splitlines()[-1].startswith("Error: Gave up on Postgres")


@pytest.mark.parametrize("command", [["worker"], ["batch", "q.txt", "-o", "out.csv"]])
def test_ctrl_c_does_not_wait_for_postgres(model, postgres_server, launch, command):
    release = threading.Event()
    model.says(lambda request: release.wait(120) and "Ok")
    write("q.txt", "\n".join(QUESTIONS))
    process = launch("own", *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    if command == ["worker"]:
        wait_for_line(process, "waiting for rows")
    else:
        wait_until(lambda: model.requests)
    postgres_server.stop()
    wait_for_line(process, "Lost Postgres")
    process.send_signal(signal.SIGINT)
    done = finish(process)
    release.set()
    assert done.code == 130
    assert "Traceback" not in done.err


def test_a_thread_that_waited_in_vain_ends_with_no_traceback(postgres_server, monkeypatch):
    crashes, notices, answerer = [], [], SimpleNamespace(stopped=threading.Event())
    monkeypatch.setattr(threading, "excepthook", lambda crash: crashes.append(crash.exc_type))
    with closing(Postgres(postgres_server.url, answerer, Monitor(notices.append))) as database:
        postgres_server.stop()
        wait_until(lambda: notices)
        answerer.stopped.set()
        for work in (database.config["system_database_engine"].connect, lambda: 1 / 0):
            (thread := threading.Thread(target=work)).start()
            thread.join()
    assert crashes == [ZeroDivisionError]
