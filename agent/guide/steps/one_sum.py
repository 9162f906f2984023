"""Give a request that only names a calculation straight to the calculator, with no working."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, earlier_turns
from agent.guide.sums import EXPRESSION, hard_figures
from agent.guide.turn import Turn, call_of
from agent.text.figures import figures_in

_LONGEST_REQUEST = 200


def take(turn: Turn) -> AIMessage:
    stands_alone = len(turn.question) <= _LONGEST_REQUEST and not (earlier_turns(turn) or turn.run.attachments)
    if not (turn.chosen and turn.chosen.is_calculator and turn.is_first and stands_alone):
        return turn.pass_on()
    figures = figures_in(turn.question)
    if not figures or hard_figures(figures):  # long ones get no working anyway
        return turn.pass_on()

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(case["request"])]

    grammar = f'start: "Steps" | "Sum: " {EXPRESSION}'
    reply = ask(turn, "one_sum", write, write({"request": turn.question}), grammar=grammar)
    expression = reply.text.partition(": ")[2]
    return call_of(turn.chosen, expression.strip()) if expression else turn.pass_on()
