"""Having the model write a sum for the calculator."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.findings import as_findings
from agent.guide.turn import Turn, call_of
from agent.messages.signature import Signature
from agent.models.call import Send, step_call
from agent.text.figures import Figure

# A small model's sums are right up to about four digits. Beyond that, it guesses or drifts into long multiplication.
_DIGITS_IN_THE_HEAD = 4
_LONGEST_EXPRESSION = 150
_FUNCTIONS = "sqrt|cbrt|abs|round|floor|ceil|factorial|ln|log|log10|log2|exp|sin|cos|tan|radians|gcd|lcm|min|max"
_OPERAND = rf"(({_FUNCTIONS})?\( ?|-)*(\.?[0-9]([0-9.,]| [0-9])*|pi)( ?\)|[%!])*"
# Operands and operators in turn, or a remark would come out in functions' names. The calculator checks the brackets.
EXPRESSION = rf"/{_OPERAND}(( ?[-+*\/^%,]{{1,2}} ?|\(){_OPERAND})*/"


def conversation(turn: Turn) -> list[BaseMessage]:
    return [*turn.loop.system_messages, *as_findings(turn.messages, turn.tools, turn.run.prompts, turn.found)]


def whole_sum(turn: Turn, calculator: Signature) -> AIMessage:
    """A call that gives the calculator the whole problem."""
    request = HumanMessage(turn.run.prompts.render("guide.whole_sum"))
    return call_of(calculator, write_sum(turn.run.caller.send, [*conversation(turn), request]), turn.found)


def write_sum(send: Send, prompt: Sequence[BaseMessage]) -> str:
    # A model that wants to go on to the result may end with "=".
    grammar = f"start: SUM\nSUM: {EXPRESSION} /[ .]?=?/"
    call = step_call(prompt, grammar=grammar, longest_reply=_LONGEST_EXPRESSION, may_think=False)
    return str(send(call).text).rstrip("=,. ")


def hard_figures(figures: Iterable[Figure]) -> list[Figure]:
    return [f for f in figures if len("".join(filter(str.isdigit, f.text)).strip("0")) > _DIGITS_IN_THE_HEAD]
