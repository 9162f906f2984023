import json
from contextlib import closing
from itertools import count
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.loop.runner import Runner
from agent.memory import recall
from agent.store import Store
from benchmarks.standins import Response
from tests.support import failure, write

SCHEDULE = "9時から会議、14時から16時半までLangChainプロジェクトに取り組みます。"
KEN = [["Ken's mother", "lives in", "England"], ["Ken's brother", "lives in", "India"], ["健の父", "住む", "大阪"]]


@pytest.fixture
def remember(cli):
    def session(*questions):
        turns = [
            {"role": role, "content": text} for q in questions for role, text in (("user", q), ("assistant", "OK"))
        ]
        assert cli("sessions", "import", write("s.json", json.dumps(turns))).code == 0

    return session


@pytest.fixture
def view(cli, model):
    def contents(query, *flags):
        return [m["content"] for m in cli("memory", "show", "s", "--json", "--query", query, *flags).json["messages"]]

    return contents


def small_talk(turns):
    return [f"今日のおやつは{n}個のりんごでした。" for n in range(turns)]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["none"], []),
        (["buffer"], ["a", "OK", "b", "OK"]),
        (["window", "--window", "1"], ["b", "OK"]),
        (["window", "--window", "0"], []),
        (["tokens", "--memory-tokens", "15"], ["b", "OK"]),
        (["auto"], ["a", "OK", "b", "OK"]),
    ],
)
def test_kinds_that_go_by_age(remember, view, flags, expected):
    remember("a", "b")
    assert view("", "--memory", *flags) == expected


def test_auto_brings_back_the_exact_times_with_no_model_call(remember, view, model):
    remember(SCHEDULE, *small_talk(40))
    shown = view("何時から何時にLangChainプロジェクトに取り組みますか？", "--memory-tokens", "300")
    assert "left out" in shown[0]
    assert shown[1] == SCHEDULE
    assert shown[-2] == small_talk(40)[-1]
    assert len(shown) < 30
    assert model.requests == []


def test_a_summary_is_asked_for_in_japanese_and_only_once(remember, view, model):
    remember(SCHEDULE)
    model.says("14時から作業。")
    first, again = (view("", "--memory", "summary") for _ in range(2))
    assert first == again
    assert "14時から作業。" in first[0]
    assert len(model.requests) == 1
    assert "日本語で" in model.sent()


@pytest.mark.parametrize("kind", ["summary", "entity", "graph"])
def test_when_memory_fails_the_turn_goes_on(kind, remember, model, cli):
    remember("My name is Andrew.")
    model.says(failure(400, "No."), "Andrew.")
    done = cli("ask", "My name?", "-s", "s", "--memory", kind)
    assert done.out == "Andrew.\n"
    assert "try again" in done.err
    assert "My name is Andrew." in model.sent()


def test_the_graph_gives_the_triples_about_the_question(remember, view, model):
    remember("Ken's family lives abroad.")
    model.says(json.dumps(KEN))
    facts = view("Where does his brother live?", "--memory", "graph")[0]
    assert "India" in facts
    assert "England" not in facts
    assert "大阪" in view("健の父はどこ？", "--memory", "graph")[0]


def test_the_graph_is_drawn_with_its_owners(remember, model, cli):
    remember("Ken's family lives abroad.")
    model.says(json.dumps(KEN))
    picture = write("graph.svg", "")
    assert cli("memory", "graph", "s", "-o", picture).code == 0
    assert all(f">{label}<" in picture.read_text(encoding="utf-8") for label in ("Ken", "India", "健", "大阪"))


def test_a_drawing_is_xml_whatever_a_fact_holds(remember, model, cli):
    remember("Dana is a vet.")
    model.says(json.dumps([["Dana\uffff", "is\x00", "a \x1b[31mvet"]]))
    assert cli("memory", "graph", "s", "-o", "g.svg").code == 0
    assert "a vet" in "".join(ElementTree.parse("g.svg").getroot().itertext())


def test_an_old_fact_is_found_among_thousands(remember, view, model):
    remember("Much was said.")
    own = [["user", "owns", "a beagle"], ["Happy Ponies", "is in", "Nara"]]
    model.says(json.dumps([*KEN, *own, *([f"Person {n}", "lives in", f"Town {n}"] for n in range(3000))]))
    asked = {
        "Where does Ken's brother live?": "India",
        "健の父はどこ？": "大阪",
        "My pet?": "beagle",
        "A pony?": "Nara",
    }
    for question, answer in (asked | {"Where does person 17 live?": "Town 17\n"}).items():
        assert answer in view(question, "--memory", "graph", "--memory-tokens", "300")[0] + "\n"


