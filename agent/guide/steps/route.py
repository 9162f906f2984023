"""Have the model name the first tool. If it names none, it answers at once."""

import re

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from agent.guide.answers import plain_answer
from agent.guide.choosing import choose_tool
from agent.guide.turn import Turn
from agent.react.steps import Tools
from agent.text.figures import figures_in
from agent.toolbox.declaration import tool_signature

_ADDRESS = re.compile(r"https?://|www\.")


def take(turn: Turn) -> AIMessage:
    if not (turn.is_first and turn.tools):
        return turn.pass_on()
    tools = _usable(turn)
    tool, query = choose_tool(turn, {**tools, **_searches_that_are_off(turn)})
    if tool is None:
        return plain_answer(turn)
    if tool.name in turn.run.tools.off:
        turn.run.warn_once(f"The model wanted to look this up, but {turn.run.tools.why_off(tool.name)}")
        return plain_answer(turn)
    return turn.pass_on(chosen=tool, query=query)


def _usable(turn: Turn) -> Tools:
    """A page can't be opened with no address. Nor is a question with no figure a sum, if there are files to look in."""
    said = "\n".join(str(message.text) for message in turn.messages if not isinstance(message, SystemMessage))
    unusable = set()
    if not any(isinstance(m, HumanMessage) and _ADDRESS.search(m.text) for m in turn.messages):
        unusable.add("fetch")
    if any(tool.kind in ("docs", "sql") for tool in turn.tools.values()) and not figures_in(said):
        unusable.add("calculator")
    return {name: tool for name, tool in turn.tools.items() if tool.kind not in unusable}


def _searches_that_are_off(turn: Turn) -> Tools:
    """Among the choices, to learn when one is missed. Not where it could draw the model away from a real source."""
    if turn.run.attachments or not all(tool.is_calculator for tool in turn.tools.values()):
        return {}
    return {tool.name: tool for tool in map(tool_signature, turn.run.tools.off.values()) if tool.is_search}
