"""Working a problem out in words, until the calculator has to take over."""

import re
from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.config.prompts import Prompts
from agent.models.call import Send, step_call
from agent.text.figures import Figure, figures_in

# A small model's sums are right up to about four digits. Beyond that, it guesses or drifts into long multiplication.
_DIGITS_IN_THE_HEAD = 4
_LONGEST_WORKING, _LONGEST_EXPRESSION = 600, 150
_FUNCTIONS = "sqrt|cbrt|abs|round|floor|ceil|factorial|ln|log|log10|log2|exp|sin|cos|tan|radians|gcd|lcm|min|max|pi"
# Any numbers. The calculator itself checks that operators and brackets are in order.
EXPRESSION = rf"/([-0-9(]|{_FUNCTIONS})([-+*\/^%!(),. 0-9]|{_FUNCTIONS}){{0,200}}/"


def work_out(send: Send, prompts: Prompts, conversation: Sequence[BaseMessage], question: str) -> tuple[str, str]:
    """The working, and the sum in it that the calculator should do."""
    whole_sum = HumanMessage(prompts.render("guide.whole_sum"))
    if hard_figures(figures_in(question)):
        return "", write_sum(send, [*conversation, whole_sum])
    prompt = [*conversation, HumanMessage(prompts.render("guide.work", question=question))]
    reply = send(
        step_call(prompt, watch=lambda text: bool(hard_figures(figures_in(text))), longest_reply=_LONGEST_WORKING)
    )
    working, request = reply.text.strip(), HumanMessage(prompts.render("guide.last_sum"))
    if hard := hard_figures(figures_in(working)):
        as_written = r"\s".join(map(re.escape, hard[0].text.split()))  # with any kind of space
        working = f"{re.split(as_written, working)[0]}…"
    if hard or reply.response_metadata["finish_reason"] == "length":
        request = whole_sum
    return working, write_sum(send, [*prompt, AIMessage(working), request])


def write_sum(send: Send, prompt: Sequence[BaseMessage]) -> str:
    # A model that wants to go on to the result may end with "=".
    reply = send(
        step_call(prompt, grammar=f'start: {EXPRESSION} "="?', longest_reply=_LONGEST_EXPRESSION, may_think=False)
    )
    return str(reply.text).rstrip("=,. ")


def hard_figures(figures: Iterable[Figure]) -> list[Figure]:
    return [f for f in figures if len("".join(filter(str.isdigit, f.text)).strip("0")) > _DIGITS_IN_THE_HEAD]
