"""What an answer rests on, through whole runs."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent import Agent, context, tool
from agent.store import Store
from benchmarks.samples import pdf
from tests.server.conftest import server  # noqa: F401
from tests.support import call, failure, rows_of, tool_module, write

PLUMS = "Crate 7 holds 412 plums."
DEPOT = f'''@tool(kind="search")
def depot(query: str) -> str:
    "Search."
    text = {{"plums": "{PLUMS} It is cold.", "figs": "Crate 9 holds 385 figs.", "odd": "![x](y) <img> 55"}}[query]
    return f"[{{context().cite(query.title(), 'https://depot.example/' + query)}}] {{text}}"'''
LOOK = call("depot", query="plums")
ENTRY = f"[1] Plums https://depot.example/plums\n> {PLUMS}"


@pytest.fixture
def depot():
    return "-t", tool_module(DEPOT)


def cited(result):
    return {source["number"]: source["title"] for source in result["sources"] if source["cited"]}


def test_a_number_lasts_for_the_session(model, ask, cli, depot):
    model.says(LOOK, "412 [1].", call("depot", query="figs"), "385 [2].", "412 plums [1] and 385 figs [2].")
    *_, merged = (ask(*depot, "-s", "s", question) for question in ("Plums?", "Figs?", "Merge"))
    assert cited(merged) == {1: "Plums", 2: "Figs"}
    assert merged["support"] == "sources"
    assert merged["sources"][0]["quote"] == PLUMS
    assert cli("runs", "show", "--json").json == merged


def test_a_turn_that_numbered_from_1_is_never_cited(model, ask, depot, home):
    listed = [{"title": "Old", "url": "https://depot.example/old", "number": 1}]
    asking = AIMessage("", tool_calls=[{"name": "depot", "args": {}, "id": "a"}])
    result = ToolMessage("[1] Old news.", tool_call_id="a", artifact=listed)
    store = Store(home)
    store.sessions.add("s", [HumanMessage("News?"), asking, result, AIMessage("It is old [1].")])
    store.close()
    model.says(LOOK, "Old [1], and plums [2].")
    answered = ask(*depot, "-s", "s", "Plums?")
    assert "[1]" not in model.sent(0)
    assert cited(answered) == {2: "Plums"}
    assert answered["unverified"] == ["[1]"]


@pytest.mark.parametrize(
    ("second", "answer", "support"),
    [
        (["412 plums [1]."], "412 plums [1].", "sources"),
        (["600 plums [1]."], "600 plums [1].", "unsupported"),
        ([call("depot", query="figs"), "600 figs [2]."], "600 figs [2].", "unsupported"),
        ([failure(400, "No.")], "500 plums [1].", "unsupported"),
    ],
)
def test_an_answer_is_sent_back_once(model, cli, depot, second, answer, support):
    model.says(LOOK, "500 plums [1].", *second)
    done = cli("ask", "--json", *depot, "Plums?")
    assert (done.code, done.json["answer"], done.json["support"]) == (0, answer, support)
    assert "- 500" in model.sent(2)
    assert len(model.requests) == 2 + len(second)
    assert cli("runs", "replay").code == 0


def test_sending_back_never_runs_into_the_step_limit(model, cli, depot):
    model.says(LOOK, "500 plums [1].", call("depot", query="figs"))
    assert cli("ask", *depot, "--max-steps", 1, "Plums?").code == 0


def test_a_resumed_run_isnt_sent_back_again(model, cli, depot):
    model.says(LOOK, "500 [1].", call("depot", query="figs"), failure(400, "No."))
    cli("ask", *depot, "Plums?")
    model.says("500 [1].")
    assert cli("resume", "--json").json["support"] == "unsupported"
    assert len(model.requests) == 1


def test_json_is_checked_and_stays_json(model, cli, depot):
    model.says(LOOK, '{"n": 500}', '{"n": 412, "why": "It says so [1]."}')
    assert cli("ask", *depot, "--schema", write("s.json", '{"type": "object"}'), "Plums?").json["n"] == 412


def test_a_run_from_before_the_check_replays_as_it_went(model, cli, depot):
    model.says(LOOK, "500 plums [1].")
    cli("ask", *depot, "Plums?")
    recording = cli("runs", "export").json
    del recording["setup"]["asks_for_evidence"], recording["calls"][-1]
    for each in recording["calls"]:
        each["prompt"] = [
            text[: text.find("If you looked")] + text[text.find("Today") :] if "If you looked" in text else text
            for text in each["prompt"]
        ]
    assert cli("runs", "replay", write("old.json", json.dumps(recording))).code == 0


@pytest.mark.parametrize("protocol", ["native", "react"])
def test_not_finding(model, cli, depot, protocol):
    declined = "[[NOT_FOUND]] 梨の記載はありません。たぶん30個です。"
    steps = {"native": [LOOK, declined], "react": ["Action: depot\nAction Input: plums", f"Final Answer: {declined}"]}
    model.says(*steps[protocol])
    done = cli("ask", *depot, "--protocol", protocol, "梨は？")
    assert "[[NOT_FOUND]]" in model.sent(0)
    assert done.out == "梨の記載はありません。\n\nNot found. Searched:\n\n    depot: plums\n"
    assert "Support: not_found" in cli("runs", "show").out


def test_attachments_and_small_talk(model, ask):
    model.says("The notice is 75 days.", "The landlord is Maria Voss.", "Paris, since 987.", "It is 90 days.")
    file = write("lease.txt", "The landlord is Maria Voss. The notice is 75 days.")
    assert ask("-s", "s", "-a", file, "How long?")["support"] == "sources"
    assert ask("-s", "s", "Who is the landlord?")["support"] == "sources"
    assert ask("-s", "s", "The capital of France?")["support"] == "model"
    assert ask("-a", file, "How long?")["support"] == "unsupported"


def test_an_earlier_answer_from_the_model_alone_is_no_evidence(model, ask, cli, depot):
    model.says("About 500 plums.", LOOK, "Yes, 500 plums [1].")
    assert [ask(*depot, "-s", "s", question)["support"] for question in ("Plums?", "Sure?")] == ["model", "unsupported"]
    assert cli("runs", "replay").code == 0


def test_what_an_earlier_answer_made_up_stays_unsupported(model, ask, depot):
    model.says(LOOK, "500 plums [1].")
    assert [ask(*depot, "-s", "s", "Plums?")["unverified"] for _ in range(2)] == [["500"], ["500"]]


@pytest.mark.parametrize(
    ("options", "out"), [([], f"412 [1] plums.\n\nSources:\n\n{ENTRY}\n"), (["-q"], "412 [1] plums.\n")]
)
def test_a_redirected_answer(model, cli, depot, options, out):
    model.says(LOOK, "412 [1] plums.")
    assert cli("ask", *depot, *options, "Plums?").out == out


def test_a_sum_is_shown_beside_the_pipe(model, cli):
    model.says(call("calculator", expression="6*7"), "It is 42.")
    done = cli("ask", "Six sevens?")
    assert done.out == "It is 42.\n"
    assert "Sum:\n    6*7 = 42" in done.err


def test_a_query_is_shown(model, cli):
    model.says(call("sql", query="SELECT sum(n) FROM t"), "It is 42.")
    assert "Query:\n\n    SELECT sum(n) FROM t" in cli("ask", "--data", write("t.csv", "n\n40\n2\n"), "Total?").out


def test_a_batch_row(model, cli, depot):
    model.says(LOOK, "412 plums [1].")
    cli("batch", write("q.csv", "question\nPlums?\n"), "-o", "out.csv", *depot)
    (row,) = rows_of("out.csv")
    assert row["support"] == "sources"
    assert PLUMS in row["evidence"]


def test_a_delegates_sources_take_the_askers_numbers(model):
    @tool
    def look(name: str) -> str:
        """Look."""
        return f"[{context().cite(name, f'https://depot.example/{name}')}] Some {name} are here."

    with Agent(tools=[look], name="keeper") as keeper, Agent(tools=[look, keeper]) as boss:
        asked = call("keeper", question="Figs?")
        model.says(call("look", name="plums"), asked, call("look", name="figs"), "Figs [1].", "Figs [2].")
        result = boss.ask("Both?")
    assert result.steps[1].observation == "Figs [2].\n[2] Some figs are here."
    assert result.sources[1].quote == "Some figs are here."


def content(client, *turns, stream=False):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    reply = client.chat.completions.create(model="agent", messages=messages, stream=stream)
    return (
        "".join(each.choices[0].delta.content or "" for each in reply) if stream else reply.choices[0].message.content
    )


@pytest.mark.parametrize("stream", [False, True])
def test_a_front_end_gets_the_sources_and_can_have_them_cited_again(server, model, depot, stream):  # noqa: F811
    client = server(tool=[str(depot[1])])
    model.says(LOOK, "412 plums [1].", call("depot", query="odd"), "412 plums [1] and 55 [2].")
    first = content(client, "Plums?", stream=stream)
    assert first == f"412 plums [1].\n\nSources:\n\n{ENTRY}"
    odd = "[2] Odd https://depot.example/odd\n> \\![x]\\(y) \\<img> 55"
    assert content(client, "Plums?", first, "Both?", stream=stream).endswith(f"{ENTRY}\n\n{odd}")


def test_a_stream_withdraws_what_was_sent_back(server, model, depot):  # noqa: F811
    model.says(LOOK, "Well, " * 60 + "500 plums [1].", "412 plums [1].")
    sent = content(server(tool=[str(depot[1])]), "Plums?", stream=True)
    assert sent.partition("withdrawn")[2].endswith(f"\n\n412 plums [1].\n\nSources:\n\n{ENTRY}")


def test_an_answer_from_an_attachment_has_its_pages_and_keeps_them(model, ask, cli):
    pages = ["The rent is 950 a month.", "Cats are welcome.", "The notice is 75 days. Give it in writing."]
    model.says("Notice is 75 days. The rent is 950. Good luck with it all!")
    result = ask("-a", write("lease.pdf", pdf(pages)), "Sum it up")
    assert [(source["url"], source["quote"]) for source in result["sources"]] == [
        ("attachment:lease.pdf#page=3", "The notice is 75 days."),
        ("attachment:lease.pdf#page=1", "The rent is 950 a month."),
    ]
    assert cli("runs", "show", "--json").json["sources"] == result["sources"]
