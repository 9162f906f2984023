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

_LONGEST_QUESTION, _LONGEST_RESULT = 1200, 500
_TABLE = re.compile(r"(?m)^ *(\w+)\(")
_QUOTED_NAME = re.compile(r'"(?:[^"\n]|""){1,200}"')
_WITH = "; With: "  # the tool's other arguments follow
_AGAINST_MORE_CONDITIONS = {" AND": -2.0}  # a small model goes on adding them. One that is asked for wins by far more.
_ANY_NAME = r'/"[^"\n]+"/'


def takes_a_query(tool: Signature) -> bool:
    """As its first argument."""
    return tool.kind in ("sql", "chart") and bool(tool.parameters)


def write_query(turn: Turn, tool: Signature, failed: Sequence[Call] = ()) -> AIMessage:
    """Failed tries are told in the request. Shown them as its own replies, a small model writes them again."""
    prompts, (main, *optional) = turn.run.prompts, tool.parameters

    def write(case: Example) -> list[BaseMessage]:
        request = prompts.render("query.request", **{"is_drawn": False, "tries": []} | case)
        messages = [*earlier(case, prompts), HumanMessage(request)]
        if tables := case.get("tables"):
            return [HumanMessage(tables, additional_kwargs={FIXED: IN_A_SET_UP}), *messages]
        return messages

    describing = tool if tool.kind == "sql" else next((t for t in turn.tools.values() if t.kind == "sql"), tool)
    tables = turn.run.tools.by_name[describing.name].description  # the signature's is all on one line
    tries = {str(c.call["args"].get(main)): clipped(c.result.text, _LONGEST_RESULT) for c in failed if c.result}
    case: Example = {"tables": tables, "earlier": earlier_turns(turn), "is_drawn": tool.kind == "chart"}
    case |= {"question": clipped(turn.question, _LONGEST_QUESTION), "tries": list(tries.items())}
    grammar = f"start: QUERY ({_endings(tool, optional)})\n{_query_rules(tables)}"
    reply = ask(turn, "query", write, write(case), grammar=grammar, logit_bias=_AGAINST_MORE_CONDITIONS)
    query, _, arguments = reply.partition(_WITH)
    call = ToolCall(name=tool.name, args={main: query.strip().removesuffix(";"), **_read(arguments)}, id=new_call_id())
    return AIMessage("", tool_calls=[call])


def _read(arguments: str) -> dict[str, Any]:
    """Nothing, if the reply was cut short."""
    try:
        return dict(json.loads(arguments))
    except ValueError:
        return {}


def _endings(tool: Signature, others: list[str]) -> str:
    if not others:
        return '";"'
    required = [name for name in tool.required if name in others]
    schema = {"properties": {name: tool.parameters[name] for name in others}, "required": required}
    arguments = f"{literal(_WITH)} {json_arguments(schema)}"
    return arguments if required else f'";" | {arguments}'


def _query_rules(description: str) -> str:
    """One line, with no backticks. Its tables, and its names in quotes, are those that the description has."""
    names, tables = sorted(set(_QUOTED_NAME.findall(description))), _TABLE.findall(description)
    from_nowhere = rf'/.*(FROM|JOIN) / (/.+/ & ~(({one_of(tables)} /([ )].*)?/) | /["(].*/))'
    return rf"""QUERY: ("SELECT " {f"(WORDS & ~({from_nowhere}))" if tables else "WORDS"}) | "WITH " WORDS
WORDS: (/[^"'`;\n]/ | /'[^'\n]*'/ | {one_of(names) if names else _ANY_NAME})+"""
