"""When no note has found anything, have the model say so."""

from langchain_core.messages import AIMessage, HumanMessage

from agent.guide.answers import tell
from agent.guide.searches import NOTHING
from agent.guide.turn import Turn
from agent.messages.transcript import is_recalled


def take(turn: Turn) -> AIMessage:
    findings = {turn.found, *(call.message.text for call in turn.calls)} - {NOTHING, ""}
    if findings or not turn.note:
        return turn.pass_on()
    # The results are left out: the model would repeat them, or make an answer of them.
    return tell(turn, [*filter(is_recalled, turn.messages), HumanMessage(turn.question)], "nothing_found")
