"""When the searches are over and the last note still lacks something, say that it wasn't found."""

from langchain_core.messages import AIMessage

from agent.guide.searches import NOTHING
from agent.guide.set_answers import decline
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    if turn.note and (turn.note.missing or turn.found == NOTHING):
        return decline(turn)
    return turn.pass_on()
