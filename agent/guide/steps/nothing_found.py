"""When no note has found anything, say so."""

from langchain_core.messages import AIMessage

from agent.guide.searches import NOTHING
from agent.guide.set_answers import decline
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    findings = {turn.found, *(call.message.text for call in turn.calls)} - {NOTHING, ""}
    if findings or not turn.note:
        return turn.pass_on()
    return decline(turn)
