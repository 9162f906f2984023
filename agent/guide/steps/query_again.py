"""Show the model why its query failed, and have it write another. Decline if that doesn't help, or there are no rows.

No rows may be the truth, and a second query would drop the condition that made it so.
"""

from langchain_core.messages import AIMessage

from agent.guide.queries import write_query
from agent.guide.set_answers import decline
from agent.guide.turn import Turn

_MOST_QUERIES = 3


def take(turn: Turn) -> AIMessage:
    tool = turn.last_tool
    if not (tool and tool.runs_a_query and (result := turn.calls[-1].result)):
        return turn.pass_on()
    if not turn.calls[-1].ran_and_failed:
        has_no_rows = result.text.startswith(turn.run.prompts.render("compute.no_rows"))
        return decline(turn) if has_no_rows else turn.pass_on()
    tries = [call for call in turn.calls if call.call["name"] == tool.name]
    if len(tries) < _MOST_QUERIES:
        again = write_query(turn, tool, tries)
        if all(again.tool_calls[0]["args"] != call.call["args"] for call in tries):
            return again
    return decline(turn)
