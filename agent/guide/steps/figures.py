"""Turn to the calculator, if an answer has a long figure that no search gave: the model did a sum in its head."""

from langchain_core.messages import AIMessage

from agent.evidence.figures import unsupported
from agent.guide.sums import hard_figures, whole_sum
from agent.guide.turn import Turn


def take(turn: Turn) -> AIMessage:
    reply = turn.pass_on()
    if reply.tool_calls or not (turn.has_search_results and turn.calculator):
        return reply
    evidence = [turn.question, *(call.result.text for call in turn.calls if call.result)]
    return whole_sum(turn, turn.calculator) if hard_figures(unsupported(reply.text, evidence)) else reply
