"""Ask whether what was found is meant for another tool, as in "look it up and mail it to me"."""

from langchain_core.messages import AIMessage

from agent.guide.choosing import choose_tool
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    acting = [
        tool for tool in turn.tools.values() if not tool.kind or (tool.kind == "code" and not turn.has_made_a_file)
    ]
    others = {tool.name: tool for tool in acting if tool != turn.last_tool}
    if turn.ending in (None, "tool_failed") or not others:
        return turn.pass_on()
    return turn.pass_on(chosen=choose_tool(turn, others)[0])
