"""A tool call from start to end: announce it, refuse it or have `Executor` make it, and store its result."""

from typing import Any

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from agent.events import ToolCalled, ToolFinished
from agent.loop.context import RunContext
from agent.loop.middleware import Middleware, ToolHandler, run_of
from agent.loop.resuming import mark_of
from agent.messages.repeats import repeats
from agent.messages.transcript import MALFORMED, SECONDS, last_calling, step_of
from agent.text.strings import one_line


class RunTools(Middleware):
    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolMessage:
        run, call = run_of(request), request.tool_call
        reply = last_calling(run.transcript)

        def invoke(checked: ToolCall) -> Any:
            run.store.runs.mark_begun(run.record, mark_of(call, run.transcript))
            return handler(request.override(tool_call=checked))

        run.emit(ToolCalled(reply.text.strip(), call["name"], call["args"]))
        result = _refusal(run, reply, call) or run.executor.execute(call, invoke)
        run.add(result)
        run.trace.tool_call(call, result, result.response_metadata.get(SECONDS, 0))
        run.emit(ToolFinished(step_of(reply, call, result)))
        return result


def _refusal(run: RunContext, reply: AIMessage, call: ToolCall) -> ToolMessage | None:
    """For a call whose arguments weren't JSON, or that only repeats the last."""
    malformed = reply.additional_kwargs.get(MALFORMED, {})
    if call["id"] in malformed:
        return run.executor.refuse(call, "malformed", arguments=one_line(malformed[call["id"]], 200))
    if call["id"] in repeats(run.transcript, run.tools.repeatable)[-1]:
        run.warn_once(
            f"The model repeated a call of {call['name']}, and it wasn't run again. "
            "If that tool may be repeated, write @tool(repeatable=True)."
        )
        return run.executor.refuse(call, "repeated")
    return None
