import pytest

from agent.batch.markers import Case, by_text
from agent.batch.scoring import paired_interval
from agent.events import Result

RIGHT = [
    ("75 days", "The notice is 75 days [1]."),
    ("75 days", "It is 75 days, not 60 days."),
    ("75 days", "It is not 60 days but 75 days."),
    ("75 days", "No, it is 75 days. Pets aren't allowed."),
    ("75 days", "It is 60 days. Sorry, it is 75 days."),
    ("75日", "予告期間は60日ではなく75日です。"),
    ("75日", "少なくとも75日前に通知します。"),
    ("75日", "必ず75日前までに申し出なければなりません。"),
    ("75", "It is 75, not 60."),
    ("2.50 kg", "It weighs 2.5kg."),
    ("-3,5 °C", "It was minus 3.5 °C."),
    ("3.5 million yen", "It cost 3.5 million yen."),
    ("St. Louis", "It is in St. Louis."),
    ("No", "No, it is not allowed."),
    ("いいえ", "いいえ、できません。"),
    ("not allowed", "Pets are not allowed."),
    ("42", "It is 42 [1, 2]【3】［４］[^5]."),
    ("[1, 2]", "It returns [1, 2]."),
    ("8500", r"3 loads make \(8{,}500\) crates."),
    ("3.5", r"$3{,}5$"),
    ("15%", r"$15\%$"),
    ("B", "ANSWER: D\nOn second thoughts, plums.\nANSWER: B"),
    ("B", "A is late and C is later. The answer is **B**."),
    ("B", "B. A plum ripens first, I think."),
    ("B", "b"),
    ("A", "A fig is not a plum.\nANSWER: A"),
    ("(A)", "A is correct."),
    ("B", "答えはＢです。"),
    ("イ", "アイスは溶けます。答え：イ"),
]
WRONG = [
    ("75 days", "It is 60 days."),
    ("1", "It is unclear [1]."),
    ("2", "It is 7 [1, 2]."),
    ("500", r"$\boxed{8{,}500}$"),
    ("B", "ANSWER: B\nOn second thoughts, figs.\nANSWER: D"),
    ("B", "B is tempting, but the answer is D."),
    ("B", r"$\boxed{B}$ or rather $\boxed{\text{D}}$"),
    ("A", "ANSWER: D. A fig ripens first."),
    ("B", "ANSWER: B\nanswer: d"),
    ("A", "It is a fig, as you say."),
    ("B", "答え：B\n答え：D"),
    ("イ", "アイスは溶けます。答え：ウ"),
    ("not_found", "It is not_found."),
]
UNSURE = [
    ("75 days", "The notice is not 75 days."),
    ("75 days", "It isn’t, as you say, 75 days."),
    ("75 days", "It is 60 days, not 75 days."),
    ("75 days", "It is not 75 days but longer."),
    ("75 days", "75 days? It is 60 days."),
    ("75 days", "Some say 75 days. That is wrong."),
    ("75日", "予告期間は75日ではありません。"),
    ("75日", "75日ではなく、2か月です。"),
    ("75日", "75日です。訂正します。2か月です。"),
    ("75日", "75日では無い"),
    ("75 Tage", "Es sind nicht 75 Tage."),
    ("75", "It is not 75."),
    ("75", "It is 60, not 75."),
    ("2024-03-15", "It didn't open on March 15, 2024."),
    ("Paris", "Paris. No, wait, Lyon."),
    ("Paris", "Réponse: Paris\nHum.\nRéponse: Lyon"),
    ("B", "ANSWER: B\nNo, D."),
    ("75 days", "75 days is not right but close."),
    ("75 days", "75 days, not really."),
    ("75日", "75日は、予告期間ではなく支払期限です。"),
    ("B", "It is not B."),
    ("D", "B or D"),
    ("D", "A) pears\nB) plums\nC) dates\nD) figs"),
]


def outcome(expected, answer, method="auto"):
    return by_text(method, Case("?", expected, ""), Result("", "", "answered", answer)).outcome


@pytest.mark.parametrize(("expected", "answer"), RIGHT)
def test_right(expected, answer):
    assert outcome(expected, answer) == "right"


@pytest.mark.parametrize(("expected", "answer"), WRONG)
def test_wrong(expected, answer):
    assert outcome(expected, answer) == "wrong"


@pytest.mark.parametrize(("expected", "answer"), UNSURE)
def test_unsure(expected, answer):
    assert outcome(expected, answer) == "unsure"


@pytest.mark.parametrize(
    "mark", ["{,}", r"\,", r",\!", r"\;", r"\ ", "~", r"{\,}", r"\text{,}", r"\thinspace ", "{,} "]
)
def test_thousands_in_latex(mark):
    assert outcome("1234567", rf"$\boxed{{1{mark}234{mark}567}}$") == "right"


def test_a_citation_does_not_spoil_an_exact_answer():
    assert outcome("Paris", "Paris [1].", "exact") == "right"


def test_the_paired_interval_is_agresti_and_mins():
    """With 12 better and 4 worse of 50, it is 8/52 ± 1.96 √(17 - 64/52) / 52."""
    assert paired_interval([1] * 12 + [-1] * 4 + [0] * 34) == pytest.approx((0.0042, 0.3035), abs=1e-4)
