"""Each file here is one of LangChain's `AgentMiddleware`. None has state: that is in the run's context."""

from collections.abc import Callable
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import AIMessage

from agent.loop.context import RunContext

Middleware = AgentMiddleware[Any, RunContext]
Request = ModelRequest[RunContext]
Response = ModelResponse[Any]
Handler = Callable[[Request], Response]
ToolHandler = Callable[[ToolCallRequest], Any]


def run_of(request: Request | ToolCallRequest) -> RunContext:
    return cast(RunContext, request.runtime.context)


def reply_of(response: Response) -> AIMessage:
    return cast(AIMessage, response.result[0])


def with_settings(request: Request, **settings: Any) -> Request:
    return request.override(model_settings=request.model_settings | settings)
