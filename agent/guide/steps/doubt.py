"""Decline, if the model was unsure of the query that gave the result. Most such queries answer another question."""

from langchain_core.messages import AIMessage

from agent.guide.queries import doubt_of
from agent.guide.set_answers import decline
from agent.guide.turn import Turn

_MOST_DOUBT = 2.75


def take(turn: Turn) -> AIMessage:
    if turn.ending != "answer_from_rows":
        return turn.pass_on()
    tries = [call.message for call in turn.calls if call.call["name"] == turn.calls[-1].call["name"]]
    # A second try takes over the first one's mistakes, and is sure of them.
    if max(map(doubt_of, tries)) > _MOST_DOUBT:
        return decline(turn, "unsure")
    return turn.pass_on()
