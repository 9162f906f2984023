from itertools import count

import pytest
from langchain.agents.middleware import PIIMiddleware, before_model
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

from agent import Agent, context, tool
from agent.testing import ScriptedModel
from tests.support import call, write


def twice(number: int) -> int:
    """Double it."""
    return 2 * number


def offered(request):
    return [each["function"]["name"] for each in request.get("tools", [])]


@pytest.fixture
def team(home, model):
    """Each of three levels calls its one tool for as long as it may."""
    write(home / "assistants" / "keeper.toml", 'tool = ["assistant:clerk"]')
    write(home / "assistants" / "clerk.toml", 'tool = ["calculator"]')
    numbers = count()

    def reply(request):
        if not (tools := offered(request)):
            return "Done."
        argument = "expression" if tools == ["calculator"] else "question"
        return call(tools[0], **{argument: f"{next(numbers)} + 1"})

    model.says(reply)


@pytest.mark.parametrize(
    "options",
    [("-m", "openai:home-made"), ("--fallback", "openai:home-made"), ("-t", "assistant:keeper")],
    ids=["model", "fallback", "a delegate's delegate"],
)
def test_a_cost_limit_that_cannot_be_kept_is_refused_before_the_first_call(options, team, home, model, cli):
    write(home / "assistants" / "clerk.toml", 'model = "openai:home-made"')
    done = cli("ask", "Hi", "--max-cost", "1", *options)
    assert done.code == 2
    assert "home-made has no known price" in done.err
    assert model.requests == []


@pytest.mark.parametrize("name", ["home-made", "openai:home-made"])
def test_a_stated_price_lets_the_limit_be_kept(name, home, model, ask):
    write(home / "config.toml", f'[prices]\n"{name}" = [10000, 0]')
    model.says(*(call("calculator", expression=f"{n} + 1") for n in range(9)))
    result = ask("Hi", "-m", "openai:home-made", "--max-cost", "1.5")
    assert result["status"] == "limit"
    assert result["usage"]["cost_usd"] == result["usage"]["input_tokens"] / 100


def test_steps_are_shared_by_every_level_of_delegation(team, cli):
    result = cli("ask", "--json", "-t", "assistant:keeper", "--max-steps", "6", "Go")
    assert result.json["status"] == "limit"
    assert result.err.count("→") == 6
    assert cli("runs", "replay", result.json["run"]).code == 0


def test_a_resumed_run_has_not_forgotten_its_delegates_steps(model):
    @tool(confirm=True)
    def pay() -> str:
        """Pay."""
        return "Paid."

    clerk = Agent(tools=[twice], name="clerk", description="Doubles.")
    agent = Agent(tools=[clerk, pay, twice], approval="pause", max_steps=3)
    model.says(
        call("clerk", question="?"), call("twice", number=1), "Two.", call("pay"), call("twice", number=2), "So."
    )
    result = agent.resume(agent.ask("Go"), True)
    assert result.status == "limit"
    assert [step.tool for step in result.steps] == ["clerk", "pay"]


def own_model():
    return ChatOpenAI(model="gpt-6-luna", api_key="none", use_responses_api=False)


def test_a_middlewares_own_calls_are_counted(model):
    @before_model
    def summarise(state, runtime):
        own_model().invoke("Summarise", {"callbacks": []})

    usage = Agent(middleware=[summarise]).ask("Hi").usage
    assert usage.model_calls == 2
    assert usage.cost_usd == pytest.approx((0.1 * usage.input_tokens + 0.5 * usage.output_tokens) / 1e6)


def test_a_tools_own_calls_stop_at_the_cost_limit(model):
    def ponder() -> None:
        """Think."""
        for _ in range(50):
            own_model().invoke("Think")

    model.says(call("ponder"), "Hm.")
    result = Agent(tools=[ponder], max_cost=0.00004).ask("Go")
    assert result.status == "limit"
    assert result.usage.model_calls == len(model.requests)
    assert 0.00004 <= result.usage.cost_usd < 0.00005


def test_the_runs_model_is_counted_once_however_a_tool_calls_it(model):
    def ponder() -> None:
        """Think."""
        context().model.invoke("One")
        context().model.generate([context().messages[:1]])

    model.says(call("ponder"), "Hm.")
    assert Agent(tools=[ponder], max_cost=1).ask("Go").usage.model_calls == len(model.requests) == 4


def test_a_middlewares_model_with_no_price_is_not_called_under_a_limit(model):
    unpriced = FakeListChatModel(responses=["One.", "Two."])

    @before_model
    def summarise(state, runtime):
        unpriced.invoke("Summarise")

    result = Agent(middleware=[summarise], max_cost=1).ask("Hi")
    assert "FakeListChatModel has no known price" in result.error
    assert unpriced.i == 0


def test_an_agent_with_a_cost_limit_can_be_tested_with_a_script():
    assert Agent(ScriptedModel(["Hello."]), max_cost=1).ask("Hi").answer == "Hello."


@tool(return_direct=True)
def report() -> str:
    """Report."""
    return "row\n" * 9000


def test_a_direct_answer_is_whole(model):
    model.says(call("report"))
    assert Agent(tools=[report]).ask("Go").answer.count("row") == 9000


def test_a_direct_tools_result_is_cut_when_the_model_reads_it(model):
    model.says({"calls": [("report", {}), ("twice", {"number": 1})]}, "Done.")
    Agent(tools=[report, twice]).ask("Go")
    assert "characters cut" in model.sent()


def test_a_stated_price_is_for_that_provider_alone(home, model, ask):
    write(home / "config.toml", '[prices]\n"ollama:gpt-6-luna" = [0, 0]')
    assert ask("Hi")["usage"]["cost_usd"] > 0


def test_an_agent_that_a_function_calls_is_held_to_its_callers_limits(model):
    inner, numbers = Agent(tools=[twice]), count()

    def research() -> str:
        """Research."""
        return inner.ask("Go").status

    model.says(call("research"), lambda request: call("twice", number=next(numbers)) if offered(request) else "So.")
    result = Agent(tools=[research], max_steps=3).ask("Go")
    assert result.steps[0].observation == "limit"
    assert result.usage.model_calls == len(model.requests) <= 7


def test_a_call_is_counted_once_under_a_middleware_that_watches_the_output(model):
    model.says(call("twice", number=1), "Done.")
    agent = Agent(tools=[twice], middleware=[PIIMiddleware("email", apply_to_output=True)])
    assert agent.ask("Go").usage.model_calls == 2


def test_an_agent_on_the_runs_own_model_is_counted_once(model):
    def ponder() -> str:
        """Think."""
        return Agent(context().model, []).invoke("Think")

    model.says(call("ponder"), "Hm.")
    result = Agent(tools=[ponder], max_cost=1).ask("Go")
    assert result.steps[0].observation == "Hm."
    assert result.usage.model_calls == 3
