"""Going on with a run that stopped between a tool call and its result."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, hook_config

from agent.loop.context import RunContext
from agent.loop.middleware import Middleware
from agent.loop.unanswered import has_begun, stand_in_result, unanswered_calls


class ResumeCalls(Middleware):
    def __init__(self, users_own: Sequence[AgentMiddleware[Any, Any]]) -> None:
        self._has_guards = any(type(each).after_model is not AgentMiddleware.after_model for each in users_own)

    @hook_config(can_jump_to=["tools"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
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
