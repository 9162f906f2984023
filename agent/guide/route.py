"""Choosing the first tool, with "none" as one of the choices."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.aside import Aside, Example, clipped, turns_of
from agent.messages.attachments import attached_to
from agent.messages.signature import ARITHMETIC, QUERY, READS, Signature
from agent.messages.transcript import FIXED, IN_A_SET_UP, is_recalled, question_in, this_run
from agent.models.grammar import literal
from agent.react.steps import Tools
from agent.text.strings import one_line

_NO_TOOL = "none"
# A small model leans towards whatever tool it is shown. A tool that is really needed wins by far more than this.
_HEAD_START = {f" {_NO_TOOL}": 2.0}
# Asked for a table's total, it leans towards the calculator, and then makes up the numbers.
_TABLES = "sql"
_HEAD_START_ON_A_CALCULATOR = {f" {_TABLES}": 2.0}
_EARLIER_TURNS = 4
_LONGEST_REQUEST, _LONGEST_QUERY, _LONGEST_DESCRIPTION = 1200, 300, 300


@dataclass(frozen=True)
class Route:
    tool: Signature | None
    query: str


def route(aside: Aside, tools: Tools, messages: Sequence[BaseMessage]) -> Route:
    question = question_in(messages)
    tools = {f"{name}_tool" if name == _NO_TOOL else name: tool for name, tool in tools.items()}
    said = [m for m in messages if is_recalled(m) and _is_spoken(m)][-_EARLIER_TURNS:]

    def write(case: Example) -> list[BaseMessage]:
        offer = aside.prompts.render("route.tools", tools=case["tools"])
        return [
            HumanMessage(offer, additional_kwargs={FIXED: IN_A_SET_UP}),
            *aside.earlier(case.get("earlier", [])),
            HumanMessage(aside.prompts.render("route.request", request=case["request"], attached=case.get("attached"))),
        ]

    listed = [_listed(name, tool) for name, tool in tools.items()]
    case: Example = {"tools": listed, "earlier": turns_of(said), "request": clipped(question, _LONGEST_REQUEST)}
    case["attached"] = [file["name"] for message in this_run(messages) for file in attached_to(message)]
    # A question's own words find more than a small model's rewording, unless it is long or leans on earlier turns.
    reworded = bool(said) or len(question) > _LONGEST_QUERY
    are_rivals = _TABLES in tools and any(tool.input_kind == ARITHMETIC for tool in tools.values())
    favour = _HEAD_START | (_HEAD_START_ON_A_CALCULATOR if are_rivals else {})
    reply = aside.reply("route", write, write(case), grammar=_grammar(tools, reworded), logit_bias=favour)
    name, _, query = reply.partition("\nTool: ")[2].partition("\nQuery: ")
    return Route(tools.get(name), query.strip() or one_line(question, _LONGEST_QUERY))


def _listed(name: str, tool: Signature) -> str:
    arguments = tool.main_parameter if tool.input_kind else ", ".join(tool.parameters)
    longest = _LONGEST_REQUEST if tool.role == READS else _LONGEST_DESCRIPTION  # it may list what there is to read
    return f"{name}({arguments}): {one_line(tool.description, longest)}"


def _is_spoken(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) or (isinstance(message, AIMessage) and not message.tool_calls)


def _grammar(tools: Tools, reworded: bool) -> str:
    choices = [literal(_NO_TOOL)]
    for name, tool in tools.items():
        has_query = reworded and tool.input_kind == QUERY
        choices.append(literal(name) + (r' "\nQuery:" / \S[^\n]{0,200}/' if has_query else ""))
    return rf'start: "Wants:" / [^\n]{{1,120}}\n/ "Tool: " ({" | ".join(choices)})'
