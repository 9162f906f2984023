"""Guided runs. The replies are scripted, but each must pass the real grammar of its call, and each run must replay."""

import json

import pytest
from langchain_core.messages import AIMessage

from agent.config.loading import load_settings
from agent.loop.runner import Runner
from agent.models.abilities import Abilities
from agent.models.backend import Backend
from agent.toolbox.define import tool
from tests.guide.support import NO_TOOL, SEARCH, SUM, Scripted, add_to_cart, cart, fits, papers, search
from tests.support import write


def test_the_first_search_is_the_question_and_a_note_gives_the_next(guided):
    assert guided(
        "Where was the author of Kokoro born?",
        SEARCH,
        "Found: Kokoro is by Soseki.\nMissing: Where was Soseki born?",
        "Found: Soseki was born in Edo.\nAnswer",
        "He was born in Edo.",
    ) == ["Where was the author of Kokoro born?", "Where was Soseki born?"]
    assert "Known: Kokoro is by Soseki." in guided.seen[2]["prompt"]
    last = guided.seen[-1]
    assert "He was born in Edo" in last["prompt"]
    assert "Rice" not in last["prompt"]
    assert not last["tools"]


def test_two_findings_go_to_the_calculator(guided):
    assert guided(
        "富士山は立山より何メートル高い？",
        SEARCH,
        "Found: 富士山は3,776m。\nMissing: 立山の標高は？",
        "Found: 立山は3,015m。\nCalculate: 3776 - 3015",
        "761m高いです。",
    ) == ["富士山は立山より何メートル高い？", "立山の標高は？", "3776 - 3015"]


def test_searching_stops_when_it_finds_nothing_new(guided):
    replies = SEARCH, "Found: nothing\nMissing: fewer", "Found: nothing\nMissing: other", "Language: English"
    assert guided("Who won?", *replies) == ["Who won?", "fewer"]


def test_a_failed_search_is_told_to_the_person(guided):
    assert guided("Fail.", SEARCH, "The search key was refused.") == ["Fail."]
    assert "search failed:\nThe key was refused." in guided.seen[-1]["prompt"]


def test_a_model_that_is_unsure_of_the_tool_first_says_what_is_wanted(guided):
    assert guided("Three films?", (SEARCH, 0.5), f"Wants: ideas\n{NO_TOOL}", "Ran, Ikiru, Yojimbo.") == []
    assert guided.seen[0]["prompt"] == guided.seen[1]["prompt"]  # so it is read only once
    assert not fits(guided.seen[1]["grammar"], f"Wants: films\n{SEARCH}\nQuery: films")


def test_a_follow_up_is_reworded_and_a_first_question_is_not(guided):
    guided("Who wrote Kokoro?", NO_TOOL, "Soseki.")
    assert not fits(guided.seen[0]["grammar"], f"{SEARCH}\nQuery: Kokoro")
    assert not fits(guided.seen[0]["grammar"], f"{SEARCH}\nQuery:")
    routing = f"{SEARCH}\nQuery:", f"Wants: a place\n{SEARCH}\nQuery: Where was Soseki born?"
    replies = *routing, "Found: In Edo.\nAnswer", "In Edo."
    assert guided("Where was he born?", *replies) == ["Where was Soseki born?"]
    assert "assistant: Soseki." in guided.seen[0]["prompt"]


def test_the_calculator_does_the_last_sum_of_a_working_with_any_numbers(guided):
    assert guided("12 gallons in litres?", SUM, "Steps", "12 * 3.785 = 45.42.", "12 * 3.785 =", "45.42 l.") == [
        "12 * 3.785"
    ]


def test_a_working_ends_at_a_figure_too_long_for_the_head(guided):
    working = "We multiply 738 by 617 and get 440,123. Next we add the partial products."
    assert guided("738 times 617?", SUM, "Steps", working, "738 * 617", "455346.") == ["738 * 617"]
    assert guided.result.steps[0].thought == "We multiply 738 by 617 and get …"
    assert "440,1" not in guided.seen[-1]["prompt"]


def test_long_figures_in_a_question_go_straight_to_the_calculator(guided):
    assert guided("738291 times 604817?", SUM, "738291 * 604817", "446530947747.") == ["738291 * 604817"]


def test_a_long_sum_in_an_answer_is_done_again_by_the_calculator(guided):
    replies = SEARCH, "Found: 3,776m。\nAnswer", "積は11,111,111です。", "3776 * 3015", "積は11,384,640です。"
    assert guided("富士山は立山より何メートル高い？", *replies)[1:] == ["3776 * 3015"]


def test_a_refused_sum_is_written_again(guided):
    assert guided("Add 10% to 50.", SUM, "Steps", "It is 55.", "50 + 10%", "50 * 1.1", "55.") == [
        "50 + 10%",
        "50 * 1.1",
    ]


