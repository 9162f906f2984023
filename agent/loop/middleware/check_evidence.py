"""Reading an answer that declines, and sending back, once in a run, one that states what the evidence lacks."""

from langchain_core.messages import AIMessage, HumanMessage

from agent.core.errors import AgentError, LimitReached
from agent.events import AnswerDiscarded
from agent.loop.context import RunContext
from agent.loop.grounds import as_shown, evidence_of
from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of
from agent.messages.transcript import SENT_BACK, with_reasoning_of
from agent.text.strings import one_line

_MOST_NAMED = 10


class CheckEvidence(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run, response = run_of(request), handler(request)
        if reply_of(response).tool_calls:
            return response
        reply = as_shown(reply_of(response), run.prompts)
        if _may_send_back(run, request) and (lacking := evidence_of(run).grounds_of(reply).unverified):
            reply = _second_try(request, handler, reply, [one_line(each, 200) for each in lacking[:_MOST_NAMED]])
        if reply is reply_of(response):
            return response
        run.show_draft("" if reply.tool_calls else reply.text)
        return Response(result=[reply])


def _may_send_back(run: RunContext, request: Request) -> bool:
    has_been = any(message.additional_kwargs.get(SENT_BACK) for message in run.transcript)
    return run.options.asks_for_evidence and not has_been and request.tool_choice != "none"


def _second_try(request: Request, handler: Handler, first: AIMessage, lacking: list[str]) -> AIMessage:
    """If that fails or meets a limit, the first answer stands."""
    run = run_of(request)
    run.emit(AnswerDiscarded(lacking))
    run.draft = ""
    may_call = bool(request.tools) and not run.steps.are_spent
    told = HumanMessage(run.prompts.render("evidence.lacking", lacking=lacking, may_call=may_call))
    request = request.override(messages=[*request.messages, with_reasoning_of(first, AIMessage(first.text)), told])
    try:
        reply = reply_of(handler(request if may_call else request.override(tool_choice="none")))
    except (AgentError, LimitReached):
        reply = first
    if reply.tool_calls and not may_call:
        reply = first
    reply = reply if reply.tool_calls else as_shown(reply, run.prompts)
    return reply.model_copy(update={"additional_kwargs": {**reply.additional_kwargs, SENT_BACK: True}})
