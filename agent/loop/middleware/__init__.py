"""Each file here is one of LangChain's `AgentMiddleware`. What one notes about a run, no other reads."""

from collections.abc import Callable
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import AIMessage

from agent.loop.context import RunContext

Request = ModelRequest[RunContext]
Response = ModelResponse[Any]
Handler = Callable[[Request], Response]
ToolHandler = Callable[[ToolCallRequest], Any]


class Middleware(AgentMiddleware[Any, RunContext]):
    @property
    def name(self) -> str:
        return f"agent.{type(self).__name__}"  # LangChain refuses two of a name, and a user's may be the same


def run_of(request: Request | ToolCallRequest) -> RunContext:
    return cast(RunContext, request.runtime.context)


def reply_of(response: Response) -> AIMessage:
    return cast(AIMessage, response.result[0])