def test_a_made_up_argument_is_asked_for(guided):
    replies = "Tool: add_to_cart", cart(12345), "None given.\nguessed", "Which product?"
    assert guided("Buy that novel.", *replies, tools=[add_to_cart]) == []
    assert guided.result.answer == "Which product?"


@pytest.mark.parametrize(
    ("question", "judged"), [("商品１２をカートに", []), ("Add product twelve.", ["Twelve is 12.\ngiven"])]
)
def test_a_given_argument_is_used(guided, question, judged):
    assert guided(question, "Tool: add_to_cart", cart(12), *judged, "Done.", tools=[add_to_cart]) == [12]


def test_a_finding_can_go_on_to_a_persons_own_tool(guided):
    replies = SEARCH, "Found: It is 7.\nAnswer", "Tool: add_to_cart", cart(7), "Done."
    assert guided("Check 7, then buy it.", *replies, tools=[search, add_to_cart]) == ["Check 7, then buy it.", 7]


def test_with_no_native_calls_the_chosen_tool_is_called_in_react_text(guided):
    call, answer = (
        'Thought: Buy.\nAction: add_to_cart\nAction Input: {"product": 7}',
        "Thought: So.\nFinal Answer: OK",
    )
    assert guided("Buy 7.", "Tool: add_to_cart", call, answer, tools=[add_to_cart], native=False) == [7]
    assert not fits(guided.seen[1]["grammar"], answer)


@pytest.mark.parametrize(
    "replies",
    [
        [SEARCH, "Found: nothing\nAnswer", "Language: English"],
        [SUM, "It is 2.", "1 + 1", "Arr."],
        ["Tool: add_to_cart", cart(5), "None given.\nguessed", "Arr?"],
    ],
)
def test_every_call_is_given_the_system_text(guided, replies):
    tools = [add_to_cart] if isinstance(replies[1], AIMessage) else [search]
    guided("Well?", *replies, tools=tools, system="Talk like a {{ pirate }}.")
    assert all("Talk like a {{ pirate }}." in call["prompt"] for call in guided.seen)


def test_only_steps_think(guided):
    guided("Who?", SEARCH, "Found: A.\nAnswer", "Nobody.", reasoning_effort="low")
    assert [call["reasoning_effort"] for call in guided.seen] == [None, None, "low"]


def test_the_step_limit_still_gets_an_answer(guided):
    assert guided("Who?", SEARCH, "Found: A.\nMissing: B?", "Only A.", max_steps=1) == ["Who?"]
    assert guided.result.status == "limit"
    assert guided.result.answer == "Only A."


def test_without_guidance_the_model_gets_the_tools_at_once(guided):
    assert guided("Buy it.", cart(12345), "Done.", tools=[add_to_cart], guidance="none") == [12345]


def test_nothing_found_is_said_in_the_persons_language_and_can_hold_no_guess(guided):
    guided("ゼルマ社の社長は誰？", SEARCH, "Found: nothing\nAnswer", "Language: Japanese")
    assert guided.result.answer == "お探しの答えは見つかりませんでした。"
    assert guided.result.support == "not_found"
    assert not fits(guided.seen[-1]["grammar"], "Language: Japanese. It is Mina.")


@pytest.mark.parametrize(("system", "is_allowed"), [(None, False), ("Answer in Russian.", True)])
def test_a_decline_is_in_the_questions_script_unless_instructions_may_name_another(guided, system, is_allowed):
    guided("ルガンスクの通貨は", SEARCH, "Found: nothing\nAnswer", "Language: Japanese", system=system)
    assert fits(guided.seen[-1]["grammar"], "Language: Russian") is is_allowed


def test_a_plain_sum_needs_no_working(guided):
    assert guided("15% of 8,400?", SUM, "Sum: 8400 * 15 / 100", "1,260.") == ["8400 * 15 / 100"]


@pytest.mark.parametrize("address", ["john@example.com", "CA", ""])
def test_a_text_that_only_brushes_the_question_is_judged(guided, address):
    def pay(to: str) -> str:
        """Pay."""

    call = AIMessage("", tool_calls=[{"name": "pay", "args": {"to": address}, "id": "1"}])
    replies = "Tool: pay", call, "None given.\nguessed", "To whom?"
    assert guided("Can you pay the plumber at Example Corp?", *replies, tools=[pay]) == []


def test_a_tool_called_none_is_not_no_tool(guided):
    assert guided("Hello!", NO_TOOL, "Hi.", tools=[tool("none")(add_to_cart.func)]) == []
    assert not guided.seen[-1]["tools"]


