"""Having the model write a query, for a tool of the kind sql or chart."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from agent.guide.few_shot import Example, ask, clipped, earlier, earlier_turns
from agent.guide.turn import Turn
from agent.messages.signature import Signature
from agent.messages.transcript import FIXED, IN_A_SET_UP, SURPRISE, Call, new_call_id
from agent.models.grammar import json_arguments, literal, one_of

_LONGEST_QUESTION, _LONGEST_RESULT = 1200, 500
_TABLE = re.compile(r"(?m)^ *(\w+)\(")
_QUOTED_NAME = re.compile(r'"(?:[^"\n]|""){1,200}"')
_FILE = "File: "  # the tool's other arguments follow. Asked for after the query, they come when nobody wants a file.
_QUOTED = re.compile("'[^']*'|" + '"[^"]*"')
_FREE_CHOICE = re.compile(r"\b(?:AS|JOIN|ON)\b")
_SURPRISE_OF_A_FREE_CHOICE = 1.5
_ANY_NAME = r'/"[^"\n]+"/'


def write_query(turn: Turn, tool: Signature, failed: Sequence[Call] = ()) -> AIMessage:
    """Failed tries are told in the request. Shown them as its own replies, a small model writes them again."""
    prompts, (main, *optional) = turn.run.prompts, tool.parameters

    def write(case: Example) -> list[BaseMessage]:
        request = prompts.render("query.request", **{"is_drawn": False, "tries": []} | case)
        messages = [*earlier(case, prompts), HumanMessage(request)]
        if tables := case.get("tables"):
            return [HumanMessage(tables, additional_kwargs={FIXED: IN_A_SET_UP}), *messages]
        return messages

    tables = tables_of(turn, tool)
    tries = {str(c.call["args"].get(main)): clipped(c.result.text, _LONGEST_RESULT) for c in failed if c.result}
    case: Example = {"tables": tables, "earlier": earlier_turns(turn), "is_drawn": tool.kind == "chart"}
    case |= {"question": clipped(turn.question, _LONGEST_QUESTION), "tries": list(tries.items())}
    grammar = f'start: {_opening(tool, optional)} QUERY ";"\n{_query_rules(tables)}'
    reply = ask(turn, "query", write, write(case), grammar=grammar)
    arguments, _, query = reply.text.rpartition("\n")
    others = _read(arguments.removeprefix(_FILE))
    call = ToolCall(name=tool.name, args={main: query.strip().removesuffix(";"), **others}, id=new_call_id())
    return AIMessage("", tool_calls=[call], response_metadata={SURPRISE: reply.response_metadata.get(SURPRISE, 0)})


def sql_beside(turn: Turn, tool: Signature) -> Signature:
    """A chart is drawn from the tables that this one describes."""
    return tool if tool.kind == "sql" else next((t for t in turn.tools.values() if t.kind == "sql"), tool)


def tables_of(turn: Turn, tool: Signature) -> str:
    return turn.run.tools.by_name[sql_beside(turn, tool).name].description  # the signature's is all on one line


def names_of(tables: str) -> list[str]:
    return _TABLE.findall(tables)


def doubt_of(call: AIMessage) -> float:
    """How unsure the model was of its query, in nats. A name that it makes up could be anything, and a join can be
    spelt in many ways, so those don't count. Nor does a query for a file, which the person can look at."""
    query, *others = call.tool_calls[0]["args"].values() or [""]
    allowed = _SURPRISE_OF_A_FREE_CHOICE * len(_FREE_CHOICE.findall(_QUOTED.sub("", str(query))))
    return 0 if others else call.response_metadata.get(SURPRISE, 0) - allowed


def _read(arguments: str) -> dict[str, Any]:
    """Nothing, if there were none."""
    try:
        return dict(json.loads(arguments))
    except ValueError:
        return {}


def _opening(tool: Signature, others: list[str]) -> str:
    if not others:
        return ""
    required = [name for name in tool.required if name in others]
    schema = {"properties": {name: tool.parameters[name] for name in others}, "required": required}
    arguments = rf'{literal(_FILE)} {json_arguments(schema)} "\n"'
    return arguments if required else f"({arguments})?"


def _query_rules(description: str) -> str:
    """One line, with no backticks. Its tables, and its names in quotes, are those that the description has."""
    names, tables = sorted(set(_QUOTED_NAME.findall(description))), names_of(description)
    before_a_table = f"""/([^'"]|{_QUOTED.pattern})*(FROM|JOIN) /"""  # a value or a name may hold these words too
    from_nowhere = rf'{before_a_table} (/.+/ & ~(({one_of(tables)} /([ )].*)?/) | /["(].*/))'
    return rf"""QUERY: ("SELECT " {f"(WORDS & ~({from_nowhere}))" if tables else "WORDS"}) | "WITH " WORDS
WORDS: (/[^"'`;\n]/ | /'[^'\n]*'/ | {one_of(names) if names else _ANY_NAME})+"""
