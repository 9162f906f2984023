"""Storing each reply and each tool result as soon as it is whole, so that a run can be resumed."""

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage

from agent.loop.middleware import Handler, Middleware, Request, Response, ToolHandler, reply_of, run_of


class SaveSteps(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        response = handler(request)
        run_of(request).add(reply_of(response))
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolMessage:
        result: ToolMessage = handler(request)
        run_of(request).add(result)
        return result
