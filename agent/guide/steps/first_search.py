"""Search for the question itself, or for the query that the model gave with its choice."""

from langchain_core.messages import AIMessage

from agent.guide.turn import Turn, call_of


def take(turn: Turn) -> AIMessage:
    if turn.chosen and turn.chosen.is_search:
        return call_of(turn.chosen, turn.query)
    return turn.pass_on()
