import json

import pytest

from benchmarks.standins import search_engine, serve
from tests.support import TODAY, as_saved_on_windows, call, failure, write

CLASSIC = "現在の日本の首相の年齢から現在のフランスの首相の年齢を引いたらいくつですか？"
PAGES = [
    {"title": "日本の首相", "link": "https://example.com/jp", "snippet": "年齢は65歳。"},
    {"title": "フランスの首相", "link": "https://example.com/fr", "snippet": "年齢は61歳。"},
]
SCRIPTS = {
    "native": [
        {"calls": [("search", {"query": "日本 首相"}), ("search", {"query": "フランス 首相"})]},
        call("calculator", expression="65 - 61"),
        "4歳です。",
    ],
    "react": [
        "Action: search\nAction Input: 日本 首相\nObservation: 99歳\nFinal Answer: 99",
        "Action: search\nAction Input: フランス 首相",
        "Action: calculator\nAction Input: 65 - 61",
        "Final Answer: 4歳です。",
    ],
}


@pytest.mark.parametrize("protocol", SCRIPTS)
def test_the_classic_example(protocol, model, ask, monkeypatch):
    model.says(*SCRIPTS[protocol])
    with serve(search_engine(PAGES)) as url:
        monkeypatch.setenv("SERPAPI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", "stand-in")
        result = ask(CLASSIC, "--protocol", protocol)
    assert [step["tool"] for step in result["steps"]] == ["search", "search", "calculator"]
    assert result["status"] == "answered"
    assert result["answer"] == "4歳です。"
    assert result["unverified"] == []
    assert ("tools" in model.requests[0]) == (protocol == "native")
    assert "65 - 61 = 4" in model.sent()
    assert "99歳" not in model.sent()


def test_only_the_answer_goes_to_stdout(model, cli):
    model.says({"text": "Let me see.", **call("calculator", expression="6*7")}, "It is [b]42[/b].\x1b[2J")
    done = cli("ask", "What is 6*7?")
    assert done.code == 0
    assert done.out == "It is [b]42[/b].\n"
    assert "6*7 = 42" in done.err


def test_piped_text_is_attached_and_braces_stay_text(model, cli):
    cli("ask", "Explain {{ today }}", stdin="{% x %}\r\nb\r\n")
    system, question = model.requests[0]["messages"]
    assert question["content"] == "Explain {{ today }}\n\n{% x %}\nb"
    assert system["content"].endswith(f"Today is {TODAY}.")


def test_an_unreadable_reply_goes_back_and_is_never_the_answer(model, ask):
    model.says("Thought: hmm", "Final Answer: Yes.")
    assert ask("Well?", "--protocol", "react")["answer"] == "Yes."
    assert "neither an action nor a final answer" in model.sent()
    model.says("Thought: hmm")
    result = ask("Well?", "--protocol", "react")
    assert result["status"] == "failed"
    assert result["answer"] is None


def test_changes_to_react_when_the_server_refuses_tools(model, cli):
    model.says(failure(400, "gemma does not support tools"), "Final Answer: Fine.")
    done = cli("ask", "Hi")
    assert done.out == "Fine.\n"
    assert "ReAct" in done.err


def test_prompts_are_overridden_file_by_file(model, cli):
    write("mine/system.txt", as_saved_on_windows("Speak like a pirate."))
    write("mine/sytsem.txt", "")
    assert "sytsem.txt overrides no prompt" in cli("ask", "Hi", "--prompts", "mine").err
    assert model.requests[0]["messages"][0]["content"] == f"Speak like a pirate.\n\nToday is {TODAY}."
    write("mine/system.txt", "{{ nobody }}")
    done = cli("ask", "Hi", "--prompts", "mine")
    assert done.code == 2
    assert "nobody" in done.err


def test_an_answer_that_breaks_the_schema_is_sent_back(model, ask):
    schema = write("s.json", json.dumps({"properties": {"n": {"type": "integer"}}, "required": ["n"]}))
    model.says('{"n": "x"}', '```json\n{"n": 3}\n```')
    assert ask("Count", "--schema", schema)["answer"] == '{"n": 3}'
    model.says("three")
    assert ask("Count", "--schema", schema)["status"] == "failed"


@pytest.mark.parametrize(
    ("answer", "unverified"),
    [("3,218,086", []), ("about 3.2 million", []), ("約322万", []), ("3,218,186", ["3,218,186"])],
)
def test_figures_that_nothing_supports_are_flagged(model, ask, answer, unverified):
    model.says(call("calculator", expression="1609043 * 2"), answer)
    assert ask("Twice that?")["unverified"] == unverified
