"""Having the model write a query, for a tool of the kind sql or chart."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from agent.guide.few_shot import Example, ask, clipped, earlier, earlier_turns
from agent.guide.turn import Turn
from agent.messages.signature import Signature
from agent.messages.transcript import FIXED, IN_A_SET_UP, Call, new_call_id
from agent.models.grammar import json_arguments, literal, one_of
from agent.text.strings import json_text

_LONGEST_QUESTION = 1200
_QUOTED_NAME = re.compile(r'"(?:[^"\n]|""){1,200}"')
_WITH = "; With: "  # the tool's other arguments follow
_AGAINST_MORE_CONDITIONS = {" AND": -2.0}  # a small model goes on adding them. One that is asked for wins by far more.
_ANY_NAME = r'/"[^"\n]+"/'


def takes_a_query(tool: Signature) -> bool:
    """As its first argument."""
    return tool.kind in ("sql", "chart") and bool(tool.parameters)


def as_written(call: Call) -> str:
    query, *others = call.call["args"].items() or [("", "")]
    return f"{query[1]}{_WITH}{json_text(dict(others))}" if others else f"{query[1]};"


def write_query(turn: Turn, tool: Signature, after: Sequence[BaseMessage] = ()) -> AIMessage:
    """`after` follows the question, as an earlier try and its result do."""
    prompts = turn.run.prompts

    def write(case: Example) -> list[BaseMessage]:
        request = prompts.render("query.request", question=case["question"], is_drawn=case.get("is_drawn"))
        messages = [*earlier(case, prompts), HumanMessage(request)]
        if tables := case.get("tables"):
            return [HumanMessage(tables, additional_kwargs={FIXED: IN_A_SET_UP}), *messages]
        return messages

    describing = tool if tool.kind == "sql" else next((t for t in turn.tools.values() if t.kind == "sql"), tool)
    tables = turn.run.tools.by_name[describing.name].description  # the signature's is all on one line
    case: Example = {"tables": tables, "earlier": earlier_turns(turn), "is_drawn": tool.kind == "chart"}
    case["question"] = clipped(turn.question, _LONGEST_QUESTION)
    main = next(iter(tool.parameters))
    others = {name: schema for name, schema in tool.parameters.items() if name != main}
    grammar = _grammar(tables, others, [name for name in tool.required if name in others])
    reply = ask(turn, "query", write, [*write(case), *after], grammar=grammar, logit_bias=_AGAINST_MORE_CONDITIONS)
    query, _, arguments = reply.partition(_WITH)
    call = ToolCall(name=tool.name, args={main: query.strip().removesuffix(";"), **_read(arguments)}, id=new_call_id())
    return AIMessage("", tool_calls=[call])


def _read(arguments: str) -> dict[str, Any]:
    """Nothing, if the reply was cut short."""
    try:
        return dict(json.loads(arguments))
    except ValueError:
        return {}


def _grammar(tables: str, others: dict[str, Any], required: list[str]) -> str:
    """One SELECT on one line, with no backticks. A name in quotes is one that the tables' description quotes."""
    names = sorted(set(_QUOTED_NAME.findall(tables)))
    arguments = f"{literal(_WITH)} {json_arguments({'properties': others, 'required': required})}" if others else ""
    endings = [arguments] if required else filter(None, ['";"', arguments])
    return rf"""start: QUERY ({" | ".join(endings)})
QUERY: ("SELECT " | "WITH ") (/[^"'`;\n]/ | /'[^'\n]*'/ | NAME)+
NAME: {one_of(names) if names else _ANY_NAME}"""
