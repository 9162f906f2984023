"""Having the model write a query, for a tool of the kind sql."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, clipped, earlier, earlier_turns
from agent.guide.turn import Turn, call_of
from agent.messages.signature import Signature
from agent.messages.transcript import FIXED, IN_A_SET_UP
from agent.models.grammar import one_of

_LONGEST_QUESTION = 1200
_QUOTED_NAME = re.compile(r'"(?:[^"\n]|""){1,200}"')
_ANY_NAME = r'/"[^"\n]+"/'


def write_query(turn: Turn, tool: Signature, after: Sequence[BaseMessage] = ()) -> AIMessage:
    """`after` follows the question, as an earlier try and its result do."""
    prompts = turn.run.prompts

    def write(case: Example) -> list[BaseMessage]:
        messages = [*earlier(case, prompts), HumanMessage(prompts.render("query.request", question=case["question"]))]
        if tables := case.get("tables"):
            return [HumanMessage(tables, additional_kwargs={FIXED: IN_A_SET_UP}), *messages]
        return messages

    tables = turn.run.tools.by_name[tool.name].description  # the signature's is all on one line
    case = {"tables": tables, "earlier": earlier_turns(turn), "question": clipped(turn.question, _LONGEST_QUESTION)}
    query = ask(turn, "query", write, [*write(case), *after], grammar=_grammar(tables))
    return call_of(tool, query.strip().removesuffix(";"))


def _grammar(tables: str) -> str:
    """One SELECT on one line, with no backticks. A name in quotes is one that the tool's description quotes."""
    names = sorted(set(_QUOTED_NAME.findall(tables)))
    return rf"""start: QUERY
QUERY: ("SELECT " | "WITH ") (/[^"'`;\n]/ | /'[^'\n]*'/ | NAME)+ /;?\n?/
NAME: {one_of(names) if names else _ANY_NAME}"""
