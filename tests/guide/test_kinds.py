"""A person's own tool is guided by what it declares, whatever it and its arguments are called."""

import json

import pytest

from agent import tool
from tests.guide.support import NO_TOOL, browse, calling, fits, look_up
from tests.support import write

TABLE_EXAMPLE, ATTACHED_EXAMPLE = "Which branch lent the most books", "How many desks did we agree"


def choosing(name):
    return f"Tool: {name}"


def own(name, **options):
    def function(what: str) -> str:
        """Do it."""
        return "42"

    return tool(name, **options)(function)


def test_a_search_and_a_tool_that_opens_its_pages(guided):
    replies = choosing("look_up"), "Found: nothing\nAnswer", "Found: 110 chapters.\nAnswer", "110."
    guided("How long?", *replies, tools=[look_up, browse])
    assert [step.input for step in guided.result.steps] == [
        {"words": "How long?"},
        {"address": "https://example.com/1", "text": "How long?"},
        {"address": "https://example.com/2", "text": "How long?"},
    ]
    assert "Kokoro: It has 110 chapters." in guided.seen[1]["prompt"]


@pytest.mark.parametrize(("question", "is_offered"), [("Who?", False), ("Read https://example.com", True)])
def test_a_tool_that_opens_pages_is_a_first_choice_only_with_an_address(guided, question, is_offered):
    guided(question, NO_TOOL, "So.", tools=[look_up, browse])
    assert fits(guided.seen[0]["grammar"], choosing("browse")) is is_offered


def test_arguments_called_url_and_find_make_no_tool_open_pages(guided):
    def grep(url: str, find: str) -> str:
        """Find a text in a repository."""
        return "42"

    replies = choosing("look_up"), "Found: A.\nAnswer", choosing("grep"), calling("grep", url="repo", find="tea"), "So."
    guided("Is tea in repo?", *replies, tools=[look_up, grep])
    assert guided.seen[-1]["tools"]


def test_a_tool_for_sql_has_the_head_start_and_the_example(guided):
    guided("Total?", NO_TOOL, "So.", tools=[own("warehouse", kind="sql")])
    assert " warehouse" in guided.seen[0]["logit_bias"]
    assert TABLE_EXAMPLE in guided.seen[0]["prompt"]


def test_the_name_sql_gives_no_head_start(guided):
    guided("Total?", NO_TOOL, "So.", tools=[own("sql")])
    assert " sql" not in guided.seen[0]["logit_bias"]


def test_a_calculator(guided):
    guided("6 sevens?", choosing("abacus"), "Sum: 6 * 7", "42.", tools=[own("abacus", kind="calculator")])
    assert guided.result.steps[0].input == {"what": "6 * 7"}


def test_a_search_of_documents_has_their_example(guided):
    guided(
        "Who?",
        choosing("wiki"),
        "Found: 42\nAnswer",
        "Quote: 42\nAnswers it: yes",
        "42.",
        tools=[own("wiki", kind="docs")],
    )
    assert "a fact from their documents" in guided.seen[0]["prompt"]


@pytest.mark.parametrize(("kind", "is_shown"), [(None, True), ("read_file", False)])
def test_the_example_of_a_whole_attachment_is_not_shown_beside_a_reader(guided, kind, is_shown):
    guided("Who?", NO_TOOL, "So.", tools=[own("viewer", kind=kind)], files=[{"name": "a.txt", "text": "Mina."}])
    assert (ATTACHED_EXAMPLE in guided.seen[0]["prompt"]) is is_shown


def test_a_run_stored_with_inputs_and_roles_replays(guided, cli):
    @tool(kind="fetch", find_argument="find")
    def fetch(url: str, find: str = "") -> str:
        """Open."""
        return "[1] It has 110 chapters."

    files = {"data": [write("t.csv", "a\n1\n")], "docs": [write("notes/a.txt", "Hello.")], "drop_tool": ["chart"]}
    guided("How long?", choosing("look_up"), "Found: 110.\nAnswer", "110.", tools=[look_up, fetch], **files)
    inputs = {"search": "query", "docs": "query", "calculator": "arithmetic"}
    roles = {"fetch": "opens", "sql": "computes", "list_files": "reads", "read_file": "reads"}
    recording = cli("runs", "export").json
    for metadata in (definition["metadata"] for definition in recording["setup"]["tools"]):
        kind, _ = metadata.pop("kind"), metadata.pop("find")
        metadata |= {"input": inputs.get(kind), "role": roles.get(kind)}
    replayed = cli("runs", "replay", write("old.json", json.dumps(recording)))
    assert replayed.code == 0, replayed.err
