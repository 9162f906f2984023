"""Show the model why its query failed or gave no rows, and have it write another. In the end, decline."""

from langchain_core.messages import AIMessage

from agent.guide.declining import decline
from agent.guide.queries import takes_a_query, write_query
from agent.guide.searches import has_failed
from agent.guide.turn import Turn
from agent.messages.transcript import Call

_MOST_QUERIES = 3


def take(turn: Turn) -> AIMessage:
    tool = turn.last_tool
    if not (tool and takes_a_query(tool) and _gave_nothing(turn.calls[-1])):
        return turn.pass_on()
    tries = [call for call in turn.calls if call.call["name"] == tool.name]
    if len(tries) < _MOST_QUERIES:
        again = write_query(turn, tool, tries)
        if all(again.tool_calls[0]["args"] != call.call["args"] for call in tries):
            return again
    return decline(turn)


def _gave_nothing(call: Call) -> bool:
    """Rows come under a header, and remarks, in brackets, under them."""
    _, *rows = (call.result.text if call.result else "").split("\n")
    return has_failed(call) or all(row == "NULL" or (row.startswith("(") and row.endswith(".)")) for row in rows)
