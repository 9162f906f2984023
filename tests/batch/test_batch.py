import json
import os
import socket
import threading
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import openpyxl
import psycopg
import pytest
from dbos import DBOS

from agent.store import Store
from tests.support import call, echo, failure, finish, rows_of, start, tool_module, wait_until, write

QUESTIONS = [f"q{n}" for n in range(30)]


def asked(model):
    return Counter(request["messages"][-1]["content"] for request in model.requests)


def test_a_failed_row_stops_no_other_and_is_tried_again(model, batch):
    model.says(lambda request: failure(400, "No.") if echo(request) == "Re: b" else echo(request))
    assert batch("abc").code == 1
    assert [(row["answer"], row["status"]) for row in rows_of("out.csv")] == [
        ("Re: a", "answered"),
        ("", "failed"),
        ("Re: c", "answered"),
    ]
    model.says(echo)
    assert batch("abcd").code == 0
    assert asked(model) == {"b": 1, "d": 1}


@pytest.mark.parametrize("change", [["-m", "openai:other"], ["--system", "Be brief."], ["--prompts", "p"], ["--fresh"]])
def test_a_change_is_never_served_an_old_answer(change, model, batch):
    write("p/system.txt", "Other.")
    batch("a")
    model.says("New.")
    batch("a", *change)
    assert rows_of("out.csv")[0]["answer"] == "New."


def test_a_bad_key_stops_at_once(model, batch):
    model.says(failure(401, "Bad key"))
    assert "OPENAI_API_KEY" in batch(QUESTIONS, "-j", "2").err
    assert len(model.requests) <= 2


def test_the_cost_limit_is_for_the_whole_batch(model, batch):
    assert batch(QUESTIONS, "-j", "1", "--max-cost", "0.00004").code == 3
    statuses = Counter(row["status"] for row in rows_of("out.csv"))
    assert 1 < statuses["answered"] == len(model.requests) < 10
    assert statuses.total() == 30


def test_sorting_the_rows_does_not_renew_the_cost_limit(model, batch):
    flags = "-j", "1", "--max-cost", "0.00004", "--json"
    first, paid = batch(QUESTIONS, *flags).json, len(model.requests)
    second = batch(QUESTIONS[::-1], *flags).json
    assert len(model.requests) == paid == second["reused"]
    assert second["cost_usd"] == pytest.approx(first["cost_usd"])


def test_the_advice_after_fresh_keeps_the_answers(model, batch):
    model.says(failure(400, "No."))
    assert "without --fresh tries" in batch("a", "--fresh").err


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.xlsx"])
def test_odd_json_costs_no_row(output, model, cli):
    source = '@tool\ndef mine():\n    "Mine."\n    context().cite("cut \\ud83d", "https://example.com")'
    model.says(lambda request: "Ok" if request["messages"][-1]["role"] == "tool" else call("mine"))
    lines = ['{"question": "cut \\ud83d"}', '{"question": "deep", "x": ' + "[" * 600 + "]" * 600 + "}"]
    done = cli("batch", write("q.jsonl", "\n".join(lines)), "-o", output, "-t", tool_module(source), "--json")
    assert done.json["rows"] == {"answered": 2}
    assert output == "out.xlsx" or Path(output).read_text().count("cut https://example.com") == 2


