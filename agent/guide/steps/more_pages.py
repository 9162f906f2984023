"""Open another result, when a note still lacks something and no new search was made for it."""

from langchain_core.messages import AIMessage

from agent.guide.pages import open_next_page
from agent.guide.searches import NOTHING
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    if turn.note and (turn.note.missing or turn.found == NOTHING) and (opening := open_next_page(turn)):
        return opening
    return turn.pass_on()
