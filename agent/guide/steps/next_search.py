"""Search for what a note says is missing, with a tool that hasn't been asked that yet."""

from langchain_core.messages import AIMessage

from agent.guide.searches import query_of
from agent.guide.turn import Turn, call_of


def take(turn: Turn) -> AIMessage:
    is_stuck = any(call.message.text == turn.found for call in turn.calls)
    if is_stuck or not (turn.note and turn.note.missing):
        return turn.pass_on()
    asked = {call.call["name"] for call in turn.searches if query_of(call, turn.tools) == turn.note.missing}
    for tool in (turn.tools[turn.searches[-1].call["name"]], *turn.tools.values()):
        if tool.is_search and tool.name not in asked:
            return call_of(tool, turn.note.missing, turn.found)
    return turn.pass_on()