def test_a_request_is_closed_when_its_row_times_out(model, batch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert batch("a", "--timeout", "2", "--base-url", f"http://127.0.0.1:{silent.getsockname()[1]}/v1").code == 3
        connection, _ = silent.accept()
        connection.settimeout(60)
        with connection, connection.makefile("rb") as received:
            assert received.read().startswith(b"POST")  # returns only once the client hangs up


def test_formulas_stay_text(model, batch):
    model.says("=1+1")
    for output in ("out.csv", "out.xlsx"):
        batch(["@SUM(A1)"], output=output)
    assert list(rows_of("out.csv")[0].values())[:2] == ["'@SUM(A1)", "'=1+1"]
    cell = openpyxl.load_workbook("out.xlsx").active["B2"]
    assert cell.value == "=1+1"
    assert cell.data_type == "s"


def held_after(count, release, model):
    return lambda request: (len(model.requests) <= count or release.wait(120)) and echo(request)


def test_killed_it_pays_only_for_the_rows_in_flight(model, batch):
    model.says(held_after(10, release := threading.Event(), model))
    process = start("batch", write("q.txt", "\n".join(QUESTIONS)), "-o", "out.csv", "-j", "3")
    wait_until(lambda: len(model.requests) == 13)
    process.kill()
    finish(process)
    release.set()
    assert [file.name for file in Path().iterdir()] == ["q.txt"]
    assert batch(QUESTIONS).code == 0
    assert len(model.requests) == 33
    assert [row["answer"] for row in rows_of("out.csv")] == [f"Re: {question}" for question in QUESTIONS]


def test_two_workers_share_the_queue_and_one_is_killed(model, postgres, tmp_path):
    model.says(held_after(10, release := threading.Event(), model))
    with ExitStack() as processes:

        def launch(name, *arguments):
            own = {"OPENAI_API_KEY": f"sk-secret-{name}", "AGENT_HOME": str(tmp_path / name)}
            process = start(*arguments, "--queue", postgres, env=os.environ | own)
            processes.callback(lambda: process.returncode is None and (process.kill(), process.communicate()))
            return process

        doomed, _ = launch("doomed", "worker", "-j", "3"), launch("lasting", "worker", "-j", "2")
        asker = launch("asker", "batch", write("q.txt", "\n".join(QUESTIONS)), "-o", "out.csv", "--workers-only")
        wait_until(lambda: len(model.requests) >= 15 or asker.poll() is not None)
        held = Counter(request["authorization"] for request in model.requests[10:])
        assert held == {"Bearer sk-secret-doomed": 3, "Bearer sk-secret-lasting": 2}
        doomed.kill()
        release.set()
        assert finish(asker).code == 0
    assert [row["answer"] for row in rows_of("out.csv")] == [f"Re: {question}" for question in QUESTIONS]
    assert Counter(asked(model).values()) == {1: 27, 2: 3}
    with psycopg.connect(postgres) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'dbos'").fetchall()
        stored = json.dumps([database.execute(f"SELECT t::text FROM dbos.{t} t").fetchall() for (t,) in tables])
    assert "q29" in stored
    assert "sk-secret" not in stored


def test_rows_that_wait_in_the_queue_do_not_each_poll_it(model, postgres, batch, monkeypatch):
    polls, status = [], DBOS.get_workflow_status
    monkeypatch.setattr(DBOS, "get_workflow_status", lambda row_id: polls.append(row_id) or status(row_id))
    assert batch(QUESTIONS, "-j", "2", "--queue", postgres).code == 0
    assert max(Counter(polls).values()) == 2


def test_rows_that_wait_in_the_queue_are_withdrawn_at_the_cost_limit(model, postgres, batch):
    assert batch(QUESTIONS, "-j", "1", "--max-cost", "0.00004", "--queue", postgres).code == 3
    assert len(model.requests) < 15
    assert len(rows_of("out.csv")) == 30


@pytest.mark.parametrize(
    ("source", "helper"),
    [
        ('from _helper import V\n@tool\ndef mine():\n    "Mine."', "_helper.py"),
        ('@tool\ndef mine():\n    "Mine."\n    import _helper', "_helper.py"),
        ('from . import _between\n@tool\ndef mine():\n    "Mine."', "_helper.py"),
        ('import parts.helper\n@tool\ndef mine():\n    "Mine."', "parts/helper.py"),
    ],
)
def test_a_changed_helper_of_a_tool_asks_again(model, batch, source, helper):
    file = tool_module(source)
    write("_between.py", "import _helper")
    for value in "12":
        write(helper, f"V = {value}")
        model.says(value)
        batch("a", "-t", file)
        assert rows_of("out.csv")[0]["answer"] == value


def test_another_tool_of_the_same_folder_having_run_costs_nothing(model, batch, cli):
    file = tool_module('@tool\ndef mine():\n    "Mine."')
    batch("a", "-t", file)
    assert cli("tools", "list", "-t", tool_module('@tool\ndef other():\n    "Other."', "other.py")).code == 0
    assert batch("a", "-t", file).code == 0
    assert len(model.requests) == 1


def test_a_row_that_ran_out_of_time_is_tried_again(model, batch):
    release = threading.Event()
    model.says(lambda request: release.wait(120) and "Late.")
    assert batch("a", "--timeout", "2").code == 3
    release.set()
    assert batch("a", "--timeout", "2").code == 0


def test_a_row_can_be_resumed_only_once_its_batch_is_dead(model, cli, home):
    model.says(held_after(0, release := threading.Event(), model))
    process = start("batch", write("q.txt", "a"), "-o", "out.csv")
    wait_until(lambda: model.requests)
    with closing(Store(home)) as store:
        (run,) = store.runs.latest(1)
    refused = cli("resume", run.id)
    process.kill()
    finish(process)
    release.set()
    assert "still going on" in refused.err
    assert cli("resume", run.id).out == "Re: a\n"


def test_a_worker_with_other_options_takes_no_row_and_says_why(model, postgres):
    shared = "--queue", postgres
    with start("batch", write("q.txt", "a"), "-o", "out.csv", "--workers-only", *shared) as asker:
        try:
            with start("worker", *shared, "--system", "Other.") as other:
                said = next(line for line in other.stderr if "differ" in line)
                other.kill()
            assert "options differ" in said
            assert not model.requests
            again = finish(start("batch", "q.txt", "-o", "out.csv", *shared))
            assert again.code == 2
            assert "already running" in again.err
        finally:
            asker.kill()


def test_processes_work_on_a_postgres_queue_too(model, postgres, batch):
    model.says(echo)
    assert batch(QUESTIONS, "--processes", "2", "--queue", postgres).code == 0
    assert asked(model) == dict.fromkeys(QUESTIONS, 1)


def test_a_changed_document_asks_again(model, batch):
    for text in ("One.", "One and two."):
        write("notes/a.md", text)
        model.says(text)
        batch("a", "--docs", "notes")
        assert rows_of("out.csv")[0]["answer"] == text
