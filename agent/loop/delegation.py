"""One agent as another's tool. Its run is stored as a run of its own, and counts towards its parent's."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, StructuredTool

from agent.config.settings import NOBODY
from agent.core.errors import Paused, ToolError
from agent.core.monitor import Monitor
from agent.events import AnswerDelta, AnswerDiscarded, ApprovalRequested, Delegated, Finished, Notice, Progress
from agent.loop.context import RunContext
from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.messages.signature import COMPUTES
from agent.store.runs import new_run_id
from agent.store.sessions import delegates_prefix
from agent.toolbox.approval import Approvals
from agent.toolbox.context import context, monitor_of_the_call
from agent.toolbox.toolset import Toolset

if TYPE_CHECKING:
    from agent.loop.runner import Runner

RUNNER = "runner"  # in the tool's metadata: what gives the delegate's runner


def delegate_tool(name: str, description: str, runner: Callable[[], "Runner"], options: RunOptions) -> BaseTool:
    def ask(question: str) -> str:
        parent = monitor_of_the_call()
        session = _session(name, question, parent)
        if (answer := _earlier_answer(runner(), session, parent)) is not None:
            return answer
        run = _started(runner(), session, question, options, parent)
        parent.on_cancel(run.stop)
        for event in run:
            if isinstance(event, ApprovalRequested):
                _approvals(parent).ask(event)
            elif isinstance(event, Notice | Progress):
                parent.emit(event)
            elif not isinstance(event, AnswerDelta | AnswerDiscarded | Finished):
                parent.emit(Delegated(name, event))
        result = run.stop()
        if result.status == "paused" and isinstance(parent, RunContext):
            parent.approvals.pending += result.pending
            raise Paused
        if result.status != "answered":
            raise ToolError("\n".join(filter(None, [result.answer, result.error])))
        return result.answer or ""

    # Its own limits, and its parent's, end it. Asked again, it goes on with its run and repeats no call.
    about = {"timeout": math.inf, "idempotent": True, "role": COMPUTES, RUNNER: runner}
    return StructuredTool.from_function(ask, name=name, description=description, metadata=about)


def _approvals(parent: Monitor) -> Approvals:
    return parent.approvals if isinstance(parent, RunContext) else Approvals(Toolset([]), context().settings, parent)


def _session(name: str, question: str, parent: Monitor) -> str:
    """Named after the call, so that a parent that is resumed finds it again."""
    if not isinstance(parent, RunContext):  # `agent tools run`
        return f"delegate:{new_run_id()}"
    call = hashlib.sha256(f"{name} {question}".encode(errors="replace")).hexdigest()[:8]
    return delegates_prefix(parent.record.id) + call


def _earlier_answer(runner: "Runner", session: str, parent: Monitor) -> str | None:
    """The parent may have stopped after its delegate had done the work."""
    if isinstance(parent, RunContext) and parent.is_making_stored_calls:
        return next((run.answer for run in runner.store.runs.latest(1, session) if not run.can_resume), None)
    return None


def _started(runner: "Runner", session: str, question: str, options: RunOptions, parent: Monitor) -> Run:
    if not isinstance(parent, RunContext):
        return runner.start(question, session, options)
    inherited = {
        "user": parent.settings.user if parent.facts else NOBODY,
        "yes": parent.settings.yes or runner.settings.yes,
        "allow": [*parent.settings.allow, *runner.settings.allow],
    }
    own: dict[str, Any] = {
        "output_type": options.output_type,
        "settings": {**inherited, **options.settings},
        "history": [],
        "files": (),
    }
    options = replace(parent.options, parent=parent, **own)
    if unfinished := [run for run in runner.store.runs.latest(1, session) if run.can_resume]:
        return runner.resume(unfinished[0], options)
    return runner.start(question, session, options)
