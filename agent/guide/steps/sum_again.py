"""Have the model write a sum again, if the calculator refused it."""

from langchain_core.messages import AIMessage

from agent.guide.searches import has_failed
from agent.guide.sums import whole_sum
from agent.guide.turn import Turn

_MOST_SUMS = 2


def take(turn: Turn) -> AIMessage:
    calculators = [tool for call in turn.calls if (tool := turn.tools.get(call.call["name"])) and tool.is_calculator]
    if turn.last_tool in calculators and has_failed(turn.calls[-1]) and len(calculators) < _MOST_SUMS:
        return whole_sum(turn, calculators[-1])
    return turn.pass_on()
