"""Going back to the model when a `return_direct` tool has failed. LangChain would end on its error."""

from typing import Any

from langchain.agents.middleware import hook_config

from agent.loop.context import RunContext
from agent.loop.middleware import Middleware
from agent.messages.transcript import last_results


class RetryDirect(Middleware):
    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        run: RunContext = runtime.context
        run.check()
        direct = {name for name, tool in run.tools.by_name.items() if tool.return_direct}
        if any(result.status == "error" and result.name in direct for result in last_results(state["messages"])):
            return {"jump_to": "model"}
        return None
