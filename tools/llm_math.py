"""A problem in words: the model writes the expression, and the calculator works it out."""

import re

from agent import ToolError, context, tool

from .calculator import calculate
from .calculator.refused import Refused

_TRIES = 2
_ONE_EXPRESSION = r"start: /[-0-9(a-z][-+*\/^%!(),. 0-9a-z]{0,200}/"


@tool("llm-math", idempotent=True)
def llm_math(problem: str) -> str:
    """Solve a maths problem that is stated in words, with all of its numbers."""
    run, mistake = context(), ""
    for _ in range(_TRIES):
        reply = run.model.invoke(run.prompt("llm_math", problem=problem, mistake=mistake), grammar=_ONE_EXPRESSION)
        try:
            return calculate(_expression_in(reply.text))
        except Refused as refusal:
            mistake = run.prompt(f"calculator.{refusal.reason}", **refusal.values)
    raise ToolError(mistake)


def _expression_in(reply: str) -> str:
    reply = reply.rpartition("</think>")[2]
    fenced = re.search(r"```\w*\n(.*?)```", reply, re.DOTALL)
    line = (fenced[1] if fenced else reply).rpartition("Expression:")[2].strip().partition("\n")[0]
    return line.partition("=")[0]  # the model's own result isn't trusted
