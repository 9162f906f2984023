"""Show the model why its query failed, and have it write another. Decline if that doesn't help, or there are no rows.

No rows may be the truth, and a second query would drop the condition that made it so. A value that no row has is no
rows too, though a count makes 0 of it.
"""

from langchain_core.messages import AIMessage

from agent.guide.queries import sql_beside, write_query
from agent.guide.set_answers import decline
from agent.guide.turn import Turn, call_of
from agent.messages.rows import rows_in
from agent.messages.transcript import SURPRISE

_MOST_QUERIES = 3


def take(turn: Turn) -> AIMessage:
    tool = turn.last_tool
    if not (tool and tool.runs_a_query and (result := turn.calls[-1].result)):
        return turn.pass_on()
    if not turn.calls[-1].ran_and_failed:
        return decline(turn) if (rows := rows_in(result)) and rows.found_nothing else turn.pass_on()
    tries = [call for call in turn.calls if call.call["name"] == tool.name]
    if len(tries) < _MOST_QUERIES:
        again = write_query(turn, tool, tries)
        if all(again.tool_calls[0]["args"] != call.call["args"] for call in tries):
            return again
    if (plain := sql_beside(turn, tool)) is not tool:  # what can't be drawn may still be told
        told = call_of(plain, str(tries[-1].call["args"].get(next(iter(tool.parameters)))))
        surprise = max(call.message.response_metadata.get(SURPRISE, 0) for call in tries)
        return told.model_copy(update={"response_metadata": {SURPRISE: surprise}})  # for `doubt`
    return decline(turn)
