import pytest
from langchain_core.messages import AIMessage

from agent.messages.signature import Signature
from agent.models.boundary.printed_calls import with_printed_calls_read
from agent.react.parse import parse
from agent.react.steps import Action, Answer, Unreadable

SCHEMA = {"properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = {"search": Signature("search", "", SCHEMA)}
CALLS = [
    '{"name": "search", "arguments": {"query": "京都"}}',
    '{"Tool Name": "search", "Tool-Input": {"query": "京都"}}',
    '{"tool_call": {"name": "search", "args": {"query": "京都"}}}',
    '{"action": "call", "name": "search", "parameters": {"query": "京都"}}',
    '<tool_use>{"name": "search", "input": {"query": "京都"}}</tool_use>',
    '[TOOL_REQUEST]{"name": "search", "arguments": {"query": "京都"}}[END_TOOL_REQUEST]',
]


@pytest.mark.parametrize("text", CALLS)
def test_a_call_in_place_of_a_react_step_is_read(text):
    assert parse(text, TOOLS) == Action("", "search", {"query": "京都"})


@pytest.mark.parametrize("text", CALLS)
def test_the_same_call_is_read_when_a_server_prints_it(text):
    calls = with_printed_calls_read(AIMessage(text), {"search": SCHEMA}).tool_calls
    assert [(call["name"], call["args"]) for call in calls] == [("search", {"query": "京都"})]


def test_markup_that_cannot_be_read_is_no_answer():
    assert parse('<invoke name="search">京都</invoke>', TOOLS) == Unreadable("no_step")


def test_data_that_holds_a_tools_name_is_an_answer():
    text = '{"action": "install", "name": "search"}'
    assert parse(text, TOOLS) == Answer("", text)
