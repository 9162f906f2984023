import json

import pytest

from tests.support import call, failure, tool_module, write

SCRIPTS = {
    "native": [failure(503, "Busy"), call("twice", number=21), "42"],
    "react": ["Thought: hmm", "Action: twice\nAction Input: 21", "Final Answer: 42"],
}


@pytest.mark.parametrize("protocol", SCRIPTS)
def test_an_exported_run_replays_with_no_model_tool_or_store(protocol, model, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    file = tool_module('@tool\ndef twice(number: int) -> int:\n    "Double."\n    return 2 * number')
    model.says(*SCRIPTS[protocol])
    cli("ask", "Twice 21? My key is sk-0123456789", "-t", file, "--protocol", protocol)
    exported = cli("runs", "export").out
    assert "sk-0123456789" not in exported
    assert str(tmp_path) not in exported
    file.unlink()
    model.says()
    monkeypatch.setenv("AGENT_HOME", str(tmp_path / "elsewhere"))
    done = cli("runs", "replay", write("run.json", exported))
    assert done.code == 0
    assert done.out == "42\n"
    assert model.requests == []


def test_a_changed_prompt_is_shown(model, cli):
    cli("ask", "Hi")
    write("new/system.txt", "Be brief.")
    done = cli("runs", "replay", "--prompts", "new")
    assert done.code == 1
    assert "+system: Be brief." in done.err


def test_a_file_of_another_kind_is_refused(cli):
    done = cli("runs", "replay", write("run.json", "[1]"))
    assert done.code == 2
    assert "agent runs export" in done.err


def test_a_failed_run_is_exported_without_its_server(model, cli):
    model.says(failure(400, "No."))
    cli("ask", "Hi")
    exported = cli("runs", "export").out
    assert "refused the request" in exported
    assert "127.0.0.1" not in exported


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda run: run["calls"][0]["reply"]["data"]["tool_calls"][0]["args"].update(expression="2"), "no result"),
        (lambda run: run["calls"].pop(), "recording ends here"),
        (lambda run: run["calls"].append(run["calls"][-1]), "has 3 model calls"),
        (lambda run: run.update(answer="Other."), "-answered: Other."),
    ],
)
def test_each_way_of_diverging_is_named(change, said, model, cli):
    model.says(call("calculator", expression="1"), "One.")
    cli("ask", "Go")
    change(run := cli("runs", "export").json)
    done = cli("runs", "replay", write("run.json", json.dumps(run)))
    assert done.code == 1
    assert said in done.err


@pytest.mark.parametrize("limit", [["--max-cost", "0.00001"], ["--max-steps", "1"]])
def test_a_run_that_reached_a_limit_replays(limit, model, cli):
    model.says(call("calculator", expression="1"), call("calculator", expression="2"), failure(400, "No."))
    asked = cli("ask", "Go", *limit)
    done = cli("runs", "replay")
    assert asked.code == 3
    assert done.code == 0
    assert done.out == asked.out
    assert "1 = 1" in done.out
