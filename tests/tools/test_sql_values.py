"""What a model is told of a table's values."""

import pytest

from agent import Agent
from agent.testing import ScriptedModel
from tests.support import write

LONG = "depot,n\n" + "".join(f"{'North Quay' if n % 2 else 'South'},{n}\n" for n in range(900))


def described(content):
    with Agent(ScriptedModel([]), data=[write("t.csv", content)]) as agent:
        return next(tool.description for tool in agent.tools if tool.name == "sql")


def test_a_small_table_is_shown_whole():
    assert '"depot" | "n"\n' + "".join(f"d{n} | {n}\n" for n in range(20)) in described(
        "depot,n\n" + "".join(f"d{n},{n}\n" for n in range(20))
    )


def test_a_long_table_shows_its_ends_and_its_kinds():
    assert "South | 2\n…\nNorth Quay | 899\ndepot holds 'North Quay', 'South'." in described(LONG)


@pytest.mark.parametrize("condition", ["depot = 'north'", "\"depot\" IN ('South', 'Nrth Quay')", "t.DEPOT='Quay'"])
def test_a_value_that_is_nearly_there_is_an_error_that_names_it(cli, condition):
    done = cli("tools", "run", "sql", "--data", write("t.csv", LONG), f"SELECT count(*) FROM t WHERE {condition}")
    assert "The column has 'North Quay'." in done.err


def test_a_value_that_is_not_there_at_all_gives_its_zero(cli):
    done = cli(
        "tools", "run", "sql", "--data", write("t.csv", LONG), "SELECT count(*) AS n FROM t WHERE depot = 'Hill'"
    )
    assert done.out == "n\n0\n(No row has exactly depot = 'Hill'.)\n"


@pytest.mark.parametrize(
    ("values", "is_a_measure"),
    [
        (["99 kg (218 lb)", "157 kg", "-"], True),
        (["157 (48)", "99 (30)"], True),
        (["2 GB", "300 MB"], False),
        (["3 May 1993", "14 June 1994"], False),
        (["1859–1864", "1864–1869"], False),
    ],
)
def test_numbers_with_one_unit_are_said_to_be_compared_as_numbers(values, is_a_measure):
    told = described("n,size\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values)))
    assert ('first_number("size")' in told) is is_a_measure


def test_the_first_number_of_a_text(cli):
    numbers = {
        "73 kg (161 lb)": "73",
        "1,234,567 t": "1234567",
        "−5 °C": "-5",
        "Top-10": "10",
        "No.5": "5",
        "-": "NULL",
    }
    query = "SELECT " + ", ".join(f"first_number('{text}')" for text in numbers)
    assert " | ".join(numbers.values()) in cli("tools", "run", "sql", "--data", write("t.csv", LONG), query).out


@pytest.mark.parametrize("text", ["1,5 kg", "1:55.4"])
def test_a_first_number_that_could_be_misread_is_an_error(cli, text):
    assert cli("tools", "run", "sql", "--data", write("t.csv", LONG), f"SELECT first_number('{text}')").code
