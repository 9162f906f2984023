"""Ending a run that takes too many steps or repeats itself, with a last try at an answer."""

from langchain_core.messages import HumanMessage

from agent.core.errors import AgentError, LimitReached
from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of
from agent.messages.repeats import repeats
from agent.react.parse import parse
from agent.react.steps import Answer
from agent.store.records import OUT_OF_STEPS

_REPEATS_ALLOWED = 2


class StepLimit(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run, response = run_of(request), handler(request)
        if not reply_of(response).tool_calls:
            return response
        turns = repeats([*run.transcript, reply_of(response)], run.tools.repeatable)
        if (limit := run.steps.take()) is not None:
            reason = f"{OUT_OF_STEPS} {limit}."
        elif sum(map(bool, turns)) > _REPEATS_ALLOWED:
            reason = "The model kept repeating the same tool calls."
        else:
            return response
        raise LimitReached(reason, _last_answer(request, handler))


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
