"""One run, from its question to its result.

The loop works on a daemon thread and hands events to whoever iterates. So Ctrl-C and --timeout end the run at
once, whatever a model or a tool is blocked on, and an async caller needs no second loop: it waits for the events.
"""

import asyncio
import json
import sys
import threading
import traceback
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context

from agent.config.secrets import redact
from agent.core.errors import AgentError, Cancelled, LimitReached, Paused, UsageError
from agent.core.monitor import POLL_SECONDS
from agent.events import ApprovalRequested, Event, Finished, Notice, Result, Status
from agent.evidence.sources import numbered_sources
from agent.loop.context import RunContext
from agent.loop.grounds import as_shown, evidence_of
from agent.memory import recall
from agent.memory.history import History
from agent.memory.lasting import lasting
from agent.messages.attachments import attached_to, is_partly_shown, written_out
from agent.messages.transcript import NOT_FOUND, as_recalled, files_made_in, last_results, steps_in
from agent.models.other_calls import OtherCalls, counted_by
from agent.store.records import OUT_OF_TIME
from agent.text.strings import one_line, strip_controls
from agent.toolbox.toolset import Toolset

_FINDINGS = 5
_FOR_TRACING = ("callbacks", "tags", "metadata")
_NO_LIMIT = {"recursion_limit": sys.maxsize}  # `StepLimit` ends a run, and the graph must stay out of its way


