"""Going on with a run that stopped between a tool call and its result."""

from typing import Any

from langchain.agents.middleware import hook_config

from agent.loop.middleware import Middleware
from agent.messages.transcript import calls_in, this_run


class ResumeCalls(Middleware):
    @hook_config(can_jump_to=["tools"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        if not (waiting := [call.call for call in calls_in(this_run(state["messages"])) if not call.result]):
            return None
        runtime.context.approvals.pause_for(waiting)
        return {"jump_to": "tools"}
