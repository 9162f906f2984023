"""Open the first result of the first search, before the model reads the results."""

from langchain_core.messages import AIMessage

from agent.guide.pages import open_next_page
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    if turn.has_search_results and len(turn.calls) == 1 and (opening := open_next_page(turn)):
        return opening
    return turn.pass_on()
