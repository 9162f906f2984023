"""Leading a small model through the steps of `agent/guide/`, one easy decision at a time."""

from typing import Any

from langchain_core.messages import AIMessage

from agent.guide.steps import steps_without
from agent.guide.turn import Loop, Turn
from agent.loop.middleware import Handler, Middleware, Request, Response, run_of
from agent.loop.next_step import NextStep, offered
from agent.loop.system_prompt import context_message, system_messages


class Guide(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if not run.is_guided:
            return handler(request)

        def with_tools(messages: Any, suggested: str | None, must_call: bool) -> AIMessage:
            return NextStep(request.override(messages=messages)).ask(suggested, must_call)

        def without_tools(messages: Any, grammar: str | None) -> AIMessage:
            return NextStep(request.override(messages=messages, tools=[])).ask(grammar=grammar)

        loop = Loop(with_tools, without_tools, system_messages(run, has_tools=False), context_message(run))
        turn = Turn(run, loop, request.messages, offered(request), steps_without(run.settings.guidance_off))
        reply = turn.pass_on()
        run.show_draft("" if reply.tool_calls else reply.text)  # a step may have written it, or added to it
        return Response(result=[reply])
