"""Going on with a run that stopped between a tool call and its result."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, hook_config

from agent.loop.context import RunContext
from agent.loop.middleware import Middleware
from agent.messages.transcript import calls_in, this_run


class ResumeCalls(Middleware):
    def __init__(self, users_own: Sequence[AgentMiddleware[Any, Any]]) -> None:
        self._has_guards = any(type(each).after_model is not AgentMiddleware.after_model for each in users_own)

    @hook_config(can_jump_to=["tools"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        run: RunContext = runtime.context
        if not (waiting := [call.call for call in calls_in(this_run(state["messages"])) if not call.result]):
            return None
        if self._has_guards and run.record.status != "paused":  # a guard may never have passed them
            refusals = [run.executor.refuse(call, "interrupted") for call in waiting]
            for refusal in refusals:
                run.add(refusal)
            return {"messages": refusals}
        run.approvals.pause_for(waiting)
        return {"jump_to": "tools"}
