import json
import os
import sqlite3
import threading
from contextlib import closing, suppress

import pytest

from tests.support import as_saved_on_windows, call, failure, write

TURNS = [{"role": "user", "content": "Locker 41."}, {"role": "assistant", "content": "Noted."}]
OLD_CALL = {"role": "assistant", "function_call": {"name": "f", "arguments": "not JSON"}}


def change(home, statement, *values):
    with closing(sqlite3.connect(home / "agent.db")) as database, database:
        database.execute(statement, values)


def imported(cli, text, name="old"):
    return cli("sessions", "import", write("old.json", text), "--name", name)


@pytest.mark.parametrize("body", ['{"type": "ai", "da', b"\xff\x00", '{"type": "robot", "data": {}}', "[]"])
def test_a_damaged_message_costs_only_itself(body, model, cli, home):
    for question in ("First", "Second"):
        cli("ask", "-s", "s", question)
    change(home, "UPDATE messages SET body = ? WHERE number = 2", body)
    for command in (["sessions", "show", "s"], ["sessions", "export", "s"], ["ask", "-s", "s", "Third"]):
        done = cli(*command)
        assert done.code == 0
        assert done.err.count("A damaged") == 1
        assert all(word in (model.sent() if "ask" in command else done.out) for word in ("First", "Second"))
    assert "Second" in cli("runs", "search", "second").out


@pytest.mark.parametrize(
    ("table", "column", "command"), [("messages", "body", ["resume"]), ("calls", "reply", ["runs", "replay"])]
)
def test_what_needs_the_damaged_part_says_so(table, column, command, model, cli, home):
    model.says(call("calculator", expression="1"), failure(400, "No."))
    cli("ask", "Go")
    change(home, f"UPDATE {table} SET {column} = 'x'")
    done = cli(*command)
    assert done.code
    assert "is damaged" in done.err


def test_large_and_odd_arguments(model, cli):
    words = [f"w{n}" for n in range(1200)]
    cli("ask", "-s", "s", " ".join(words))
    for command in (["runs", "list", "-n", 10**20], ["sessions", "list", "-n", 10**20], ["runs", "search", *words]):
        assert "w0" in cli(*command).out
    assert "No runs" in cli("runs", "search", *words, "absent").err
    assert "UTF-8" in cli("runs", "search", "a\udcff").err
    assert "no run" in cli("runs", "show", "a\udcff").err
    assert cli("ask", "-s", "s", "--memory", "window", "--window", 10**20, "Hi").code == 0


@pytest.mark.parametrize(
    "text",
    [
        as_saved_on_windows("\n\n".join(map(json.dumps, TURNS))),
        json.dumps({"Messages": TURNS}),
        json.dumps([{"type": "human", "content": [{"type": "input_text", "text": "Locker 41."}]}, TURNS[1]]),
        json.dumps([{"type": "chat", "data": TURNS[0]}, TURNS[1]]),
    ],
)
def test_forms_of_a_history(text, cli):
    assert imported(cli, text, "batch:mine").code == 0
    assert cli("sessions", "show").out == "user: Locker 41.\nassistant: Noted.\n"
    assert "batch:mine" in cli("sessions", "list").out


def test_an_old_function_call_and_an_image_reach_the_model_in_todays_form(model, cli):
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    imported(cli, json.dumps([picture, OLD_CALL, {"role": "function", "name": "f", "content": "7"}, TURNS[1]]))
    cli("ask", "-s", "old", "And?")
    _, noted, asked, result, *_ = model.requests[0]["messages"]
    assert "image" in noted["content"]
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{json.dumps(TURNS[0])}\n{{cut", "line 2"),
        ('[{"role": "user"}]', "no 'content'"),
        ("[1]", "JSON object"),
        ('[{"role": "user", "content": [{"type": "tool_result"}]}]', "tool_result"),
        ('[{"role": "user", "content": "a", "x": ' + "[" * 500 + "]" * 500 + "}]", "nested"),
        ("[" * 5000 + "]" * 5000, "nested"),
    ],
    ids=range(6),
)
def test_a_bad_history_imports_nothing(text, cause, cli):
    done = imported(cli, text)
    assert done.code == 2
    assert cause in done.err
    assert "No sessions" in cli("sessions", "list").err


def test_an_export_is_valid_json(cli):
    imported(cli, '[{"role": "user", "content": "NaN", "score": NaN, "top": [Infinity]}]')
    (message,) = json.loads(cli("sessions", "export", "old").out, parse_constant=pytest.fail)
    assert message["data"]["additional_kwargs"] == {"score": None, "top": [None]}
    assert message["data"]["content"] == "NaN"


def test_the_import_limit_covers_a_pipe(cli, monkeypatch):
    def pour():
        with suppress(BrokenPipeError), open("pipe", "wb", buffering=0) as pipe:  # noqa: PTH123
            while pipe.write(b" " * 2**16):
                pass

    monkeypatch.setattr("agent.store.transfer.LARGEST_FILE_BYTES", 2**21)
    os.mkfifo("pipe")
    threading.Thread(target=pour, daemon=True).start()
    assert "limit of 2 MB" in cli("sessions", "import", "pipe").err


@pytest.mark.parametrize("line", [r'docs = "C:\Users\ken"', r'add_tool = ["C:\tools\new.py"]'])
def test_a_windows_path_in_the_config(line, cli, home):
    write(home / "config.toml", line)
    assert "single quotes" in cli("ask", "Hi").err


def test_only_an_endless_schema_is_refused(model, cli):
    endless = {"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"$ref": "#/$defs/a"}}}
    for schema in ({"$ref": "#"}, endless):
        done = cli("ask", "--schema", write("s.json", json.dumps(schema)), "Hi")
        assert done.code == 2
        assert "itself" in done.err
        assert not model.requests
    model.says('{"next": {}}')
    assert cli("ask", "--schema", write("s.json", '{"properties": {"next": {"$ref": "#"}}}'), "Hi").code == 0


def test_a_run_is_shown_in_full(model, cli):
    model.says(call("calculator", expression="6*7"), "42, not 43.")
    cli("ask", "Go")
    shown = cli("runs", "show").out
    assert all(part in shown for part in ("Question: Go", "6*7 = 42", "Unverified: 43", "3 model calls"))


def test_an_import_needs_no_valid_settings_and_still_hides_keys(cli, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-imported-0123456789")
    write(home / "config.toml", "max_steps = ")
    history = write("old.json", json.dumps([{"role": "user", "content": "It is sk-imported-0123456789"}]))
    assert cli("sessions", "import", history).code == 0
    assert cli("sessions", "show", "old").out == "user: It is [hidden]\n"
