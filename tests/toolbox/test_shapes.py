"""Tools as people write them."""

import asyncio
import functools
import itertools
import threading
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel

from agent import Agent, AgentError, ToolError, tool
from agent.events import Notice
from tests.support import call


@dataclass
class Crate:
    packed: date


class Order(BaseModel):
    fruits: list[str]


class Depot:
    def __init__(self, fruit):
        self.fruit = fruit

    @tool(timeout=30)
    async def crate(self, number: int) -> str:
        """Look in a crate."""
        return f"{number} holds {self.fruit}"


@pytest.fixture
def observed(model):
    def run(tools, *replies, **options):
        model.says(*replies, "Done.")
        return [step.observation for step in Agent(tools=tools, **options).ask("Go").steps]

    return run


async def countdown():
    for number in (2, 1):
        yield number


@pytest.mark.parametrize("decorate", [tool, langchain_tool])
@pytest.mark.parametrize(
    ("make", "observation"),
    [
        (lambda: {"on": date(2026, 3, 2), "円": Decimal("1.10")}, '{"on": "2026-03-02", "円": "1.10"}'),
        (lambda: [Crate(date(2026, 3, 2))], '[{"packed": "2026-03-02"}]'),
        (lambda: Order(fruits=["梅"]), '{"fruits": ["梅"]}'),
        (lambda: map(str.upper, "ab"), '["A", "B"]'),
        (lambda: {"keys": {"a": 1}.keys(), "more": (n for n in range(2))}, '{"keys": ["a"], "more": [0, 1]}'),
        (countdown, "[2, 1]"),
    ],
)
def test_a_result_is_data_and_not_a_repr(decorate, make, observation, observed):
    def give():
        """Give."""
        return make()

    assert observed([decorate(give)], call("give")) == [observation]


def test_a_generator_that_never_ends_is_cut_and_says_so(observed):
    def numbers():
        """Count."""
        yield from itertools.count()

    (observation,) = observed([numbers], call("numbers"))
    assert observation.startswith("[0, 1, 2")
    assert "more items" in observation


def test_a_method_belongs_to_its_instance(observed):
    assert [observed([Depot(f).crate], call("crate", number=7)) for f in "ab"] == [["7 holds a"], ["7 holds b"]]


@pytest.mark.parametrize("wrong", [lambda: Depot.crate, lambda: Agent(tools=[])])
def test_what_cannot_be_a_tool_is_explained(wrong, model):
    with pytest.raises(AgentError, match=r"docstring|no instance|name="):
        Agent(tools=[wrong()])


def test_star_arguments(observed):
    def label(item: str, /, *sizes: int, mark: str = "!", **kwargs) -> str:
        """Label."""
        return f"{item} {sum(sizes)} {kwargs}{mark}"

    calls = call("label", item="a", sizes=[1, "2"], extra_options={"colour": "red"}), call("label", item="b")
    assert observed([label], *calls) == ["a 3 {'colour': 'red'}!", "b 0 {}!"]


def test_json_strings_are_read_only_where_no_string_fits(observed):
    def pack(order: Order, counts: dict[str, int] | None, note: str | list[str]) -> str:
        """Pack."""
        return f"{order.fruits} {counts} {note!r}"

    made = call("pack", order='{"fruits": "[\\"fig\\"]"}', counts='{"fig": 5}', note='["x"]')
    assert observed([pack], made) == ["['fig'] {'fig': 5} '[\"x\"]'"]


def test_a_direct_tools_error_goes_back_to_the_model(model):
    @tool(return_direct=True)
    def crate(number: int) -> str:
        """Look."""
        if number < 0:
            raise ToolError("No such crate.")
        return f"Crate {number}."

    model.says(call("crate", number=-1), call("crate"), {"calls": [("crate", {"number": n}) for n in (1, 2)]})
    assert Agent(tools=[crate]).ask("Go").answer == "Crate 1.\n\nCrate 2."


@pytest.mark.parametrize(("failures", "made", "told"), [(0, 1, 1), (2, 3, 1), (9, 3, 1)])
def test_only_a_failed_call_is_tried_again_and_the_person_is_told(failures, made, told, model):
    tries = []

    def next_page() -> str:
        """Turn the page."""
        tries.append(1)
        if len(tries) <= failures:
            raise ToolError("Busy.")
        return "Page."

    model.says(*[call("next_page")] * 4, "Done.")
    notices = [event.text for event in Agent(tools=[next_page]).stream("Go") if isinstance(event, Notice)]
    assert len(tries) == made
    assert sum("repeatable=True" in text for text in notices) == told


def test_async_tools_outlast_a_blocked_one_and_are_cancelled_at_their_timeout(observed):
    release, cancelled = threading.Event(), threading.Event()

    async def fetch(how: str) -> str:
        """Fetch."""
        if how == "block":
            release.wait(120)
        try:
            await asyncio.sleep(120 if how == "wait" else 0)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        return "fetched"

    seen = observed([fetch], *(call("fetch", how=how) for how in ("block", "well", "wait")), tool_timeout=2)
    assert ["timed out" in text for text in seen] == [True, False, True]
    assert cancelled.wait(30)
    release.set()
    time.sleep(0.1)


def test_a_subclass_and_a_decorated_coroutine(observed):
    class Counting(BaseTool):
        name: str = "count"
        description: str = "Count."
        calls: int = 0

        def _run(self, step: int):
            self.calls += step
            yield {"on": date(2026, 3, 2), "raw": b"\xff", "rate": float("nan")}

    async def fetch() -> str:
        """Fetch."""
        return "fetched"

    counting, logged = Counting(), functools.wraps(fetch)(lambda: fetch())
    seen = observed([counting, logged], call("count", step=2), call("fetch"))
    assert seen == ['[{"on": "2026-03-02", "raw": "_w==", "rate": "NaN"}]', "fetched"]
    assert counting.calls == 2


def test_star_arguments_under_langchains_decorator(observed):
    @langchain_tool("add_up")
    def total(*args: int, **options: str) -> str:
        """Add."""
        return f"{sum(args)} {options}"

    assert observed([total], call("add_up", extra_values=[1, 2], options={"unit": "kg"})) == ["3 {'unit': 'kg'}"]
