"""Have the model write its query apart from the conversation, after worked examples and under a grammar."""

from langchain_core.messages import AIMessage

from agent.guide.queries import write_query
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    if turn.chosen and turn.chosen.runs_a_query:
        return write_query(turn, turn.chosen)
    return turn.pass_on()
