"""Having the model choose a tool, with "none" as one of the choices."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, clipped, earlier, earlier_turns
from agent.guide.turn import Turn
from agent.messages.attachments import attached_to
from agent.messages.signature import Signature
from agent.messages.transcript import FIXED, IN_A_SET_UP, SURPRISE, this_run
from agent.models.grammar import literal
from agent.react.steps import Tools
from agent.text.strings import one_line

_NO_TOOL, _QUERY = "none", "\nQuery:"
_WANTS = r'"Wants:" / [^\n]{1,120}\n/'
# A small model leans towards whatever tool it is shown. A tool that is really needed wins by far more than this.
_HEAD_START = 2.0
_MOST_SURPRISE_AT_A_GLANCE = 0.05  # nats: the choice has a probability of 95%
_LONGEST_REQUEST, _LONGEST_QUERY, _LONGEST_DESCRIPTION = 1200, 300, 300


def choose_tool(turn: Turn, tools: Tools) -> tuple[Signature | None, str]:
    """With the query to give it, if it is a search."""
    prompts, messages, question = turn.run.prompts, turn.messages, turn.question
    tools = {f"{name}_tool" if name == _NO_TOOL else name: tool for name, tool in tools.items()}
    said = earlier_turns(turn)

    def write(case: Example) -> list[BaseMessage]:
        offer = HumanMessage(prompts.render("route.tools", tools=case["tools"]), additional_kwargs={FIXED: IN_A_SET_UP})
        request = prompts.render("route.request", **{"attached": [], "done": False} | case)
        return [offer, *earlier(case, prompts), HumanMessage(request)]

    listed = [_listed(name, tool) for name, tool in tools.items()]
    case: Example = {"tools": listed, "earlier": said, "request": clipped(question, _LONGEST_REQUEST)}
    case["attached"] = [file["name"] for message in this_run(messages) for file in attached_to(message)]
    case["done"] = bool(turn.calls)
    # A question's own words find more than a small model's rewording, unless it is long or leans on earlier turns.
    is_reworded = bool(said) or len(question) > _LONGEST_QUERY

    def choose(opening: str, query: str) -> AIMessage:
        grammar = _grammar(opening, tools, query if is_reworded else "")
        return ask(turn, "route", write, write(case), grammar=grammar, logit_bias=_head_starts(tools))

    # Saying what is wanted takes ten tokens, and changes only a choice that the model is unsure of.
    reply = choose("", literal(_QUERY))
    # The reply itself shows that a query is due, since a replay has no earlier turns to go by.
    if reply.response_metadata.get(SURPRISE, 0) > _MOST_SURPRISE_AT_A_GLANCE or reply.text.endswith(_QUERY):
        reply = choose(_WANTS, rf"{literal(_QUERY)} / \S[^\n]{{0,200}}/")
    name, _, query = f"\n{reply.text}".partition("\nTool: ")[2].partition(_QUERY)
    return tools.get(name), query.strip() or one_line(question, _LONGEST_QUERY)


def _head_starts(tools: Tools) -> dict[str, float]:
    # The person gave their files to be used. Else it answers from memory, or makes up numbers for the calculator.
    # Documents only draw level with "none": any more, and small talk is searched for, and declined.
    by_kind = {"sql": 2 * _HEAD_START, "docs": _HEAD_START}
    for_files = {f" {name}": by_kind[tool.kind] for name, tool in tools.items() if tool.kind in by_kind}
    return {f" {_NO_TOOL}": _HEAD_START, **for_files}


def _listed(name: str, tool: Signature) -> str:
    arguments = tool.main_parameter if tool.takes_one_line else ", ".join(tool.parameters)
    longest = _LONGEST_REQUEST if tool.reads else _LONGEST_DESCRIPTION  # it may list what there is to read
    return f"{name}({arguments}): {one_line(tool.description, longest)}"


def _grammar(opening: str, tools: Tools, after_a_search: str) -> str:
    choices = [f"{literal(name)} {after_a_search if tool.is_search else ''}" for name, tool in tools.items()]
    return f'start: {opening} "Tool: " ({" | ".join([literal(_NO_TOOL), *choices])})'
