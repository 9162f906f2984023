"""Turning back a tool call whose arguments weren't JSON, or that only repeats the last."""

from typing import Any

from langchain.tools.tool_node import ToolCallRequest

from agent.loop.middleware import Middleware, ToolHandler, run_of
from agent.messages.repeats import repeats
from agent.messages.transcript import MALFORMED, last_calling
from agent.text.strings import one_line


class RefuseCalls(Middleware):
    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Any:
        run, call = run_of(request), request.tool_call
        malformed = last_calling(run.transcript).additional_kwargs.get(MALFORMED, {})
        if call["id"] in malformed:
            return run.executor.refuse(call, "malformed", arguments=one_line(malformed[call["id"]], 200))
        if call["id"] in repeats(run.transcript, run.tools.repeatable)[-1]:
            run.warn_once(
                f"The model repeated a call of {call['name']}, and it wasn't run again. "
                "If that tool may be repeated, write @tool(repeatable=True)."
            )
            return run.executor.refuse(call, "repeated")
        return handler(request)
