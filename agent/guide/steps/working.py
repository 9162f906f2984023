"""Have the model work a problem out in words, until the calculator has to take over."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.config.prompts import Prompts
from agent.guide.findings import request_to_work
from agent.guide.sums import conversation, hard_figures, whole_sum, write_sum
from agent.guide.turn import Turn, call_of
from agent.models.call import Send, step_call
from agent.text.figures import figures_in

_LONGEST_WORKING = 600


def take(turn: Turn) -> AIMessage:
    if not (turn.chosen and turn.chosen.is_calculator):
        return turn.pass_on()
    if hard_figures(figures_in(turn.question)):
        return whole_sum(turn, turn.chosen)
    working, expression = work_out(turn.run.caller.send, turn.run.prompts, conversation(turn), turn.question)
    return call_of(turn.chosen, expression, working)


def work_out(send: Send, prompts: Prompts, earlier: Sequence[BaseMessage], question: str) -> tuple[str, str]:
    """The working, and the sum in it that the calculator should do."""
    prompt = [*earlier, *request_to_work(question, prompts)]
    call = step_call(prompt, watch=lambda text: bool(hard_figures(figures_in(text))), longest_reply=_LONGEST_WORKING)
    reply = send(call)
    working = reply.text.strip()
    if hard := hard_figures(figures_in(working)):
        as_written = r"\s".join(map(re.escape, hard[0].text.split()))  # with any kind of space
        working = f"{re.split(as_written, working)[0]}…"
    has_last_step = "=" in working and not hard and reply.response_metadata["finish_reason"] != "length"
    request = HumanMessage(prompts.render("guide.last_sum" if has_last_step else "guide.whole_sum"))
    return working, write_sum(send, [*prompt, AIMessage(working), request])
