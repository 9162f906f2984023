"""Switching a step off. Each case is a run that the step would have changed."""

import json
import pkgutil

import pytest

from agent import AgentError
from agent.config.guidance_steps import GUIDANCE_STEPS
from agent.config.loading import load_settings
from agent.config.settings import _STORED
from agent.guide import steps
from tests.guide.support import (
    KNOWN,
    NO_TOOL,
    PAPERS,
    SEARCH,
    SUM,
    TABLE,
    add_to_cart,
    browse,
    calling,
    cart,
    look_up,
    papers,
    search,
    table,
)
from tests.support import write

LOOK_UP, BUY = "Tool: look_up", "Tool: add_to_cart"
FOUND, WEB = "Found: 3,776m.\nAnswer", [look_up, browse]
# The question, the tools, the model's replies before its answer, and the arguments of the calls that are made.
WITHOUT = {
    "reminder": ("Hello", [search], [NO_TOOL], []),
    "route": ("Who?", [search], [calling("search", query="who"), FOUND], ["who"]),
    "first_search": ("Who?", [search], [SEARCH, calling("search", query="who"), FOUND], ["who"]),
    "common_knowledge": ("Who?", [search], [SEARCH, FOUND], ["Who?"]),
    "cite": ("Who?", [look_up], [LOOK_UP, FOUND], ["Who?"]),
    "query": ("Total?", [table], [TABLE, calling("table", query="FROM t")], ["FROM t"]),
    "read_table": ("Total?", [table], [TABLE, ("SELECT 1;", 2.5)], ["SELECT 1"]),
    "doubt": ("Total?", [table], [TABLE, ("SELECT 1;", 9)], ["SELECT 1"]),
    "query_again": ("Total?", [table], [TABLE, "SELECT nothing;"], ["SELECT nothing"]),
    "quote": ("Who?", [papers], [PAPERS, FOUND], ["Who?"]),
    "one_sum": ("2 and 2?", [], [SUM, "It is 4.", "2 + 2"], ["2 + 2"]),
    "working": ("2 and 2?", [], [SUM, "Steps", calling("calculator", expression="2 + 2")], ["2 + 2"]),
    "first_page": ("Who?", WEB, [LOOK_UP, FOUND], ["Who?"]),
    "notes": ("Who?", [search], [SEARCH], ["Who?"]),
    "note_sum": ("Who?", [search], [SEARCH, "Found: 2 and 3.\nCalculate: 2 + 3"], ["Who?"]),
    "next_search": ("Who?", [search], [SEARCH, "Found: A.\nMissing: B?"], ["Who?"]),
    "more_pages": ("Who?", WEB, [LOOK_UP, "Found: nothing\nAnswer"], ["Who?", "https://example.com/1", "Who?"]),
    "nothing_found": ("Who?", [search], [SEARCH, "Found: nothing\nAnswer"], ["Who?"]),
    "sum_again": ("Add 10% to 50.", [], [SUM, "Steps", "It is 55.", "50 + 10%"], ["50 + 10%"]),
    "figures": ("Who?", [search], [SEARCH, FOUND], ["Who?"]),
    "arguments": ("Buy it.", [add_to_cart], [BUY, cart(12345)], [12345]),
    "hand_on": ("Who?", [search, add_to_cart], [SEARCH, FOUND], ["Who?"]),
    "answer": ("Who?", [search], [SEARCH, FOUND], ["Who?"]),
}


def without(guided, step):
    question, tools, replies, _ = WITHOUT[step]
    answers = {"figures": "It is 11,111,111.", "more_pages": "Language: English", "next_search": "Language: English"}
    answer = answers.get(step, "So.")
    return guided(question, *replies, answer, tools=tools, guidance_off=[step])


def test_every_module_is_a_listed_step():
    assert {module.name for module in pkgutil.iter_modules(steps.__path__)} == set(GUIDANCE_STEPS)


