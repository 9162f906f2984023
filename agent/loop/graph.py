"""The one loop: LangChain's `create_agent`.

Compiling it costs more than a step does, so it is compiled once for a set of tools. Each run brings
its own model and middleware, as the graph's context.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool

from agent.transcript import calls_in, this_run

Middleware = AgentMiddleware[Any, Any]


@dataclass(frozen=True)
class Parts:
    model: BaseChatModel
    around_model: Sequence[Middleware]  # the outermost first
    around_tools: Middleware


class Graph:
    def __init__(self, tools: Sequence[BaseTool]) -> None:
        self._tools = tools

    def invoke(self, messages: Sequence[BaseMessage], parts: Parts, max_steps: int) -> BaseMessage:
        """The last message."""
        unanswered = any(call.result is None for call in calls_in(this_run(messages)))
        graph = self._from_tools if unanswered else self._from_model
        # Limits ends the run. The graph's own limit only has to stay out of its way.
        state = graph.invoke({"messages": list(messages)}, {"recursion_limit": 2 * max_steps + 10}, context=parts)
        return cast(BaseMessage, state["messages"][-1])

    @cached_property
    def _from_model(self) -> Any:
        return self._compile(_Relay())

    @cached_property
    def _from_tools(self) -> Any:
        return self._compile(_Relay(), _ToolsFirst())

    def _compile(self, *middleware: Middleware) -> Any:
        return create_agent(cast(BaseChatModel, None), self._tools, middleware=middleware)  # _Relay sets the model


class _Relay(Middleware):
    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> ModelResponse[Any]:
        parts: Parts = request.runtime.context
        for middleware in reversed(parts.around_model):
            handler = partial(middleware.wrap_model_call, handler=handler)
        return cast(ModelResponse[Any], handler(request.override(model=parts.model)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return cast(Parts, request.runtime.context).around_tools.wrap_tool_call(request, handler)


class _ToolsFirst(Middleware):
    """For a run that stopped between a call and its result."""

    @hook_config(can_jump_to=["tools"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return {"jump_to": "tools"}
