"""Making the tool call through `Executor`, which checks it, has it approved, and limits its time and output."""

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage

from agent.loop.middleware import Middleware, ToolHandler, run_of


class RunTools(Middleware):
    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolMessage:
        executor = run_of(request).executor
        return executor.execute(request.tool_call, lambda call: handler(request.override(tool_call=call)))
