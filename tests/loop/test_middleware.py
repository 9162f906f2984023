import asyncio

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel

from agent import Agent, AgentError, context
from agent.loop import runner
from agent.models.boundary.completions import CompatibleChat
from tests.support import call, failure

REACT_CALL = "Action: twice\nAction Input: 21"


def twice(number: int) -> int:
    """Double a number."""
    return 2 * number


class Trace(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_chat_model_start(self, serialized, messages, *, parent_run_id, **details):
        self.seen.append((serialized["name"], parent_run_id is not None))

    def on_tool_start(self, serialized, text, *, parent_run_id, **details):
        self.seen.append((serialized["name"], parent_run_id is not None))


@pytest.mark.parametrize("way", ["invoke", "stream", "ainvoke"])
def test_callbacks_see_each_call_once_inside_the_run(way, model):
    def ask_model() -> str:
        """Ask the model."""
        return context().model.invoke("Hi").text + asyncio.run(context().model.ainvoke("Hi")).text

    model.says(call("ask_model"), "a", "b", "Done.")
    agent, trace = Agent(tools=[ask_model]), Trace()
    started = getattr(agent, way)("Go", {"callbacks": [trace]})
    {"invoke": str, "stream": list, "ainvoke": asyncio.run}[way](started)
    assert trace.seen == [("CompatibleChat", True), ("ask_model", True), *[("CompatibleChat", True)] * 3]


@pytest.mark.parametrize(("protocol", "step"), [("native", call("twice", number=21)), ("react", REACT_CALL)])
def test_a_users_middleware_sees_the_real_model_and_ordinary_calls(protocol, step, model):
    seen = []

    @wrap_model_call
    def look(request, handler):
        response = handler(request.override(model_settings={"seed": 7}))
        seen.append((type(request.model), [made["name"] for made in response.result[0].tool_calls]))
        return response

    @wrap_tool_call
    def halve(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"args": {"number": 1}}))

    @dynamic_prompt
    def manner(request):
        return "Speak like a pirate."

    model.says(step, "Final Answer: 2")
    result = Agent(tools=[twice], middleware=[look, halve, manner], protocol=protocol).ask("Twice 21?")
    assert seen == [(CompatibleChat, ["twice"]), (CompatibleChat, [])]
    assert result.steps[0].observation == "2"
    assert model.requests[0]["seed"] == 7
    assert "pirate" in model.requests[0]["messages"][0]["content"]


def test_a_model_that_a_middleware_swaps_in_is_counted_and_asked_in_its_own_protocol(model):
    model.says(failure(400, "No."))
    spare = FakeListChatModel(responses=[REACT_CALL, "Final Answer: 42"])
    result = Agent(tools=[twice], middleware=[ModelFallbackMiddleware(spare)]).ask("Twice 21?")
    assert result.answer == "42"
    assert result.steps[0].observation == "42"
    assert result.usage.model_calls == 2


def test_langchains_tool_retry_sees_the_exception(model):
    tries = iter([0, 1])

    def flaky() -> float:
        """Fail once."""
        return 1 / next(tries)

    model.says(call("flaky"), "Done.")
    result = Agent(tools=[flaky], middleware=[ToolRetryMiddleware(initial_delay=0)]).ask("Go")
    assert [(step.observation, step.error) for step in result.steps] == [("1.0", False)]


def test_an_answer_that_a_middleware_gives_is_remembered(model):
    model.says(call("twice", number=21))
    answer = Agent(tools=[twice], middleware=[ModelCallLimitMiddleware(run_limit=1)], session="s").ask("Go").answer
    model.says("Ok")
    Agent(session="s").ask("And?")
    assert "limit" in answer
    assert answer in model.sent()


@pytest.mark.parametrize(
    ("middleware", "limit"),
    [
        (ModelRetryMiddleware(initial_delay=0), {"max_cost": 1e-5}),
        (
            SummarizationMiddleware(
                FakeListChatModel(responses=["So far."]), trigger=("messages", 4), keep=("messages", 2)
            ),
            {"max_steps": 3},
        ),
    ],
)
def test_limits_hold_whatever_a_middleware_does(middleware, limit, model):
    model.says(*(call("twice", number=n) for n in range(12)), "Done.")
    result = Agent(tools=[twice], middleware=[middleware], **limit).ask("Go")
    assert result.status == "limit"
    assert len(result.steps) <= 3


def test_a_middleware_that_interrupts_is_a_failure(model):
    model.says(call("twice", number=1))
    result = Agent(tools=[twice], middleware=[HumanInTheLoopMiddleware({"twice": True})]).ask("Go")
    assert result.status == "failed"
    assert "confirm=True" in result.error


def test_a_tool_that_a_middleware_leaves_out_is_not_offered_in_react_text(model):
    @wrap_model_call(name="Guide")
    def only_first(request, handler):
        return handler(request.override(tools=request.tools[:1]))

    Agent(tools=["calculator", twice], middleware=[only_first], protocol="react").ask("Go")
    assert "calculator" in model.sent()
    assert "twice" not in model.sent()


def test_what_is_not_middleware_is_refused():
    with pytest.raises(AgentError, match="AgentMiddleware"):
        Agent(FakeListChatModel(responses=[""]), middleware=[ToolRetryMiddleware])


def test_the_graph_is_compiled_once(model, monkeypatch):
    built, build = [], runner.build_graph
    monkeypatch.setattr(runner, "build_graph", lambda *parts: built.append(parts) or build(*parts))
    agent = Agent(tools=[twice])
    assert agent.batch(["a", "b", "c"]) == ["Hello."] * 3
    assert len(built) == 1


def test_a_tools_model_keeps_its_options(model):
    def ask_model() -> str:
        """Ask the model."""
        return context().model.bind(temperature=0.9, seed=3).invoke("Hi", max_tokens=5, stop=["b"]).text

    model.says(call("ask_model"), failure(400, "Unknown parameter: seed"), "abc", "Done.")
    result = Agent(tools=[ask_model], temperature=0.1, max_tokens=99).ask("Go")
    sent = [(request["temperature"], request["max_tokens"], request.get("seed")) for request in model.requests]
    assert sent == [(0.1, 99, None), (0.9, 5, 3), (0.9, 5, None), (0.1, 99, None)]
    assert result.steps[0].observation == "a"


def test_reasoning_effort_reaches_the_server(model):
    Agent(reasoning_effort="low").ask("Hi")
    assert model.requests[0]["reasoning_effort"] == "low"


def asked_with(**changes):
    @wrap_model_call
    def change(request, handler):
        return handler(request.override(**changes))

    return Agent(tools=[], middleware=[change]).ask("Hi")


def test_a_middlewares_response_format_reaches_the_server(model):
    model.says("{}")
    asked_with(response_format=ProviderStrategy({"title": "Place", "type": "object", "properties": {}}))
    assert model.requests[0]["response_format"]["json_schema"]["name"] == "Place"


def test_a_response_format_that_cannot_be_followed_is_refused(model):
    assert "schema=" in asked_with(response_format=ToolStrategy({"title": "Place", "type": "object"})).error


def test_a_middlewares_stop_may_be_one_text(model):
    model.says("Done. END more")
    assert asked_with(model_settings={"stop": "END"}).answer == "Done."
