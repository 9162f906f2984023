"""After users' `after_model` hooks: storing what they changed, and pausing if a call's approval comes later.

A paused run makes none of that reply's calls.
"""

from typing import Any

from agent.loop.context import RunContext
from agent.loop.middleware import Middleware
from agent.messages.transcript import last_calling, last_results


class SettleCalls(Middleware):
    def after_model(self, state: Any, runtime: Any) -> None:
        run: RunContext = runtime.context
        reply, given = last_calling(state["messages"]), last_results(state["messages"])
        if reply.tool_calls != last_calling(run.transcript).tool_calls:
            run.replace_last(reply)
        for result in given:  # a hook has answered these calls in the tools' place
            run.add(result)
        answered = {result.tool_call_id for result in given}
        run.approvals.pause_for(call for call in reply.tool_calls if call["id"] not in answered)
