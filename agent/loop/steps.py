"""Storing each step as it happens, and running its tools."""

from collections.abc import Callable, Collection
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import ToolMessage

from agent.events import ToolCalled, ToolFinished
from agent.loop.ledger import Ledger
from agent.loop.protocol import Handler, reply_of
from agent.loop.repeats import repeats
from agent.scope import Scope
from agent.text import one_line
from agent.toolbox.execute import Executor
from agent.transcript import MALFORMED, calls_in, step_of


class Steps(AgentMiddleware[Any, Any]):
    def __init__(self, ledger: Ledger, executor: Executor, repeatable: Collection[str], scope: Scope) -> None:
        self._ledger, self._executor, self._repeatable, self._scope = ledger, executor, repeatable, scope

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        response = handler(request)
        self._ledger.add(reply_of(response))
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> ToolMessage:
        call, messages = request.tool_call, self._ledger.messages
        message = [earlier.message for earlier in calls_in(messages)][-1]
        self._scope.emit(ToolCalled(message.text.strip(), call["name"], call["args"]))
        if (written := message.additional_kwargs.get(MALFORMED, {}).get(call["id"])) is not None:
            result = self._executor.refuse(call, "malformed", arguments=one_line(written, 200))
        elif call["id"] in repeats(messages, self._repeatable)[-1]:
            result = self._executor.refuse(call, "repeated")
        else:
            result = self._executor.execute(call, lambda: handler(request))
        self._ledger.add(result)
        self._scope.emit(ToolFinished(step_of(message, call, result)))
        return result
