import json

import pytest

from agent.batch.scoring import SCORERS, interval
from tests.support import write

CASES = "question,expected,family\nsum,42,maths\ncity,東京,places\n"


@pytest.mark.parametrize(
    ("scorer", "answer", "expected", "score"),
    [
        ("auto", "6 times 7 is 42.", "42", 1),
        ("auto", "42, or maybe 43", "42", 0),
        ("auto", "-42", "42", 0),
        ("auto", "１万２０００円", "12,000", 1),
        ("auto", "3.14159", "3.14", 1),
        ("auto", "Romeo", "Rome", 0),
        ("auto", "3.14 m", "14 m", 0),
        ("exact", "-5 degrees", "5 degrees", 0),
        ("exact", "C#", "C++", 0),
        ("auto", "Vitamin C is the one", "Vitamin A", 0),
        ("auto", "Vitamin A is the one", "Vitamin A", 1),
        ("auto", "It's 15%.", "0.15", 1),
        ("auto", "It is .5", "0.5", 1),
        ("exact", "The Nile.", "nile", 1),
        ("f1", "東京都", "東京", 0.8),
    ],
)
def test_scores(scorer, answer, expected, score):
    assert SCORERS[scorer](answer, expected) == score


def test_the_interval_is_wilsons():
    assert interval([1] * 8 + [0] * 2) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_compares_models_and_sets_the_exit_code(model, cli):
    model.says(lambda request: "東京 42" if request["model"] == "good" else "<script>alert(1)</script> 42")
    page = write("report.html", "")
    flags = ["-m", "openai:good", "-m", "openai:poor", "--json", "--report", page]
    done = cli("eval", write("cases.csv", CASES), *flags, "--need", "0.8")
    good, poor = map(json.loads, done.out.splitlines())
    assert done.code == 1
    assert good["score"] == 1
    assert [family["score"] for family in poor["families"]] == [1, 0]
    assert "&lt;script&gt;" in page.read_text(encoding="utf-8")
    assert "<script" not in page.read_text(encoding="utf-8")
    assert "<td>city</td><td>100.0%</td><td>0.0%</td>" in page.read_text(encoding="utf-8")
    assert cli("eval", "cases.csv", "-m", "openai:poor", "--need", "0.5").code == 0
    assert cli("eval", "cases.csv", "--report", "cases.csv").code == 2


def test_compares_memory_kinds_and_leaves_the_session_alone(model, cli):
    cli("ask", "It is 42", "-s", "a")
    model.says(lambda request: "42" if "42" in str(request["messages"][1:]) else "No idea")
    done = cli("eval", write("cases.csv", CASES), "-s", "a", "--memory", "none", "--memory", "auto", "--json")
    assert [json.loads(line)["score"] for line in done.out.splitlines()] == [0, 0.5]
    assert cli("sessions", "show", "a").out.count("user: ") == 1
