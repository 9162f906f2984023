"""What counts as lacking evidence, and which words are quoted. No run is needed."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent.evidence.declining import read_mark, without_mark
from agent.evidence.support import Evidence
from agent.messages.signature import Signature
from agent.messages.transcript import QUOTES

TOOLS = {name: Signature(name, "", {}, kind) for name, kind in [("s", "search"), ("c", "calculator"), ("q", "sql")]}
PLUMS, FIGS = "Crate 7 holds 412 plums from the north orchard.", "Crate 9 holds 385 figs from the south orchard."
JAPANESE = "倉庫は川沿いにある。解約は七十五日前までに書面で通知しなければならない。"


def grounds(question, steps, answer, **notes):
    messages = [HumanMessage(question)]
    for tool, argument, result in steps:
        listed = [{"title": f"T{n}", "url": f"u{n}", "number": n} for n in (1, 2) if f"[{n}]" in result]
        messages.append(AIMessage("", tool_calls=[{"name": tool, "args": {"x": argument}, "id": "a"}]))
        messages.append(ToolMessage(result, tool_call_id="a", artifact=listed or None))
    return Evidence(messages, tools=TOOLS).grounds_of(AIMessage(answer, additional_kwargs=notes))


def found(*texts):
    return [("s", "words", "\n".join(f"[{n}] T{n}: {text} <u{n}>" for n, text in enumerate(texts, 1)))]


def summed(expression):
    return "c", expression, f"{expression} = {eval(expression):.10g}"


@pytest.mark.parametrize(
    ("source", "answer", "is_invented"),
    [
        (PLUMS, 'It says "all fruit must be destroyed by Friday noon" [1].', True),
        (PLUMS, "It says “holds 412 plums from the south orchard” [1].", True),
        (PLUMS, "It says 'every plum wasn't fit to be sold' [1].", True),
        (PLUMS, "It says ‘every plum was rotten on that day’ [1].", True),
        (PLUMS, "It's the crate that holds all the growers' plums [1].", False),
        (PLUMS, "It says [1]:\n> every plum was rotten on that day", True),
        (PLUMS, '{"says": "It says \\"every plum was rotten on the day\\""}', True),
        (JAPANESE, "「解約はいつでも電話で通知すればよいものとする」とあります[1]。", True),
        (PLUMS, 'It says "crate 7 holds … plums from the North orchard," [1].', False),
        (PLUMS, 'See "The Lives and Times of Orchard Keepers" [1].', False),
        (PLUMS, 'Run `echo "every plum was rotten on the day"` [1].', False),
        (PLUMS, 'You asked "how are the plums getting on" [1].', False),
        (PLUMS, '{"says": "the crate is quite full of plums"}', False),
        (PLUMS, "Il dit « la caisse 7 contient 412 prunes du verger nord » [1].", False),
        (PLUMS, "「七番の箱には北の果樹園のすももが入っている」とあります[1]。", False),
        (JAPANESE, 'It says "notice must be given in writing beforehand" [1].', False),
        (JAPANESE, "いわゆる「解約予告期間」のことです[1]。", False),
    ],
)
def test_quotations(source, answer, is_invented):
    assert bool(grounds("How are the plums getting on?", found(source), answer).unverified) == is_invented


@pytest.mark.parametrize(
    ("question", "expression", "miscopied"),
    [
        ("What is 738291 times 604817?", "738291 * 604871", "604871"),
        ("What is 15% of 8,400?", "0.15 * 84000", "84000"),
        ("What is 15% of 8,400?", "0.15 * 4800", "4800"),
        ("Add 19.99 and 5.25", "19.89 + 5.25", "19.89"),
        ("年収は1,250万円。その3割は？", "1250000 * 0.3", "1250000"),
        ("Which is more, 1,234 or 99?", "max(1,234)", None),
        ("What is 15% of 8,400?", "8400 * 15 / 100", None),
        ("8,400 with 15% on top?", "8400 * 1.15", None),
        ("It costs 325 a day. And a year?", "325 * 365", None),
        ("I earn 1250 a month and spend 3275 a year. What is left?", "15000 - 3275", None),
        ("I had 125, got 30 and lost 20. Twice that?", "135 * 2", None),
        ("3.2 million over 480 shops?", "3200000 / 480", None),
        ("How many km are 26.2 miles?", "26.2 * 1.60934", None),
    ],
)
def test_numbers_in_a_sum(question, expression, miscopied):
    step = summed(expression)
    assert grounds(question, [step], f"It is {step[2].split()[-1]}.").unverified[:1] == [miscopied] * bool(miscopied)


@pytest.mark.parametrize(
    ("query", "lacking"),
    [
        ("SELECT name FROM t WHERE id = 48231", ["48231"]),
        ("SELECT name FROM t WHERE id = 48213 AND year = 2014", ["2014"]),
        ("SELECT name FROM t WHERE id = 48213 AND year <= 2014 LIMIT 215", []),
        ("SELECT name FROM t WHERE id = 48213 AND day < '2014-12-31'", []),
    ],
)
def test_numbers_in_a_query(query, lacking):
    assert grounds("Who had order 48213 before 2015?", [("q", query, "name\nIda")], "Ida.").unverified == lacking


@pytest.mark.parametrize(
    ("source", "answer", "lacking"),
    [
        (JAPANESE, "75日前です[1]。", []),
        (JAPANESE, "57日前です[1]。", ["57"]),
        ("契約日は令和6年4月1日。", "2024年4月1日です[1]。", []),
        ("Signed on March 14, FY2024.", "2024年3月14日です[1]。", []),
        ("Revenue (in millions): 4,512", "$4.5 billion [1].", []),
        ("Revenue (in thousands): 4,512", "$4.5 billion [1].", ["4.5 billion"]),
        ("売上高（単位：百万円） 4,512", "45億1,200万円です[1]。", []),
        ("The rate is .235", "23.5パーセントです[1]。", []),
        (PLUMS, "### 4. Plums\n**5.** Stock\n(6) Crates\n③412個[1]\n８．以上", []),
        (PLUMS, "950. [1]", ["950"]),
        (PLUMS, "https://depot.example/によると950個です[1]。", ["950"]),
        (PLUMS, "The notice is 2 months [1].", ["2"]),
        (PLUMS, "There is fruit [1, 2].", []),
    ],
)
def test_figures_in_other_forms(source, answer, lacking):
    assert grounds("?", found(source, FIGS), answer).unverified == lacking


@pytest.mark.parametrize(("answer", "lacking"), [("In 2025, 3 were over 30 days late.", []), ("4 were.", ["4"])])
def test_a_querys_conditions_and_its_number_of_rows_are_evidence(answer, lacking):
    step = "q", "SELECT name FROM t WHERE days > 30 AND year(day) = 2025", "name\nIda\nBo\nCy"
    assert grounds("Who was late last year?", [step], answer).unverified == lacking


def test_a_miscopied_number_spoils_later_sums_until_it_is_put_right():
    steps = [*found(PLUMS, FIGS), summed("421 + 385"), summed("806 * 2")]
    assert "421" in grounds("Twice both?", steps, "1612.").unverified
    corrected = grounds("Twice both?", [*steps, summed("(412 + 385) * 2")], "1594.")
    assert corrected.support == "sources"
    assert corrected.sums == ["(412 + 385) * 2 = 1594"]


@pytest.mark.parametrize(
    ("answer", "lacking"),
    [
        ("412 plums [2] and 385 figs [1].", ["[1]", "[2]"]),
        ("412 plums and 385 figs [1][2].", []),
        ("Plums [3].", ["[3]"]),
    ],
)
def test_marks(answer, lacking):
    assert grounds("Both?", found(PLUMS, FIGS), answer).unverified == lacking


@pytest.mark.parametrize(("answer", "support"), [("412 plums [1].", "unsupported"), ("Use a[1] of [1, 2].", "model")])
def test_a_mark_with_no_search(answer, support):
    assert grounds("Plums?", [], answer).support == support


@pytest.mark.parametrize(
    ("text", "answer", "quote"),
    [
        (f"We are by a river. {PLUMS} Call us.", "There are 412. [1]", PLUMS),
        (f"{FIGS}\n  {PLUMS}\n  Call us.", "According to [1], there are 412 plums.", PLUMS),
        (JAPANESE, "解約は書面で通知します[1]。", JAPANESE[10:]),
        (JAPANESE, "In writing [1].", JAPANESE),
    ],
)
def test_the_quote(text, answer, quote):
    assert grounds("?", found(text), answer).sources[0].quote == quote


@pytest.mark.parametrize(("chosen", "quote"), [("by  a\nriver", "by a river"), ("by the sea", PLUMS)])
def test_a_chosen_quote_is_checked(chosen, quote):
    steps = found(f"We are by a river. {PLUMS}")
    assert grounds("?", steps, "412 plums [1].", **{QUOTES: {"1": chosen}}).sources[0].quote == quote


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("[[NOT_FOUND]] Nothing on Dr. Voss was found. She probably left.", ("Nothing on Dr. Voss was found.", True)),
        ("**[[NOT_FOUND]]** 記載がありません。倒産したようです。", ("記載がありません。", True)),
        ("Nothing was found. [NOT_FOUND]", ("Nothing was found.", True)),
        ("412 plums [1]. [[NOT_FOUND]] Figs aren't listed.", ("412 plums [1]. Figs aren't listed.", False)),
        ("The status is NOT_FOUND.", ("The status is NOT_FOUND.", False)),
    ],
)
def test_the_mark_of_not_finding(reply, read):
    assert read_mark(reply) == read


def test_no_part_of_the_mark_or_a_guess_is_in_a_draft():
    reply = "[[NOT_FOUND]] It isn't there. Perhaps 12."
    assert all("It isn't there.".startswith(without_mark(reply[:end]).strip()) for end in range(len(reply) + 1))
