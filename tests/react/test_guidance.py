"""The guided flow, with scripted replies in place of a local model's."""

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import HumanMessage

from agent.loop.runner import Runner
from agent.models.backend import Backend
from agent.react.guidance import Guidance
from agent.settings import load_settings
from agent.signature import QUERY
from agent.toolbox.define import tool

PAGES = {
    "author of Kokoro": "Kokoro is by Natsume Soseki.",
    "birthplace of Natsume Soseki": "He was born in Edo.",
    "height of Fuji": "It is 3,776 m high.",
    "height of Tate": "It is 3,015 m high.",
}
SEARCH = "Thought: Unknown.\nAction: search\nAction Input: anything"


@tool(metadata={"input": QUERY})
def search(query: str) -> str:
    """Search."""
    return PAGES[query]


@pytest.fixture
def guided(cli):
    """Also checks that the run replays."""

    def ask(question, *replies):
        backend = Backend(FakeListChatModel(responses=[*replies, "unused"]), "scripted", local=True, takes_tools=False)
        with Runner(load_settings({"model": "hf:scripted/model"}), [search], backend) as runner:
            result = runner.start(question).result()
        assert (result.status, result.usage.model_calls) == ("answered", len(replies))
        replayed = cli("runs", "replay")
        assert (replayed.code, replayed.out) == (0, f"{result.answer}\n"), replayed.err
        return [value for step in result.steps for value in step.input.values()], result.answer

    return ask


def test_a_finding_completes_the_next_search(guided):
    assert guided(
        "Where was the author of Kokoro born?",
        SEARCH,
        "place: [birthplace of [author of Kokoro]]",
        "Thought: The author of Kokoro is Natsume Soseki.",
        "Thought: The birthplace of Natsume Soseki is Edo.",
        "Final Answer: Edo.",
    ) == (["author of Kokoro", "birthplace of Natsume Soseki"], "Edo.")


def test_two_findings_go_to_the_calculator(guided):
    assert guided(
        "How much higher is Fuji than Tate?",
        SEARCH,
        "difference: [height of Fuji] vs [height of Tate]",
        "Thought: The height of Fuji is 3,776 m.",
        "Thought: The height of Tate is 3,015 m.",
        "Final Answer: 761 m.",
    ) == (["height of Fuji", "height of Tate", "3776 - 3015"], "761 m.")


def test_arithmetic_in_the_head_gets_a_second_try(guided):
    assert guided(
        "What is 738291 times 604817?",
        "Thought: Easy.\nFinal Answer: 440000000000",
        "Thought: Easy.\nAction: calculator\nAction Input: 738291 * 604817",
        "Final Answer: 446530947747",
    ) == (["738291 * 604817"], "446530947747")


def test_the_calculator_redoes_a_working(guided):
    assert guided(
        "Ann has 26 plums and buys 17 more. She then eats 9. How many plums are left?",
        "Thought: Add.\nAction: calculator\nAction Input: 26 + 17",
        "26 + 17 = 44. Then 44 - 9 = 35. So 35.",
        "Final Answer: 34.",
    ) == (["(26 + 17) - 9"], "34.")


@pytest.mark.parametrize(
    ("question", "is_held"),
    [
        ("What is 12 times 34?", True),
        ("What is 12x34?", False),
        ("三百六十五かける二十七は？", False),
        ("How many feet are in 3 miles?", False),
    ],
)
def test_numbers_are_held_to_the_question_only_where_they_can_be_read(question, is_held):
    assert (Guidance().allowed([HumanMessage(question)], {}).numbers is not None) == is_held
