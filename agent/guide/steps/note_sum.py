"""Give the calculator the sum that a note ends with."""

from langchain_core.messages import AIMessage

from agent.guide.turn import Turn, call_of


def take(turn: Turn) -> AIMessage:
    if turn.calculator and turn.note and turn.note.expression:
        return call_of(turn.calculator, turn.note.expression, turn.found)
    return turn.pass_on()
