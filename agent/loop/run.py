"""One run, from its question to its result.

The loop works on a daemon thread and hands events to whoever iterates. So Ctrl-C and --timeout end the run at
once, whatever a model or a tool is blocked on, and an async caller needs no second loop: it waits for the events.
"""

import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context

from agent.config.secrets import redact
from agent.core.errors import AgentError, Cancelled, LimitReached, UsageError
from agent.core.monitor import POLL_SECONDS
from agent.events import ApprovalRequested, Event, Finished, Notice, Result, Status
from agent.memory import recall
from agent.messages.attachments import attached_to, is_partly_shown, written_out
from agent.messages.citations import sources_in, unfounded_marks
from agent.messages.transcript import as_recalled, last_results, steps_in
from agent.store.records import OUT_OF_TIME, RunRecord
from agent.text.figures import unsupported
from agent.text.strings import one_line, strip_controls

if TYPE_CHECKING:
    from agent.loop.runner import Runner

_RUN_THREAD = "agent run"
_FINDINGS = 5
_FOR_TRACING = ("callbacks", "tags", "metadata")
_NO_LIMIT = {"recursion_limit": sys.maxsize}  # `StepLimit` ends a run, and the graph must stay out of its way


class Run:
    """Iterate over it, once. Leaving early, or `stop()` from any thread, interrupts it."""

    def __init__(
        self,
        runner: "Runner",
        record: RunRecord,
        history: Sequence[BaseMessage] | None = None,
        config: RunnableConfig | None = None,
    ) -> None:
        self.record, self._runner, self._history = record, runner, history
        self.failure: BaseException | None = None
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._context = runner.context(record, self._events.put)
        # The rest of a caller's config may hold another graph's checkpointer.
        self._config: Any = {key: value for key, value in (config or {}).items() if key in _FOR_TRACING}
        self._ending = threading.RLock()
        self._result: Result | None = None
        for notice in runner.take_notices():
            self._context.warn_once(notice)

    def __iter__(self) -> Iterator[Event]:
        threading.Thread(target=self._work, daemon=True, name=_RUN_THREAD).start()
        try:
            while not isinstance(event := self._next_event(), Finished):
                yield event
                if isinstance(event, ApprovalRequested):
                    event.settled.set()
        finally:
            self.stop()
        if isinstance(self.failure, UsageError):
            raise self.failure
        yield event

    def result(self) -> Result:
        """Run to the end, showing nothing and approving nothing."""
        for _ in self:
            pass
        return self.stop()

    def stop(self) -> Result:
        return self._end("interrupted", error=f"Interrupted. `agent resume {self.record.id}` goes on.")

    def _work(self) -> None:
        try:
            with set_config_context(self._config) as callbacks_set:
                self._end("answered", callbacks_set.run(self._answer))
        except Cancelled:
            pass
        except LimitReached as limit:
            self._end_at_limit(limit)
        except BaseException as error:
            self._end_in_failure(error)

    def _answer(self) -> str:
        run = self._context
        backend = self._runner.models.backend(run)
        run.start(backend)
        run.recalled = self._recall()
        for warning in run.store.database.take_warnings():
            run.warn_once(warning)
        last = run.transcript[-1]
        if isinstance(last, AIMessage) and not last.tool_calls:  # it was killed just after its answer
            return str(last.text)
        for file in filter(is_partly_shown, attached_to(run.transcript[0])):
            share, rest = (
                file["shown"] / len(file["text"]),
                "can" if "read_file" in run.tools.by_name else "has no tool to",
            )
            run.warn_once(
                f"{file['name']} is long, so the model is given its first {share:.0%}. It {rest} read the rest."
            )
        messages = [*map(as_recalled, run.recalled), *(written_out(message, run.prompts) for message in run.transcript)]
        state = self._runner.graph(backend.chat, run.tools).invoke({"messages": messages}, _NO_LIMIT, context=run)
        if "__interrupt__" in state:
            raise AgentError("A middleware interrupted the graph, which can't pause. For approval, use confirm=True.")
        messages = state["messages"]
        answer = "\n\n".join(message.text for message in last_results(messages) or messages[-1:])
        saved = run.transcript[-1]
        if not isinstance(saved, AIMessage) or saved.text != answer:  # from `return_direct` tools, or a middleware
            run.add(AIMessage(answer))
        return answer

    def _recall(self) -> Sequence[BaseMessage]:
        given, run = self._history, self._context
        if given is not None and {message.type for message in given} != {"system"}:  # instructions aren't a history
            return given
        history = self._runner.history(self.record.session, run)
        before_this_run = replace(history, last=self.record.position - 1, model=lambda: run.model)
        return [*(given or []), *recall(before_this_run, self.record.question)]

    def _next_event(self) -> Event:
        run = self._context
        # On Windows, Ctrl-C doesn't end a wait. Other threads can sleep through.
        must_wake = run.settings.timeout or threading.current_thread() is threading.main_thread()
        while True:
            if run.seconds_left() < 0:
                reason = f"{OUT_OF_TIME} {run.settings.timeout:g} s. `agent resume {self.record.id}` goes on."
                self._end_at_limit(LimitReached(reason, run.draft))
            try:
                return self._events.get(timeout=POLL_SECONDS if must_wake else None)
            except Empty:
                continue

    def _end_in_failure(self, error: BaseException) -> None:
        run, self.failure = self._context, error
        if run.settings.debug:
            run.emit(Notice(redact("".join(traceback.format_exception(error)))))
        if isinstance(error, AgentError):
            self._end("failed", error=str(error))
        else:
            self._end("failed", error=f"{type(error).__name__}: {one_line(str(error), 300)}. --debug shows where.")

    def _end_at_limit(self, limit: LimitReached) -> None:
        with self._ending:
            if self._result:
                return
            try:
                answer = limit.answer or self._findings()
                self._context.add(AIMessage(answer))
            except AgentError as error:
                self._end("failed", error=str(error))
            else:
                self._end("limit", answer, f"{limit} The answer is a best effort.", checked=bool(limit.answer))

    def _findings(self) -> str:
        """The best effort when the model can't be asked again."""
        steps = steps_in(self._context.transcript)
        known = dict.fromkeys(one_line(step.observation, 300) for step in steps if not step.error)
        return self._context.prompts.render("limit.findings", observations=list(known)[-_FINDINGS:])

    def _end(self, status: Status, answer: str | None = None, error: str | None = None, checked: bool = True) -> Result:
        with self._ending:
            if self._result:
                return self._result
            run, store = self._context, self._runner.store
            run.cancel()
            messages = run.transcript
            answer, error = (text and redact(strip_controls(text)).strip() for text in (answer, error))
            steps, sources = steps_in(messages), sources_in(messages, answer)
            result = Result(self.record.id, self.record.session, status, answer, error, steps, sources, [], run.usage)
            if checked:
                result = replace(result, unverified=self._unverified(result))
            try:
                store.runs.finish(self.record, result, messages)
            except AgentError as failure:
                if status != "failed":
                    result = replace(result, status="failed", error=str(failure))
            store.release(self.record.id)
            self._result = result
            self._events.put(Finished(result))
            return result

    def _unverified(self, result: Result) -> list[str]:
        if not (result.answer and result.steps):
            return []
        run = self._context
        given = [self.record.question, self.record.today, run.settings.system or "", *run.attachments.values()]
        evidence = [*given, *(step.observation for step in result.steps), *(m.text for m in run.recalled)]
        figures = [figure.text for figure in unsupported(result.answer, evidence)]
        return [*figures, *unfounded_marks(result.answer, run.transcript, evidence)]