class Run:
    """Iterate over it, once. Leaving early, or `stop()` from any thread, interrupts it."""

    def __init__(self, new_context: Callable[..., RunContext], graph: Callable[[BaseChatModel, Toolset], Any]) -> None:
        self.failure: BaseException | None = None
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._wake: Callable[[], object] = lambda: None
        self.context, self._graph = new_context(listener=self._deliver), graph
        self.record = self.context.record
        self._ending = threading.RLock()
        self._result: Result | None = None

    def __iter__(self) -> Iterator[Event]:
        with self._going_on():
            while not isinstance(event := self._next_event(), Finished):
                yield event
                if isinstance(event, ApprovalRequested):
                    event.settled.set()
        yield event

    async def events(self) -> AsyncGenerator[Event]:
        """For an async caller, in place of iterating."""
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()
        self._wake = partial(loop.call_soon_threadsafe, arrived.set)
        with self._going_on():
            while True:
                self._end_if_out_of_time()
                if self._events.empty():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self.context.settings.timeout and POLL_SECONDS):
                            await arrived.wait()
                    arrived.clear()
                elif isinstance(event := self._events.get(), Finished):
                    break
                else:
                    yield event
                    if isinstance(event, ApprovalRequested):
                        event.settled.set()
        yield event

    def result(self) -> Result:
        """Run to the end, showing nothing and approving nothing."""
        for _ in self:
            pass
        return self.stop()

    def stop(self) -> Result:
        return self._end("interrupted", error=f"Interrupted. `agent resume {self.record.id}` goes on.")

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        threading.Thread(target=copy_context().run, args=[self._work], daemon=True, name="agent run").start()
        try:
            yield
        finally:
            self.stop()
        if isinstance(self.failure, UsageError):
            raise self.failure

    def _deliver(self, event: Event) -> None:
        self._events.put(event)
        with suppress(RuntimeError):  # the caller's loop has closed
            self._wake()

    def _work(self) -> None:
        try:
            config = _passed_on(self.context.options.config or {})
            counter = OtherCalls(lambda name, messages: self.context.caller.begin_another(name, messages))
            with counted_by(counter), set_config_context(config) as callbacks_set:
                self._end("answered", callbacks_set.run(self._answer))
        except Cancelled:
            pass
        except Paused:
            self._end("paused", error="It waits for approval.")
        except LimitReached as limit:
            self._end_at_limit(limit)
        except BaseException as error:
            self._end_in_failure(error)

    def _answer(self) -> str:
        run = self.context
        backend = run.models.backend(run)
        run.start(backend)
        run.recalled = self._recall()
        for warning in run.store.database.take_warnings():
            run.warn_once(warning)
        last = run.transcript[-1]
        if isinstance(last, AIMessage) and not last.tool_calls:  # it was killed just after its answer
            return str(last.text)
        self._warn_of_attachments()
        messages = [*map(as_recalled, run.recalled), *(written_out(message, run.prompts) for message in run.transcript)]
        state = self._graph(backend.chat, run.tools).invoke({"messages": messages}, _NO_LIMIT, context=run)
        if "__interrupt__" in state:
            raise AgentError("A middleware interrupted the graph, which can't pause. For approval, use confirm=True.")
        messages = state["messages"]
        answer = "\n\n".join(message.text for message in last_results(messages) or messages[-1:])
        saved = run.transcript[-1]
        if not isinstance(saved, AIMessage) or saved.text != answer:  # from `return_direct` tools, or a middleware
            run.add(AIMessage(answer))
        return answer

    def _warn_of_attachments(self) -> None:
        run = self.context
        files = attached_to(run.transcript[0])
        for file in files:
            for remark in file.get("remarks", []):
                run.warn_once(f"{file['name']}: {remark}")
        for file in filter(is_partly_shown, files):
            name, share = file["name"], file["shown"] / len(file["text"])
            if "table" in file:
                run.warn_once(f"{name} is long, so the model is given its first rows. It can query them all.")
                continue
            can = "can" if any(tool.kind == "read_file" for tool in run.tools.signatures.values()) else "has no tool to"
            run.warn_once(f"{name} is long, so the model is given its first {share:.0%}. It {can} read the rest.")

    def _recall(self) -> Sequence[BaseMessage]:
        run, question, given = self.context, self.record.question, self.context.options.history
        parts = run.settings, run.prompts, run.models, lambda: run.caller, run, run.facts
        history = History(run.store.sessions, run.session, self.record.position - 1, *parts)
        if given is not None and {message.type for message in given} != {"system"}:  # instructions aren't a history
            return [*lasting(history, question), *given]
        return [*(given or []), *recall(history, question)]

    def _end_if_out_of_time(self) -> None:
        run = self.context
        if run.seconds_left() < 0:
            reason = f"{OUT_OF_TIME} {run.settings.timeout:g} s. `agent resume {self.record.id}` goes on."
            self._end_at_limit(LimitReached(reason, run.draft))

    def _next_event(self) -> Event:
        run = self.context
        # On Windows, Ctrl-C doesn't end a wait. Other threads can sleep through.
        must_wake = run.settings.timeout or threading.current_thread() is threading.main_thread()
        while True:
            self._end_if_out_of_time()
            try:
                return self._events.get(timeout=POLL_SECONDS if must_wake else None)
            except Empty:
                continue

    def _end_in_failure(self, error: BaseException) -> None:
        run, self.failure = self.context, error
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
                answer = as_shown(AIMessage(limit.answer or self._findings()), self.context.prompts)
                self.context.add(answer)
            except AgentError as error:
                self._end("failed", error=str(error))
            else:
                self._end("limit", answer.text, f"{limit} The answer is a best effort.", checked=bool(limit.answer))

    def _findings(self) -> str:
        """The best effort when the model can't be asked again."""
        steps = steps_in(self.context.transcript)
        known = dict.fromkeys(one_line(step.observation, 300) for step in steps if not step.error)
        return self.context.prompts.render("limit.findings", observations=list(known)[-_FINDINGS:])

    def _end(self, status: Status, answer: str | None = None, error: str | None = None, checked: bool = True) -> Result:
        with self._ending:
            if self._result:
                return self._result
            run, store = self.context, self.context.store
            run.cancel()
            messages = run.transcript
            answer, error = (text and redact(strip_controls(text)).strip() for text in (answer, error))
            steps, sources = steps_in(messages), [found.source for found in numbered_sources(messages).values()]
            result = Result(self.record.id, self.record.session, status, answer, error, steps, sources, [], run.usage)
            result = replace(result, pending=run.approvals.pending if status == "paused" else [])
            result = replace(result, files=files_made_in(messages))
            if status == "answered" and run.settings.answer_schema is not None:
                result = self._with_output(result)
            try:
                if answer is not None:
                    result = self._with_grounds(result, messages[-1], checked)
                store.runs.finish(self.record, result, messages)
            except AgentError as failure:
                if status != "failed":
                    result = replace(result, status="failed", error=str(failure))
            store.release(self.record.id)
            self._result = result
            run.trace.end(result, self.failure)
            self._deliver(Finished(result))
            return result

    def _with_grounds(self, result: Result, last: BaseMessage, checked: bool) -> Result:
        """What isn't `checked` is our own list of the steps' findings, which gives no answer."""
        notes = last.additional_kwargs if checked else {NOT_FOUND: True}
        grounds = evidence_of(self.context).grounds_of(AIMessage(result.answer or "", additional_kwargs=notes))
        if not checked:
            grounds = replace(grounds, support="not_found", unverified=[])
        return replace(result, **vars(grounds))

    def _with_output(self, result: Result) -> Result:
        kind = self.context.options.output_type
        try:
            return replace(result, output=(kind.model_validate_json if kind else json.loads)(result.answer or ""))
        except ValueError as error:  # a `return_direct` tool or a middleware gave the answer
            problem = f"The answer breaks the schema: {one_line(str(error), 300)}"
            return replace(result, status="failed", error=problem) if kind else result


async def events_of(start: Callable[[asyncio.AbstractEventLoop], Run]) -> AsyncGenerator[Event]:
    """`start` reads files and writes to the store, so it is called on a thread."""
    starting = asyncio.ensure_future(asyncio.to_thread(start, asyncio.get_running_loop()))
    try:
        run = await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(lambda done: done.cancelled() or done.exception() or done.result().stop())
        raise
    async with aclosing(run.events()) as events:
        async for event in events:
            yield event


def _passed_on(config: RunnableConfig) -> Any:
    """The rest of a caller's config may hold another graph's checkpointer."""
    configurable = config.get("configurable", {})
    own = {key: value for key, value in configurable.items() if not key.startswith(("__", "checkpoint_"))}
    return {key: value for key, value in config.items() if key in _FOR_TRACING} | ({"configurable": own} if own else {})