@pytest.mark.parametrize("step", GUIDANCE_STEPS)
def test_a_run_is_answered_and_replays_without_any_one_step(guided, step):
    assert without(guided, step) == WITHOUT[step][-1]
    assert guided.result.status == "answered"


@pytest.mark.parametrize(("off", "is_reminded"), [([], True), (["reminder"], False)])
def test_the_reminder_comes_with_earlier_turns(guided, off, is_reminded):
    guided("I am Mina.", NO_TOOL, "Hello.")
    guided("Who am I?", NO_TOOL, "Mina.", guidance_off=off)
    assert ("You remember everything" in guided.seen[-1]["prompt"]) is is_reminded


def test_what_every_child_knows_is_answered_with_no_search(guided):
    assert guided("What do bees make?", LOOK_UP, f"{KNOWN} yes", "Honey.", tools=[look_up]) == []
    assert (guided.result.answer, guided.result.support) == ("Honey.", "model")


def test_a_model_that_thinks_a_child_knows_anything_still_searches(guided):
    assert guided("Who?", LOOK_UP, f"{KNOWN} yes", f"{KNOWN} yes", FOUND, "So.", tools=[look_up]) == ["Who?"]


def test_the_documents_are_searched_whatever_a_child_knows(guided, monkeypatch):
    monkeypatch.setattr("tests.guide.support.KNOWN", "never asked")
    assert guided("What do bees make?", PAPERS, "Found: nothing\nAnswer", "Language: English", tools=[papers])


def test_nothing_is_handed_on_after_a_search_that_failed(guided):
    assert guided("Fail.", SEARCH, "The search failed.", tools=[search, add_to_cart]) == ["Fail."]


def test_without_nothing_found_the_answer_is_asked_for_as_usual(guided):
    without(guided, "nothing_found")
    assert "Answer it from the above" in guided.seen[-1]["prompt"]


def test_without_notes_the_answer_still_has_the_results(guided):
    guided("Where was Soseki born?", SEARCH, "In Edo.", guidance_off=["notes"])
    assert "He was born in Edo." in guided.seen[-1]["prompt"]


def test_without_sum_again_the_failure_is_told(guided):
    without(guided, "sum_again")
    assert "The tool failed" in guided.seen[-1]["prompt"]


def test_without_answer_the_model_has_its_tools_to_the_end(guided):
    without(guided, "answer")
    assert guided.seen[-1]["tools"]


def test_without_answer_the_step_limit_still_gets_one(guided):
    guided("Who?", SEARCH, "Found: A.\nMissing: B?", "Only A.", max_steps=1, guidance_off=["answer"])
    assert guided.result.answer == "Only A."


def test_with_every_step_off_the_model_goes_by_itself(guided):
    assert guided("Who?", calling("search", query="who"), "So.", guidance_off=list(GUIDANCE_STEPS)) == ["who"]


def test_an_unknown_step_is_refused():
    with pytest.raises(AgentError, match="'first_page'"):
        load_settings({"guidance_off": ["pages"]})


def test_a_variable_can_name_a_step(monkeypatch):
    monkeypatch.setenv("AGENT_GUIDANCE_OFF", "Notes")
    assert load_settings().guidance_off == ["notes"]


def test_an_export_carries_the_steps_that_were_off(guided, cli):
    without(guided, "notes")
    assert cli("runs", "replay", write("run.json", cli("runs", "export").out)).code == 0


def test_an_export_from_before_the_setting_replays(guided, cli):
    guided("Who?", SEARCH, FOUND, "So.")
    recording = cli("runs", "export").json
    del recording["settings"]["guidance_off"]
    assert cli("runs", "replay", write("old.json", json.dumps(recording))).code == 0


def test_a_run_stored_before_the_setting_replays(guided, cli, monkeypatch):
    monkeypatch.setattr("agent.config.settings._STORED", _STORED - {"guidance_off"})
    guided("Who?", SEARCH, FOUND, "So.")
    assert "guidance_off" not in cli("runs", "export").json["settings"]
