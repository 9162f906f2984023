import asyncio
from functools import partial

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_openai import ChatOpenAI

from agent import Agent, AgentError, tool
from agent.compat import get_session_history
from agent.events import ApprovalRequested, Finished, ToolCalled, ToolFinished
from tests.support import call, echo, failure


async def twice(number: int) -> int:
    """Double a number."""
    await asyncio.sleep(0)
    return 2 * number


def test_works_inside_a_running_event_loop_and_prints_nothing(model, capfd):
    async def notebook_cell():
        return Agent(tools=[twice]).ask("Twice 21?")

    model.says(call("twice", number=21), "42")
    result = asyncio.run(notebook_cell())
    assert (result.answer, result.steps[0].observation, capfd.readouterr()) == ("42", "42", ("", ""))


def test_any_chat_model_will_do():
    chat = FakeListChatModel(responses=["Action: twice\nAction Input: 4", "Final Answer: 8"])
    events = list(Agent(chat, [twice, "calculator"]).stream("Twice 4?"))
    kinds = [type(event) for event in events if isinstance(event, ToolCalled | ToolFinished | Finished)]
    assert kinds == [ToolCalled, ToolFinished, Finished] and events[-1].result.answer == "8"


def test_a_program_can_approve_a_call(model):
    model.says(call("twice", number=1), "2")
    for event in Agent(tools=tool(confirm=True)(twice)).stream("Go"):
        if isinstance(event, ApprovalRequested):
            event.approve()
    assert event.result.steps[0].observation == "2"


def test_remembers_only_within_a_session(model):
    agent = Agent()
    agent.ask("I am Andrew", session="a")
    agent.ask("Who am I?")
    assert "Andrew" not in model.sent()
    agent.invoke({"input": "Who am I?"}, {"configurable": {"session_id": "a"}})
    assert "Andrew" in model.sent()


def test_is_a_runnable(model):
    model.says(echo)
    chain = ChatPromptTemplate([("system", "Be brief."), ("user", "{word}?")]) | Agent() | StrOutputParser()
    assert chain.batch([{"word": "a"}, {"word": "b"}]) == ["Re: a?", "Re: b?"]
    assert "".join(chain.stream({"word": "c"})) == "Re: c?" and "Be brief." in model.sent()
    assert asyncio.run(chain.ainvoke({"word": "d"})) == "Re: d?"
    model.says(failure(401, "Bad key"))
    with pytest.raises(AgentError, match="key"):
        chain.invoke({"word": "e"})


def test_a_misspelt_option_is_named():
    with pytest.raises(AgentError, match="Is it max_steps"):
        Agent(max_step=1)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_an_existing_chain_gets_stored_sessions_with_a_window(model, cli):
    prompt = ChatPromptTemplate([("placeholder", "{history}"), ("user", "{input}")])
    chain = RunnableWithMessageHistory(
        prompt | ChatOpenAI(model="m", base_url=model.url, api_key="none"),
        partial(get_session_history, window=1),
        input_messages_key="input",
        history_messages_key="history",
    )
    for question in "abc":
        chain.invoke({"input": question}, {"configurable": {"session_id": "old"}})
    assert [message["content"] for message in model.requests[-1]["messages"]] == ["b", "Hello.", "c"]
    history = get_session_history("old", window=1)
    history.add_user_message("d")
    history.add_ai_message("e")
    assert [message.text for message in history.messages] == ["d", "e"]
    assert cli("sessions", "show", "old").out.count("user: ") == 4


def test_a_system_message_leaves_memory_on(model):
    with Agent(session="z") as agent:
        for question in ("I am Andrew", "Who am I?"):
            agent.invoke([("system", "Answer in French"), ("user", question)])
    assert "Andrew" in model.sent() and model.sent().count("French") == 1


@pytest.mark.parametrize(
    ("reply", "answer"),
    [('Here it is: {"n": 1}', '{"n": 1}'), ('{\n"n": 12345678901234567890.10}', '{ "n": 12345678901234567890.10}')],
)
def test_a_json_answer_keeps_its_digits(reply, answer, model):
    model.says(reply)
    with Agent(schema={"type": "object"}) as agent:
        assert agent.ask("A number?").answer == answer
