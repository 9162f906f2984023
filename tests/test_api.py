import asyncio
import threading
from functools import partial

import pytest
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_openai import ChatOpenAI

from agent import Agent, AgentError, tool
from agent.compat import get_session_history
from agent.events import AnswerDelta, ApprovalRequested, Finished, Notice, ToolCalled, ToolFinished
from tests.support import call, echo, failure, wait_until, write


async def twice(number: int) -> int:
    """Double a number."""
    await asyncio.sleep(0)
    return 2 * number


def test_works_inside_a_running_event_loop_and_prints_nothing(model, capfd):
    async def notebook_cell():
        return Agent(tools=[twice]).ask("Twice 21?")

    model.says(call("twice", number=21), "42")
    result = asyncio.run(notebook_cell())
    assert result.answer == "42"
    assert result.steps[0].observation == "42"
    assert capfd.readouterr() == ("", "")


def test_any_chat_model_will_do():
    chat = FakeListChatModel(responses=["Action: twice\nAction Input: 4", "Final Answer: 8"])
    events = list(Agent(chat, [twice, "calculator"]).stream("Twice 4?"))
    kinds = [type(event) for event in events if isinstance(event, ToolCalled | ToolFinished | Finished)]
    assert kinds == [ToolCalled, ToolFinished, Finished]
    assert events[-1].result.answer == "8"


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
    assert "".join(chain.stream({"word": "c"})) == "Re: c?"
    assert "Be brief." in model.sent()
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
    assert "Andrew" in model.sent()
    assert model.sent().count("French") == 1


@pytest.mark.parametrize(
    ("reply", "answer"),
    [('Here it is: {"n": 1}', '{"n": 1}'), ('{\n"n": 12345678901234567890.10}', '{ "n": 12345678901234567890.10}')],
)
def test_a_json_answer_keeps_its_digits(reply, answer, model):
    model.says(reply)
    with Agent(schema={"type": "object"}) as agent:
        assert agent.ask("A number?").answer == answer


def test_session_is_taken_by_every_way_of_asking(model):
    async def others():
        await agent.ainvoke("two", session="s")
        return [answer async for answer in agent.astream("three", session="s")]

    agent = Agent()
    agent.invoke("one", session="s")
    asyncio.run(others())
    assert all(word in model.sent() for word in ("one", "two", "three"))


@pytest.mark.parametrize(
    "earlier",
    [
        {"chat_history": [("user", "I am Ken.")]},
        {"history": "Human: I am Ken."},
        {"chat_history": [("I am Ken.", "Hi.")]},
        {"messages": [{"role": "user", "content": "I am Ken."}]},
        {"turns": [HumanMessage("I am Ken.")]},
    ],
)
def test_a_history_beside_the_input_is_used(earlier, model):
    Agent().invoke({"input": "Who am I?", **earlier})
    Agent().invoke("Who am I?", chat_history=next(iter(earlier.values())))
    assert "I am Ken." in model.sent(0)
    assert "I am Ken." in model.sent(1)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (HumanMessage([{"type": "image_url", "image_url": {"url": "data:,"}}]), "image"),
        ([HumanMessage([{"type": "file", "url": "a.pdf"}]), ("ai", "Ok"), ("user", "And?")], "file"),
        ({"input": "Hi", "chat_history": [1]}, "chat_history"),
        ({"input": "Hi", "image": "a.png"}, "image"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(given, named, model):
    with pytest.raises(AgentError, match=named):
        Agent().invoke(given)
    assert not model.requests


@pytest.mark.parametrize(
    "fake",
    [lambda said: GenericFakeChatModel(messages=iter(said)), lambda said: FakeMessagesListChatModel(responses=said)],
)
def test_a_fake_models_calls_are_made(fake):
    said = [AIMessage("", tool_calls=[{"name": "twice", "args": {"number": 4}, "id": "1"}]), AIMessage("It is 8.")]
    result = Agent(fake(said), [twice]).ask("Twice 4?")
    assert result.steps[0].observation == "8"
    assert result.answer == "It is 8."


def test_a_conversation_with_an_own_model_goes_nowhere_else_unasked(model, cli):
    Agent(FakeListChatModel(responses=["Ok"]), [], session="private").ask("My locker is 41.")
    done = cli("ask", "-c", "-s", "private", "Which?")
    assert done.code == 2
    assert "FakeListChatModel" in done.err
    assert not model.requests
    assert cli("ask", "-c", "-s", "private", "-m", "openai:other", "Which?").code == 0


def test_cancelling_ainvoke_stops_the_run(model, cli):
    async def cancelled():
        task = asyncio.create_task(agent.ainvoke("Go"))
        await asyncio.to_thread(wait_until, lambda: model.requests)
        task.cancel()
        await asyncio.wait([task])
        release.set()

    release, agent, earlier = threading.Event(), Agent(tools=[twice]), set(threading.enumerate())
    model.says(lambda request: release.wait(120) and call("twice", number=1))
    asyncio.run(cancelled())
    wait_until(lambda: all(thread.name != "agent run" for thread in set(threading.enumerate()) - earlier))
    shown = cli("runs", "show", "--json").json
    assert shown["status"] == "interrupted"
    assert shown["steps"] == []
    assert len(model.requests) == 1


@pytest.mark.parametrize("flags", [["--memory-tokens", "100"], ["--memory", "tokens", "--memory-tokens", "100"], []])
def test_both_are_told_when_history_is_left_out(flags, model, cli):
    history = get_session_history("s")
    history.add_messages([kind(f"Turn {n}") for n in range(30) for kind in (HumanMessage, AIMessage)])
    overflow = failure(400, "maximum context length")
    model.says(lambda request: overflow if len(request["messages"]) > 40 else "Ok")
    done = cli("ask", "-s", "s", *flags, "And?")
    assert "left out" in model.sent()
    assert "Turn 29" in model.sent()
    assert "memory" in done.err
    history.clear()
    assert cli("ask", "-s", "s", *flags, "And?").code == 0
    assert "left out" not in model.sent()


def test_docs_names_the_files_that_it_skips(model):
    write("notes/depot.md", "The crate holds plums.")
    write("notes/stock.xls", b"\0")
    write("notes/old.txt", "梅".encode("cp932"))
    model.says(call("docs", query="crate"), "Ok")
    events = list(Agent(tools=["calculator"], docs="notes").stream("What is in the crate?"))
    (notice,) = (event.text for event in events if isinstance(event, Notice))
    for name in ("stock.xls", "old.txt"):
        assert name in notice
        assert name in model.sent()
    assert "plums" in model.sent()


def test_a_long_answer_streams_whole_in_few_deltas():
    words = " ".join(["word"] * 4000)
    events = Agent(FakeListChatModel(responses=[words]), []).stream("Go")
    deltas = [event.text for event in events if isinstance(event, AnswerDelta)]
    assert "".join(deltas) == words
    assert len(deltas) < 3000


def test_a_thread_is_a_session_except_inside_a_graph(model):
    from langgraph.graph import START, StateGraph

    agent, thread = Agent(tools=[]), {"configurable": {"thread_id": "t"}}
    agent.invoke("I am Andrew.", thread)
    agent.invoke("Who am I?", thread)
    assert "Andrew" in model.sent()
    graph = StateGraph(dict).add_node("ask", lambda state, config: {"said": agent.invoke("And now?", config)})
    graph.add_edge(START, "ask").compile().invoke({}, thread)
    assert "And now?" in model.sent()
    assert "Andrew" not in model.sent()
