"""Storing each reply as soon as it is whole, so that a run can stop before its tool calls, and go on from there."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, hook_config

from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of
from agent.loop.resuming import has_begun, stand_in_result, unanswered_calls
from agent.messages.transcript import last_calling, last_results


class SaveAndResume(Middleware):
    def __init__(self, users_own: Sequence[AgentMiddleware[Any, Any]]) -> None:
        self._has_guards = any(type(each).after_model is not AgentMiddleware.after_model for each in users_own)

    @hook_config(can_jump_to=["tools"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        """Finish the calls of a run that stopped."""
        run: RunContext = runtime.context
        transcript, to_make, results = run.transcript, [], []
        for call in unanswered_calls(transcript):
            was_begun = has_begun(call, run.record, transcript)
            if was_begun and call["name"] not in run.tools.idempotent:
                run.warn_once(f"A call of {call['name']} was going on, and may have taken effect. It isn't made again.")
                results.append(stand_in_result(call, was_begun, run.prompts))
            elif self._has_guards and not was_begun and run.record.status != "paused":  # no guard may have passed it
                results.append(stand_in_result(call, was_begun, run.prompts))
            else:
                to_make.append(call)
        for result in results:
            run.add(result)
        run.approvals.pause_for(to_make)
        return {"messages": results, "jump_to": "tools" if to_make else None}

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        response = handler(request)
        run_of(request).add(reply_of(response))
        return response

    def after_model(self, state: Any, runtime: Any) -> None:
        """Store what users' hooks changed. If a call's approval comes later, pause before any call is made."""
        run: RunContext = runtime.context
        reply, given = last_calling(state["messages"]), last_results(state["messages"])
        if reply.tool_calls != last_calling(run.transcript).tool_calls:
            run.replace_last(reply)
        for result in given:  # a hook has answered these calls in the tools' place
            run.add(result)
        answered = {result.tool_call_id for result in given}
        run.approvals.pause_for(call for call in reply.tool_calls if call["id"] not in answered)
