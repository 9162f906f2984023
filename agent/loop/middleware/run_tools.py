"""Making the tool call through `Executor`, which checks it, has it approved, and limits its time and output."""

from typing import Any

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolCall, ToolMessage

from agent.loop.middleware import Middleware, ToolHandler, run_of
from agent.loop.unanswered import mark_of


class RunTools(Middleware):
    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolMessage:
        run = run_of(request)

        def invoke(call: ToolCall) -> Any:
            run.store.runs.mark_begun(run.record, mark_of(call, run.transcript))
            return handler(request.override(tool_call=call))

        return run.executor.execute(request.tool_call, invoke)
