"""Queries that the model is unsure of. A reply that is a pair comes with its surprise."""

import pytest

from tests.guide.support import add_to_cart, cart
from tests.support import write

SQL, ENGLISH = "Tool: sql", "Language: English"
NAME, TOTAL = """SELECT "fruit" FROM t WHERE "n" = 4;""", 'SELECT sum("n") FROM t;'
FRUIT = "fruit,n\nplums,4\nfigs,7\n"


@pytest.fixture
def ask(guided):
    def on_a_table(*replies, rows=FRUIT):
        guided("Which?", SQL, *replies, tools=(), data=[write("t.csv", rows)])
        return guided.result

    return on_a_table


def test_the_result_of_a_doubtful_query_is_withheld(ask):
    result = ask((TOTAL, 5), ENGLISH)
    assert result.support == "not_found"
    assert result.answer.startswith("I'm not sure")
    assert result.searched == ['sql: SELECT sum("n") FROM t']


def test_a_name_that_the_model_makes_up_is_no_doubt(ask):
    assert ask(('SELECT sum("n") AS all_told FROM t;', 4), "11.").support == "sources"


def test_a_value_that_is_spelt_like_a_keyword_excuses_no_doubt(ask):
    query = """SELECT sum("n") FROM t WHERE "fruit" = 'ON';"""
    assert ask((query, 4), ENGLISH, rows=FRUIT + "ON,1\n").answer.startswith("I'm not sure")


def test_a_sure_second_try_keeps_the_doubt_of_the_first(ask):
    assert ask(("SELECT sum(broken) FROM t;", 5), (TOTAL, 0), ENGLISH).support == "not_found"


def test_a_file_is_made_whatever_the_doubt(ask):
    assert ask((f'File: {{"save_as": "a.csv"}}\n{NAME}', 9), ENGLISH).files


def test_a_sure_reading_takes_the_place_of_a_doubtful_query(ask, guided):
    result = ask((NAME, 2.5), ("Answer: figs", 0.5), "Figs.")
    assert (result.support, result.queries) == ("sources", ["SELECT * FROM t"])
    assert "the answer is: figs" in guided.seen[-1]["prompt"]


@pytest.mark.parametrize("reading", [("Answer: figs", 2), ("Answer: pears", 0), ("Answer: figs, plums", 0)])
def test_a_reading_that_is_unsure_or_no_cell_leaves_the_query(ask, reading):
    assert ask((NAME, 2.5), reading, "Plums.").queries == [NAME[:-1]]


def test_a_sum_is_never_read_off(ask):
    assert ask((TOTAL, 2.5), "11.").queries == [TOTAL[:-1]]


def test_a_table_that_is_shown_in_part_is_not_read_off(ask):
    assert ask((NAME, 2.5), "Plums.", rows=FRUIT + "pears,1\n" * 900).queries == [NAME[:-1]]


def test_many_rows_are_given_as_they_are(ask):
    result = ask("SELECT * FROM t;", rows=FRUIT + "pears,1\n" * 4)
    assert result.answer == "| fruit | n |\n|---|---|\n| plums | 4 |\n| figs | 7 |" + "\n| pears | 1 |" * 4
    assert result.support == "sources"


def test_rows_that_were_left_out_are_said_to_be(ask):
    result = ask("SELECT * FROM t;", rows=FRUIT + "pears,1\n" * 900)
    assert result.answer.endswith(f"| pears | 1 |\n\n… ({result.answer.count(' | ') - 1} / 902)")
    assert result.support == "sources"


def test_a_run_that_gave_a_table_is_replayed_from_its_export(ask, cli):
    run = ask("SELECT * FROM t;", rows=FRUIT + "pears,1\n" * 4).run
    assert cli("runs", "replay", write("run.json", cli("runs", "export", run).out)).code == 0


def test_a_bar_in_a_cell_is_escaped(ask):
    assert ask("SELECT * FROM t;", rows=FRUIT + "a | b,1\n" * 4).answer.endswith(
        "| figs | 7 |" + "\n| a \\| b | 1 |" * 4
    )


def test_finding_nothing_does_not_depend_on_how_the_model_is_told_of_it(ask, home):
    write(home / "prompts" / "compute.toml", 'absent_value = "{{ value }} はありません。"')
    assert ask("""SELECT count(*) FROM t WHERE "fruit" = 'Osaka';""", ENGLISH).support == "not_found"


def test_a_count_of_a_value_that_no_row_has_is_not_found(ask):
    assert ask("""SELECT count(*) FROM t WHERE "fruit" = 'Osaka';""", ENGLISH).support == "not_found"


def test_what_cannot_be_drawn_is_told(guided):
    query = f'File: {{"kind": "bar"}}\n{NAME}'
    guided("Which?", "Tool: chart", query, query, "Plums.", tools=(), data=[write("t.csv", FRUIT)])
    assert (guided.result.answer, guided.result.queries) == ("Plums.", [NAME[:-1]])


def test_a_doubtful_query_that_cannot_be_drawn_is_not_told_either(guided):
    query = (f'File: {{"kind": "bar"}}\n{NAME}', 5)
    guided("Which?", "Tool: chart", query, query, ENGLISH, tools=(), data=[write("t.csv", FRUIT)])
    assert guided.result.support == "not_found"


def test_what_was_read_off_can_be_handed_on(guided):
    replies = SQL, (NAME, 2.5), "Answer: figs", "Tool: add_to_cart", cart(7), "Added."
    guided("Which, as product 7?", *replies, tools=[add_to_cart], data=[write("t.csv", FRUIT)])
    assert [step.tool for step in guided.result.steps] == ["sql", "add_to_cart"]
    assert guided.seen[-2]["tool_choice"] == "any"
    assert "Answer: figs" in guided.seen[-2]["prompt"]