def test_with_a_schema_a_made_up_argument_fails_the_run():
    chat = Scripted(replies=["Tool: add_to_cart", cart(12345), "None given.\nguessed"])
    backend = Backend(chat, "x", Abilities(grammar=True), in_process=True)
    with Runner(load_settings({"schema": {"type": "object"}}), [add_to_cart], backend) as runner:
        result = runner.start("Buy that novel.").result()
    assert result.status == "failed"
    assert "add_to_cart needs product" in result.error


def test_a_run_guided_by_the_retired_plans_says_why_it_cannot_be_replayed(guided, cli):
    guided("Hello!", NO_TOOL, "Hi.")
    recording = cli("runs", "export").json
    assert recording["setup"].pop("native_tools")
    assert recording["setup"]["local"]
    done = cli("runs", "replay", write("old.json", json.dumps(recording)))
    assert done.code == 2
    assert "can't be replayed" in done.err


def test_the_first_result_is_opened_and_its_passages_join_the_note(guided):
    @tool("search", metadata={"input": "query"})
    def numbered(query: str) -> str:
        """Search."""
        return "[1] Kokoro: A novel. <https://example.com/kokoro>"

    @tool(kind="fetch", find_argument="find")
    def fetch(url: str, find: str = "") -> str:
        """Open."""
        return "[1] It has 110 chapters.\n(The best 1 of 9 passages.)"

    asked = guided("How long is Kokoro?", SEARCH, "Found: 110 chapters.\nAnswer", "110.", tools=[numbered, fetch])
    assert asked == ["How long is Kokoro?", "https://example.com/kokoro", "How long is Kokoro?"]
    assert "fetch(" not in guided.seen[0]["prompt"]
    assert "Results:\nKokoro: A novel.\nKokoro: It has 110 chapters.\n\n" in guided.seen[1]["prompt"]


def test_the_persons_files_have_a_longer_head_start_than_no_tool(guided):
    guided("Hello", NO_TOOL, "Hello.", tools=(), data=[write("t.csv", "a\n1\n")])
    assert guided.seen[0]["logit_bias"][" sql"] > guided.seen[0]["logit_bias"][" none"]


def test_the_documents_have_no_lead_over_small_talk(guided):
    guided("Hello!", NO_TOOL, "Hello.", tools=[papers])
    assert guided.seen[0]["logit_bias"][" papers"] == guided.seen[0]["logit_bias"][" none"]


def test_a_second_search_has_a_head_start_once(guided):
    guided("Who?", SEARCH, "Found: A.\nMissing: B?", "Found: B.\nAnswer", "B.")
    assert [bool(call["logit_bias"]) for call in guided.seen[1:3]] == [True, False]


def test_a_search_that_still_lacks_something_ends_in_a_decline(guided):
    note = "Found: No word of the winner.\nMissing: the winner"
    guided("Who won?", SEARCH, note, note, "Language: English")
    assert guided.result.support == "not_found"


@pytest.mark.parametrize(("question", "is_told"), [("Mina’s 3 boxes of 12?", False), ("12個入りが3箱で何個？", True)])
def test_only_a_problem_in_another_script_is_told_how_to_be_worked(guided, question, is_told):
    guided(question, SUM, "Steps", "3 * 12 = 36", "3 * 12 =", "36")
    assert ("translate this" in guided.seen[2]["prompt"]) is is_told


def test_a_working_with_no_equation_is_written_as_a_whole_sum(guided):
    guided("3 boxes of 12? Only the number.", SUM, "Steps", "36", "3 * 12", "36")
    assert "Write the whole calculation" in guided.seen[3]["prompt"]


@pytest.mark.parametrize(
    ("written", "is_allowed"),
    [("9 * 4 =", True), ("2(3 + 4)", True), ("round(2 * pi, 2)", True), ("17 % 5", True), ("100 (sinceil", False)],
)
def test_a_sum_has_operands_and_operators_in_turn(guided, written, is_allowed):
    guided("738291 times 604817?", SUM, "738291 * 604817", "446530947747.")
    assert fits(guided.seen[1]["grammar"], written) is is_allowed


def test_search_is_said_to_be_off_when_the_model_chooses_it(guided):
    guided("Who won yesterday?", SEARCH, "I can't know.", tools=())
    assert "search is off" in guided.notices[0]


def test_search_is_not_mentioned_when_the_model_does_not_choose_it(guided):
    guided("Hello", NO_TOOL, "Hello.", tools=())
    assert guided.notices == []


def test_a_search_that_is_off_does_not_compete_with_a_real_tool(guided):
    guided("Hello", NO_TOOL, "Hello.", tools=[add_to_cart])
    assert "search" not in guided.seen[0]["grammar"]