def test_an_old_note_is_found_among_many_exchanges_and_a_damaged_one_is_drawn_again(remember, view, model, home):
    remember(*small_talk(400))
    notes = {n: json.dumps([[f"Person {n}", "is dull"]]).encode() for n in range(3, 401)}
    with closing(Store(home)) as store:
        old = {1: json.dumps([["健", "大阪の獣医"]]).encode(), 2: b'[["Dana", "cut'}
        store.sessions.keep_derived("s", "entity", notes | old)
    model.says('[["Dana", "is a vet"]]')
    assert "獣医" in view("健の仕事は？", "--memory", "entity")[0]
    assert not model.requests
    assert "is a vet" in view("Who is Dana?", "--memory", "entity")[0]


def test_vector_goes_by_meaning_and_embeds_each_message_once(remember, view, model):
    def embed(request):
        vectors = [[1.0, 0.0] if text in ("I own a beagle.", "Any pets?") else [0.0, 1.0] for text in request["input"]]
        return Response({"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]})

    remember("I own a beagle.", *small_talk(30))
    flags = ["--memory", "vector", "--memory-tokens", "200", "--embeddings", "openai:e"]
    model.says(embed)
    assert view("Any pets?", *flags)[0] == "I own a beagle."
    model.says(embed)
    view("Any pets?", *flags)
    assert [request["input"] for request in model.requests] == [["Any pets?"]]


def test_vector_finds_a_reply_by_what_it_answered(remember, view, model):
    def embed(request):
        is_near = [text == "Any pets?" or ("OK" in text and "Last May." in text) for text in request["input"]]
        return Response({"data": [{"index": n, "embedding": [near, 1.0 - near]} for n, near in enumerate(is_near)]})

    remember("Ask me about the beagle.", "Last May.", *small_talk(30))
    model.says(embed)
    assert "Last May." in view("Any pets?", "--memory", "vector", "--memory-tokens", "200", "--embeddings", "openai:e")


texts = st.text("ab 日本語", min_size=1, max_size=200)
exchanges = st.lists(st.tuples(texts, st.integers(0, 2), st.integers(0, 2), st.booleans()), min_size=1, max_size=8)
names = count()


@settings(max_examples=60)
@given(
    exchanges, st.sampled_from(["tokens", "auto", "summary", "summary-buffer", "entity", "graph"]), st.integers(0, 500)
)
def test_no_view_exceeds_its_budget_or_orphans_a_call(model, turns, kind, budget):
    model.says('[["a", "b"], ["a", "b", "c"]]')
    messages, name = [], str(next(names))
    for text, calls, results, answered in turns:
        made = [{"name": "t", "args": {}, "id": str(n)} for n in range(calls)]
        messages += [HumanMessage(text), *([AIMessage("", tool_calls=made)] if made else [])]
        messages += [*(ToolMessage(text, tool_call_id=str(n)) for n in range(results)), *[AIMessage(text)] * answered]
    with Runner(load_settings({"memory": kind, "memory_tokens": budget, "no_tools": True})) as runner:
        runner.store.sessions.add(name, messages)
        history = runner.history(name, Monitor())
        shown = recall(history, "a 日本")
    assert history.tokens(shown) <= budget
    waiting = []
    for message in shown:
        if isinstance(message, ToolMessage):
            assert waiting.pop(0) == message.tool_call_id
        else:
            assert not waiting
            waiting = [made["id"] for made in getattr(message, "tool_calls", [])]
    assert not waiting


def test_a_summary_that_was_cut_short_is_not_kept(remember, view, model):
    remember(SCHEDULE)
    model.says({"text": "会議は9時から1", "finish": "length"})
    assert view("", "--memory", "summary") == [SCHEDULE, "OK"]


@pytest.mark.parametrize(
    "reply", ['Sure [see below]:\n[["Ken", "lives in", "India"]]', '[["Ken", "lives in", "India"], ["K']
)
def test_facts_are_read_whatever_is_around_them(reply, remember, view, model):
    remember("Ken's family lives abroad.")
    model.says(reply)
    assert view("Ken?", "--memory", "graph")[0].endswith("- Ken lives in India")
