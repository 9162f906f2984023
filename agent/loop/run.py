"""One run, from its question to its result.

The loop works on a daemon thread and hands events to whoever iterates. So Ctrl-C and --timeout end
the run at once, whatever a model or a tool is blocked on.
"""

import math
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue
from types import UnionType

from langchain_core.messages import AIMessage, BaseMessage

from agent.draft import Draft
from agent.errors import AgentError, Cancelled, LimitReached, UsageError
from agent.events import ApprovalRequested, Event, Finished, Notice, Result, Status
from agent.figures import unsupported
from agent.loop.assembly import run_loop
from agent.loop.equipment import Equipment
from agent.loop.ledger import Ledger
from agent.loop.limits import findings
from agent.memory import recall
from agent.models.meter import Meter
from agent.scope import POLL_SECONDS, Scope, Turn
from agent.store.records import RunRecord
from agent.text import one_line, strip_controls
from agent.transcript import RECALLED, sources_in, steps_in


class Run:
    """Iterate over it, once. Leaving early, or `stop()` from any thread, interrupts it."""

    def __init__(
        self,
        equipment: Equipment,
        record: RunRecord,
        history: Sequence[BaseMessage] | None,
        notices: Sequence[str],
        turn: Turn | None = None,
    ) -> None:
        self.record = record
        self._equipment, self._settings = equipment, equipment.settings
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._wanted: type | UnionType = object
        self._scope = Scope(self._offer, turn, self._seconds_left)
        self._ledger = Ledger(equipment.store, record, self._settings)
        self._meter = Meter(equipment.store.runs.usage(record))
        self._draft = Draft(self._scope)
        self._recalled = history
        self._started: float | None = None
        self._ending = threading.RLock()
        self._result: Result | None = None
        self.failure: BaseException | None = None
        for notice in notices:
            self._scope.warn_once(notice)

    def __iter__(self) -> Iterator[Event]:
        self._scope.turn.begin(self._work)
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

    def only(self, kinds: type | UnionType) -> Iterator[Event]:
        """These events, requests for approval and the end. Waking a thread for the others costs time."""
        self._wanted = kinds | ApprovalRequested
        return iter(self)

    def result(self) -> Result:
        """Run to the end, showing nothing and approving nothing."""
        for _ in self.only(Finished):
            pass
        return self.stop()

    def stop(self) -> Result:
        return self._end("interrupted", error=f"Interrupted. `agent resume {self.record.id}` goes on.")

    def _offer(self, event: Event) -> None:
        if isinstance(event, self._wanted):
            self._events.put(event)

    def _next_event(self) -> Event:
        timeout = self._settings.timeout
        # On Windows, Ctrl-C doesn't end a wait. Other threads can sleep through.
        must_wake = timeout or threading.current_thread() is threading.main_thread()
        while True:
            if self._seconds_left() < 0:
                self._end_at_limit(LimitReached(f"Reached --timeout {timeout:g} s.", self._draft.text))
            try:
                return self._events.get(timeout=POLL_SECONDS if must_wake else None)
            except Empty:
                continue

    def _work(self) -> None:
        try:
            self._end("answered", self._answer())
        except Cancelled:
            pass
        except LimitReached as limit:
            self._end_at_limit(limit)
        except BaseException as error:
            if self._settings.debug:
                self._scope.emit(Notice(self._settings.redact("".join(traceback.format_exception(error)))))
            self.failure = error
            unexpected = f"{type(error).__name__}: {one_line(str(error), 300)}. --debug shows where."
            self._end("failed", error=str(error) if isinstance(error, AgentError) else unexpected)

    def _answer(self) -> str:
        record = self.record
        model = self._equipment.model(self._scope, self._meter, self._ledger.record_call)
        self._started = time.monotonic()  # a first download shouldn't use up --timeout
        self._equipment.store.runs.record_setup(record, self._equipment.setup(model.backend.abilities))
        given = self._recalled
        if given is None or {message.type for message in given} == {"system"}:  # instructions aren't a history
            history = self._equipment.history(record.session, self._scope, model, last=record.position - 1)
            self._recalled = given = [*(given or []), *recall(history, record.question)]
        marked = [
            message.model_copy(update={"id": None, "additional_kwargs": {**message.additional_kwargs, RECALLED: True}})
            for message in given
        ]
        return run_loop(self._equipment, model, marked, self._ledger, self._draft, record.today)

    def _end_at_limit(self, limit: LimitReached) -> None:
        with self._ending:
            if self._result:
                return
            try:
                answer = limit.answer or findings(self._ledger.messages, self._equipment.prompts)
                self._ledger.add(AIMessage(answer))
            except AgentError as error:
                self._end("failed", error=str(error))
            else:
                self._end("limit", answer, f"{limit} The answer is a best effort.", checked=bool(limit.answer))

    def _end(self, status: Status, answer: str | None = None, error: str | None = None, checked: bool = True) -> Result:
        with self._ending:
            if self._result:
                return self._result
            self._scope.cancel()
            self._ledger.close()
            messages, store = self._ledger.messages, self._equipment.store
            answer, error = (text and self._settings.redact(strip_controls(text)).strip() for text in (answer, error))
            result = Result(
                self.record.id,
                self.record.session,
                status,
                answer,
                error,
                steps_in(messages),
                sources_in(messages),
                self._unverified(answer, messages) if answer and checked else [],
                replace(self._meter.usage, seconds=round(self.record.seconds + self._seconds(), 3)),
            )
            try:
                store.runs.finish(self.record, result, messages)
            except AgentError as failure:
                result = replace(result, status="failed", error=error if status == "failed" else str(failure))
            store.release(self.record.id)
            self._result = result
            self._events.put(Finished(result))
            return result

    def _unverified(self, answer: str, messages: Sequence[BaseMessage]) -> list[str]:
        if not (steps := steps_in(messages)):
            return []
        given = [self.record.question, self.record.today, self._settings.system or ""]
        evidence = [*given, *(step.observation for step in steps), *(m.text for m in self._recalled or [])]
        return [figure.text for figure in unsupported(answer, evidence)]

    def _seconds_left(self) -> float:
        return (self._settings.timeout or math.inf) - self._seconds()

    def _seconds(self) -> float:
        if self._started is None:
            return 0.0
        return time.monotonic() - self._started - self._scope.turn.seconds_held_back()
