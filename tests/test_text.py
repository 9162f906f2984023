import pytest

from agent.batch.questions import cell_text
from agent.batch.scoring import auto
from agent.evidence.figures import unsupported
from agent.text.thinking import strip_thinking
from tools.calculator import calculate
from tools.calculator.refused import Refused


@pytest.mark.parametrize(
    "answer",
    [
        "It ends with </think>\nand goes on.",
        "Use `</think>`.",
        "Split on `a.</think>b`.",
        'Split on "</think>".',
        "Split on '</think>'.",
        f'Say "{"x" * 400}</think>" to it.',
        "終了タグは「</think>」です。",
        "Like so:\n```xml\n</think>\n```\nDone.",
        "Wrap it as <think>this</think>.",
    ],
)
def test_a_mention_of_the_closing_tag_stays(answer):
    assert strip_thinking(answer) == answer
    assert strip_thinking(f"<think>Hm.</think>{answer}") == strip_thinking(f"Hm.</think>{answer}") == answer


@pytest.mark.parametrize(
    "thought",
    [
        "",
        "Hm.\n",
        "Hm.\n  ",
        "考え中。",
        'It says "plums"',
        'He is 6" tall.',
        "It's ```a``` or `b`.",
        "Is </think> a tag?\n",
    ],
)
def test_any_other_ends_thinking(thought):
    assert strip_thinking(f"{thought}</think>It's plums.") == "It's plums."


@pytest.mark.parametrize(
    ("answer", "evidence", "lacking"),
    [
        ("1.234,5 in all", "1234.5", []),
        ("1 234,5 in all", "1234.5", []),
        ("7.654,3 in all", "1234.5", ["7.654,3"]),
        ("3,5 % of 1.200.000", "0.035 and 1200000", []),
        ("3.5", "3,5", []),
        ("Rooms 3,5 and 1,234", "3, 5, 1234", []),
        ("About 3,200,000, or 13%; not 60", "3218086 0.1251 64", ["60"]),
    ],
)
def test_figures(answer, evidence, lacking):
    assert [figure.text for figure in unsupported(answer, [evidence])] == lacking


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        (1.1 * 3, "It is 3.3.", "It is 3.4."),
        (10 / 3, "About 3.33.", "About 3.3."),
        (1 / 3, "33.3%", "33.4%"),
        ("3.1416", "3.14159", "3.14"),
        ("2024-03-15", "It opened on March 15th, 2024.", "It opened on March 16, 2024."),
        ("2024/3/5", "2024年3月5日です。", "It was 3/5/2024."),
        ("15.03.2024", "On 15 Mar 2024.", "On 15 May 2024."),
        ("14:30:00", "At 2:30 pm.", "At 2:30 am."),
        ("2024-03-15 14:30:00", "2024年3月15日14時30分", "March 15, 2024 at 14:31"),
        ("2.50 kg", "It weighs 2.5kg.", "It weighs 2.5 g."),
        ("-3,5 °C", "It was minus 3.5 °C.", "It was 3.5 °C."),
        (-8, "マイナス8度です。", "It was 8 degrees."),
        ("1.234,5", "It is 1,234.5.", "It is 12345."),
        (3.5, "Es sind 3,5.", "It is 35."),
        (2021, "The years 2020,2021", "2021,2020"),
        ("02:30:00", "At 2:30 a.m.", "At 2:30 pm."),
        ("15%", "0.15", "0.16"),
        ("(1,234)", "-1234", "1234"),
        ("3/15/24", "March 15, 2024", "March 15, 2025"),
        ("2024-03-15T00:00:00", "15.03.2024", "16.03.2024"),
        ("Python 3.10", "Python 3.10", "Python 3.1"),
    ],
)
def test_expected_answers_as_spreadsheets_hold_them(cell, right, wrong):
    assert auto(right, cell_text(cell)) == 1
    assert auto(wrong, cell_text(cell)) == 0


def test_the_calculator_reads_a_long_number_and_refuses_a_longer_one():
    assert calculate(f"{'9' * 3000} + 1").endswith(f"= 1{'0' * 3000}")
    with pytest.raises(Refused) as refusal:
        calculate("9" * 4990 + "万")
    assert refusal.value.reason == "too_large"
