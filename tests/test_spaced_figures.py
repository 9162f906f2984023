"""Digits that are grouped with spaces, in each place that reads figures."""

import pytest
from langchain_core.messages import AIMessage

from agent import Settings
from agent.batch.scoring import SCORERS
from agent.config.prompts import Prompts
from agent.evidence.figures import unsupported
from agent.guide.steps.working import work_out
from agent.text.figures import figures_in
from tests.support import write
from tools.calculator import calculate
from tools.calculator.refused import Refused


@pytest.fixture(params=" \u00a0\u202f\u2009\u2007\u200a\u3000", ids=ascii)
def spaced(request):
    return lambda text: text.replace("_", request.param)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1_234_567 or 12_000.5", [1234567, 12000.5]),
        ("In 2024 1_200 came", [2024, 1200]),
        ("1_000-2_000", [1000, 2000]),
        ("1_234 5_678", [1234, 5678]),
        ("1_200万円", [12_000_000]),
        ("2024_100", [2024, 100]),
        ("12_34", [12, 34]),
        ("1_2345", [1, 2345]),
        ("10_20_300", [10, 20, 300]),
        ("555_123_4567", [555, 123, 4567]),
        ("12:30_100", [12, 30, 100]),
        ("2024-03-15_100", [2024, 3, 15, 100]),
        ("3.5_100", [3.5, 100]),
        ("5_100,000", [5, 100_000]),
        ("Q3_100", [100]),
        ("12\n345\t678", [12, 345, 678]),
    ],
)
def test_what_is_one_figure(text, values, spaced):
    assert [figure.value for figure in figures_in(spaced(text))] == values


@pytest.mark.parametrize(
    ("answer", "evidence", "lacking"),
    [
        ("1_234_567", "1234567", []),
        ("1,234,567", "1_234_567", []),
        ("1_234,5", "1234.5", []),
        ("1_234_568", "1234567", ["1 234 568"]),
        ("Rooms 101_102_103", "101, 102, 103", []),
        ("2_500", "2 * 500", ["2 500"]),
    ],
)
def test_what_is_unverified(answer, evidence, lacking, spaced):
    assert [figure.text for figure in unsupported(spaced(answer), [spaced(evidence)])] == lacking


def test_only_a_plain_space_may_part_two_cells_of_the_evidence():
    assert not unsupported("340", ["Plums 12 340"])
    assert unsupported("340", ["Plums 12\u202f340"])


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize(
    ("answer", "expected", "score"), [("1_234_567", "1234567", 1), ("1,234,567", "1_234_567", 1), ("9_567", "567", 0)]
)
def test_scoring(scorer, answer, expected, score, spaced):
    assert SCORERS[scorer](spaced(answer), spaced(expected)) == score


@pytest.mark.parametrize(
    ("expression", "value"),
    [("1_234_567 + 1", "1234568"), ("1_234,567 * 2", "2469.134"), ("max(1_200, 300)", "1200"), ("1_000/4", "250")],
)
def test_the_calculator(expression, value, spaced):
    assert calculate(spaced(expression)).endswith(f" = {value}")


@pytest.mark.parametrize("expression", ["12 34", "2024 100", "10 20 300", "sum(100 200)", "2 125/1000", "max(1 200,5)"])
def test_the_calculator_joins_no_separate_numbers(expression):
    with pytest.raises(Refused):
        calculate(expression)


def test_a_column(cli, spaced):
    file = write("t.csv", spaced("shop;n;price\nA;1_234_567;1_000,5\nB;2_000;3,25\n"))
    done = cli("tools", "run", "sql", "SELECT sum(n) AS n, sum(price) AS p FROM t", "--data", file)
    assert done.out == "n | p\n1236567 | 1003.75\n"


def test_the_guide_stops_a_working_at_a_long_figure(spaced):
    reply = AIMessage(spaced("It makes 1_234_567 in all"), response_metadata={"finish_reason": "stop"})
    working, _ = work_out(lambda *_, **__: reply, Prompts(Settings()), [], "How many?")
    assert working == "It makes …"


def test_a_plain_space_separates_numbers_that_a_thin_one_groups():
    assert [figure.value for figure in figures_in("Top 3 1\u2009234\u2009567 2024")] == [3, 1234567, 2024]
