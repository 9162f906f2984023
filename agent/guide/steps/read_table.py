"""Where the model is unsure of its query and the whole table is before it, have it read the answer off instead.

Only a cell's value that it is sure of will do, and never in place of a count or a sum, which it can't do by eye.
"""

import re

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, clipped, earlier, earlier_turns
from agent.guide.queries import doubt_of, names_of, tables_of
from agent.guide.turn import READ, Turn, call_of
from agent.messages.transcript import FIXED, IN_A_SET_UP, SURPRISE

_LEAST_DOUBT, _MOST_SURPRISE = 2.0, 1.5
_LONGEST_QUESTION = 600
_AGGREGATE = re.compile(r"(?i)\b(?:count|count_if|sum|avg|mean|median)\(")
_LABEL, _BETWEEN_CELLS, _ROWS_LEFT_OUT = "Answer: ", " | ", "…"


def take(turn: Turn) -> AIMessage:
    reply, tool = turn.pass_on(), turn.chosen
    if not (turn.is_first and tool and tool.kind == "sql" and reply.tool_calls and doubt_of(reply) > _LEAST_DOUBT):
        return reply
    table = tables_of(turn, tool)
    rows = [line for line in table.splitlines() if _BETWEEN_CELLS in line]
    cells = {cell for row in rows for cell in row.split(_BETWEEN_CELLS)}
    is_whole = cells and len(names_of(table)) == 1 and _ROWS_LEFT_OUT not in table.splitlines()
    if not is_whole or _AGGREGATE.search(str(reply.tool_calls[0]["args"])):
        return reply
    reading = _reading(turn, "\n".join(rows))
    value = reading.text.removeprefix(_LABEL).strip()
    if value not in cells or reading.response_metadata.get(SURPRISE, 0) > _MOST_SURPRISE:
        return reply
    # The answer then shows what it rests on, as any other does.
    call = call_of(tool, f"SELECT * FROM {names_of(table)[0]}", reading.text)
    return call.model_copy(update={"additional_kwargs": {READ: value}})


def _reading(turn: Turn, rows: str) -> AIMessage:
    def write(case: Example) -> list[BaseMessage]:
        request = HumanMessage(turn.run.prompts.render("read_table.request", question=case["question"]))
        shown = [HumanMessage(case["table"], additional_kwargs={FIXED: IN_A_SET_UP})] if "table" in case else []
        return [*shown, *earlier(case, turn.run.prompts), request]

    case = {"table": rows, "earlier": earlier_turns(turn), "question": clipped(turn.question, _LONGEST_QUESTION)}
    return ask(turn, "read_table", write, write(case), grammar=r'start: "Answer:" / [^\n]{1,80}/')
