"""Counting down a run's steps. One that takes too many, or repeats itself, ends with a last try at an answer."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from langchain_core.messages import AnyMessage, HumanMessage

from agent.config.prompts import Prompts
from agent.core.errors import AgentError, LimitReached
from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of
from agent.messages.repeats import repeats
from agent.messages.transcript import CALLS_KEPT, STEPS_LEFT, is_recalled, with_metadata
from agent.react.parse import parse
from agent.react.steps import Answer
from agent.store.records import OUT_OF_STEPS

_REPEATS_ALLOWED = 2
_UNCOUNTED_STEPS, _FEW_STEPS = 2, 5  # a short run with steps to spare has no use for the count


class StepLimit(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if not run.is_guided:  # the guide keeps count itself
            request = request.override(messages=list(_with_steps_left(request.messages, run.prompts)))
        earlier_calls, response = run.usage.model_calls, handler(request)
        if not reply_of(response).tool_calls:
            return response
        turns = repeats([*run.transcript, reply_of(response)], run.tools.repeatable)
        if (limit := run.steps.take()) is not None:
            run.replace_last(with_metadata(run.transcript[-1], {CALLS_KEPT: earlier_calls}))
            reason = f"{OUT_OF_STEPS} {limit}."
            if not run.parent:
                reason += f" `agent resume {run.id} --max-steps {2 * limit}` goes on."
        elif sum(map(bool, turns)) > _REPEATS_ALLOWED:
            reason = "The model kept repeating the same tool calls."
        else:
            return response
        raise LimitReached(reason, _last_answer(request, handler))


def _with_steps_left(messages: Sequence[AnyMessage], prompts: Prompts) -> Iterator[AnyMessage]:
    """Each step's results end with the count that was stored with them. So a prompt only grows, and replays the same.

    None left isn't told, since a best effort would then pass for an answer.
    """
    step, is_counting = 0, False
    for are_results, group in groupby(messages, lambda message: message.type == "tool" and not is_recalled(message)):
        *others, last = group
        step += are_results
        if are_results and (left := max(each.response_metadata.get(STEPS_LEFT) or 0 for each in (*others, last))):
            is_counting = is_counting or step > _UNCOUNTED_STEPS or left <= _FEW_STEPS
            if is_counting and isinstance(last.content, str):
                note = prompts.render("limit.steps_left", steps=left)
                last = last.model_copy(update={"content": f"{last.content}\n{note}"})
        yield from (*others, last)


def _last_answer(request: Request, handler: Handler) -> str:
    run = run_of(request)
    messages = [*request.messages, HumanMessage(run.prompts.render("limit.answer_now"))]
    try:
        reply = reply_of(handler(request.override(messages=messages, tool_choice="none")))
    except LimitReached as limit:
        return limit.answer
    except AgentError:
        return ""
    # Denied its tools, a model may write a call out as text.
    if not reply.tool_calls and isinstance(reading := parse(reply.text, run.tools.signatures), Answer):
        return reading.text
    return ""
