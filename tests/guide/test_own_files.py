"""Guided answers from a person's documents and tables."""

import pytest

from agent import context, tool
from tests.guide.support import PAPERS, TABLE, fits, papers, table
from tests.support import write

FOUND = "Found: Fuji is 3,776m.\nAnswer"
QUOTED = "Quote: fuji: Fuji is a mountain.\n  | Height | 3,776m |\nAnswers it: "


def test_an_answer_cites_the_passage_that_it_quoted(guided):
    guided("How high is Fuji?", PAPERS, FOUND, f"{QUOTED}yes", "It is 3,776m.", tools=[papers])
    assert guided.result.answer == "It is 3,776m. [2]"
    assert guided.result.support == "sources"
    assert [source.quote for source in guided.result.sources if source.cited] == ["| Height | 3,776m |"]


@pytest.mark.parametrize("quote", ["Fuji is a volcano.", "", "Fuji is a mountain. | Height"])
def test_only_words_of_a_passage_can_be_quoted(guided, quote):
    guided("How high is Fuji?", PAPERS, FOUND, f"{QUOTED}yes", "So.", tools=[papers])
    assert not fits(guided.seen[2]["grammar"], f"Quote: {quote}\nAnswers it: yes")


def test_the_words_that_are_judged_are_those_behind_the_note(guided):
    guided(
        "What of it?",
        PAPERS,
        "Found: It is green.\nAnswer",
        "Quote: tea: Tea is green.\nAnswers it: yes",
        "So.",
        tools=[papers],
    )
    assert not fits(guided.seen[2]["grammar"], f"{QUOTED}yes")


def test_a_quotation_that_does_not_answer_is_a_decline(guided):
    guided("How old is Fuji?", PAPERS, FOUND, f"{QUOTED}no", "Language: English", tools=[papers])
    assert (guided.result.support, guided.result.answer) == ("not_found", "I couldn't find the answer to that.")


def test_a_long_attachment_is_not_read_again_for_the_answer(guided):
    files = [{"name": "long.txt", "text": "A long, long text.\n" * 20_000}]
    guided("How high is Fuji?", PAPERS, FOUND, f"{QUOTED}yes", "So.", tools=[papers], files=files)
    assert "A long, long text." not in guided.seen[-1]["prompt"]


@pytest.mark.parametrize(
    ("query", "is_allowed"),
    [
        ("""SELECT "fruit" FROM sales WHERE "unit price" > 1 AND fruit = 'a "b";';""", True),
        ('SELECT "price per unit" FROM sales;', False),
        ("SELECT `fruit` FROM sales;", False),
        ("You could use SELECT fruit;", False),
        ("SELECT 1 FROM sale;", False),
        ("SELECT 'a' FROM sale WHERE fruit = 'b';", False),
        ("SELECT 1 FROM sales WHERE fruit = 'SHIPPED FROM York';", True),
        ("SELECT 1 FROM sales JOIN salesmen USING (fruit);", False),
        ('SELECT extract(year FROM "fruit") FROM (SELECT * FROM sales) s;', True),
        ("WITH own AS (FROM sales) SELECT 1 FROM own;", True),
        ("SELECT 1; SELECT 2;", False),
    ],
)
def test_a_query_is_one_select_with_real_names_in_its_quotes(guided, query, is_allowed):
    guided("Total?", TABLE, "SELECT 1;", "42.", tools=[table])
    assert fits(guided.seen[1]["grammar"], query) is is_allowed


def test_an_apostrophe_in_a_name_starts_no_value(guided):
    races = tool("table", kind="sql", description='Query.\nraces("Women\'s winner")')(lambda q: "42")
    guided("Who?", TABLE, "SELECT 1;", "42.", tools=[races])
    grammar = guided.seen[1]["grammar"]
    assert fits(grammar, """SELECT 1 FROM races WHERE "Women's winner" = 'Ann FROM York';""")
    assert not fits(grammar, """SELECT "Women's winner" FROM race;""")


def test_a_query_that_fails_is_written_again(guided):
    assert guided("Total?", TABLE, "SELECT broken;", "SELECT 1;", "42.", tools=[table]) == ["SELECT broken", "SELECT 1"]
    assert "It gave: No such column." in guided.seen[2]["prompt"]


def test_a_result_of_one_line_is_a_result(guided):
    guided("Total?", TABLE, "SELECT 1;", "42.", tools=[tool("table", kind="sql", description="Query.")(lambda q: "42")])
    assert guided.result.support == "sources"


@pytest.mark.parametrize(
    "queries", [["SELECT broken;"] * 2, [f"SELECT {n} broken;" for n in range(3)], ["SELECT nothing;"]]
)
def test_no_rows_or_queries_that_keep_failing_end_in_a_decline(guided, queries):
    guided("Total?", TABLE, *queries, "Language: English", tools=[table])
    assert guided.result.support == "not_found"


@pytest.mark.parametrize(
    ("name", "options", "made"), [("sql", '{"save_as": "all.csv"}', "all.csv"), ("chart", '{"kind": "bar"}', ".png")]
)
def test_a_query_can_end_in_a_file(guided, name, options, made):
    replies = f"Tool: {name}", f'File: {options}\nSELECT "fruit", "n" FROM t;', "Language: English"
    guided("Make it.", *replies, tools=(), data=[write("t.csv", "fruit,n\nplums,4\nfigs,7\n")])
    assert guided.result.files[0].endswith(made)
    assert guided.result.answer.startswith("I made this file: ")


def test_what_the_documents_gave_is_not_handed_to_a_query(guided):
    guided("How high is Fuji?", PAPERS, FOUND, f"{QUOTED}yes", "It is 3,776m.", tools=[papers, table])
    assert guided.result.answer == "It is 3,776m. [2]"


def test_an_answer_in_two_steps_cites_both(guided):
    @tool(kind="search")
    def web(words: str) -> str:
        """Search."""
        name, text = ("Edo", "It has 6,960 people.") if "Edo" in words else ("Soseki", "His birth town is Edo.")
        return f"[{context().cite(name, f'https://example.com/{name}')}] {name}: {text}"

    notes = "Found: Soseki's birth town is Edo.\nMissing: Edo", "Found: Edo has 6,960 people.\nAnswer"
    guided("How big is Soseki's town?", "Tool: web", *notes, "Soseki's birth town: 6,960.", tools=[web])
    assert (guided.result.support, guided.result.answer[-6:]) == ("sources", "[1][2]")
