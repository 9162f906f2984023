"""Sending an event before and after each tool call, and its span."""

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage

from agent.events import ToolCalled, ToolFinished
from agent.loop.middleware import Middleware, ToolHandler, run_of
from agent.messages.transcript import SECONDS, last_calling, step_of


class ReportCalls(Middleware):
    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolMessage:
        run, call = run_of(request), request.tool_call
        message = last_calling(run.transcript)
        run.emit(ToolCalled(message.text.strip(), call["name"], call["args"]))
        result: ToolMessage = handler(request)
        run.trace.tool_call(call, result, result.response_metadata.get(SECONDS, 0))
        run.emit(ToolFinished(step_of(message, call, result)))
        return result
