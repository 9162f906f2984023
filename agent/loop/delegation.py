"""One agent as another's tool. Its run is stored as a run of its own, and counts towards its parent's."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from langchain_core.tools import BaseTool, StructuredTool

from agent.config.settings import NOBODY, Settings
from agent.core.errors import Paused, ToolError
from agent.events import AnswerDelta, AnswerDiscarded, ApprovalRequested, Delegated, Finished, Notice, Progress, Result
from agent.loop.context import RunContext
from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.messages.citations import renumbered
from agent.recording.results import stored_result
from agent.store import Store
from agent.store.records import RunRecord
from agent.store.runs import new_run_id
from agent.store.sessions import delegates_prefix
from agent.toolbox.approval import Approvals
from agent.toolbox.context import context
from agent.toolbox.declaration import DECLARATION, Declaration
from agent.toolbox.define import option_of
from agent.toolbox.state import RunState
from agent.toolbox.toolset import Toolset

RUNNER = "runner"  # in the tool's metadata: what gives the delegate's runner


class Delegate(Protocol):
    """A `Runner`, as the one above it sees it."""

    settings: Settings
    store: Store
    tools: Toolset

    def start(self, question: str, session: str, options: RunOptions) -> Run: ...

    def resume(self, record: RunRecord, options: RunOptions) -> Run: ...

    def check_cost_limit(self, is_limited: bool) -> None: ...


def delegate_tool(name: str, description: str, runner: Callable[[], Delegate], options: RunOptions) -> BaseTool:
    def ask(question: str) -> str:
        parent, delegate = context().run_state, runner()
        if not isinstance(parent, RunContext):  # `agent tools run`
            return _follow(delegate.start(question, f"delegate:{new_run_id()}", options), name, parent)
        # Named after the call, so that a parent that is resumed finds it again.
        call = hashlib.sha256(f"{name} {question}".encode(errors="replace")).hexdigest()[:8]
        session, inherited = delegates_prefix(parent.id) + call, _under(parent, delegate, options)
        for earlier in delegate.store.runs.latest(1, session):
            if earlier.can_resume:
                return _follow(delegate.resume(earlier, inherited), name, parent)
            if parent.is_making_stored_calls:  # the parent stopped after its delegate had done the work
                result = stored_result(delegate.store, earlier)
                context().made.extend(map(Path, result.files))
                return _handed_up(result)
        return _follow(delegate.start(question, session, inherited), name, parent)

    # Its own limits, and its parent's, end it. Asked again, it goes on with its run and repeats no call.
    about = {DECLARATION: Declaration(kind="code", timeout=math.inf, idempotent=True), RUNNER: runner}
    return StructuredTool.from_function(ask, name=name, description=description, metadata=about)


def delegates_among(tools: Toolset) -> list[Delegate]:
    return [runner() for tool in tools.by_name.values() if (runner := option_of(tool, RUNNER))]


def _under(parent: RunContext, delegate: Delegate, own: RunOptions) -> RunOptions:
    settings = {
        "user": parent.settings.user if parent.facts else NOBODY,
        "yes": parent.settings.yes or delegate.settings.yes,
        "allow": [*parent.settings.allow, *delegate.settings.allow],
        "out": parent.settings.out,
        **own.settings,
    }
    return replace(parent.options, output_type=own.output_type, settings=settings, history=[], files=())


def _follow(run: Run, name: str, parent: RunState) -> str:
    approvals = parent.approvals if isinstance(parent, RunContext) else Approvals(parent)
    parent.on_cancel(run.stop)
    for event in run:
        if isinstance(event, ApprovalRequested):
            approvals.ask(event)
        elif isinstance(event, Notice | Progress):
            parent.emit(event)
        elif not isinstance(event, AnswerDelta | AnswerDiscarded | Finished):
            parent.emit(Delegated(name, event))
    result = run.stop()
    context().made.extend(map(Path, result.files))
    if result.status == "paused":
        approvals.pending += result.pending
        raise Paused
    if result.status != "answered":
        raise ToolError("\n".join(filter(None, [result.answer, result.error])))
    return _handed_up(result)


def _handed_up(result: Result) -> str:
    """The answer, whose sources become the asker's, under the asker's numbers."""
    call, cited = context(), [source for source in result.sources if source.cited]
    call.unverified = result.unverified
    numbers = {source.number: call.cite(source.title, source.url) for source in cited}
    quotes = [f"[{numbers[source.number]}] {source.quote}".replace("\n", "\n  ") for source in cited]
    return "\n".join([renumbered(result.answer or "", numbers), *quotes])
