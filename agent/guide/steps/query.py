"""Have the model write its query apart from the conversation, after worked examples and under a grammar."""

from langchain_core.messages import AIMessage

from agent.guide.queries import takes_a_query, write_query
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    if turn.chosen and takes_a_query(turn.chosen):
        return write_query(turn, turn.chosen)
    return turn.pass_on()
