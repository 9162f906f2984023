"""All that belongs to one run. It is the graph's context, so every middleware is given it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from langchain_core.messages import BaseMessage

from agent.events import AnswerDelta, AnswerDiscarded, Event, Usage
from agent.evidence.declining import without_mark
from agent.evidence.notes import sources_listed_in
from agent.evidence.sources import Numbered, Passages, lasting_sources, numbered_sources
from agent.loop.options import RunOptions
from agent.loop.steps import Steps
from agent.messages.citations import cited_in, listed_with
from agent.messages.transcript import turns_in
from agent.models.backend import Backend
from agent.models.call import FinishedCall
from agent.models.caller import Caller
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.models.run_model import RunModel
from agent.recording.calls import stored_call
from agent.recording.traces import Trace, trace_of
from agent.store import Store
from agent.store.records import RunRecord, Setup, StoredCall
from agent.text.strings import strip_controls
from agent.toolbox.approval import Approvals
from agent.toolbox.execute import Executor
from agent.toolbox.state import RunState


@dataclass(eq=False, repr=False, kw_only=True)
class RunContext(RunState):
    record: RunRecord  # as it was stored when the run started, or was resumed
    store: Store
    models: Models
    options: RunOptions
    new_executor: Callable[[RunState, Approvals], Executor]
    draft: str = ""  # the answer so far
    prints_calls: bool = False  # the server has passed on a call as text that can't be read

    def __post_init__(self, listener: Callable[[Event], None]) -> None:
        super().__post_init__(listener)
        self.id, self.session = self.record.id, self.record.session
        self.deps, self.loop = self.options.deps, self.options.loop
        self._transcript = self.store.runs.messages(self.record)
        self._stored_turns = turns_in(self._transcript)
        self.source_numbers = {found.source.url: number for number, found in numbered_sources(self._transcript).items()}
        self.approvals = Approvals(self, self.options.may_pause, self.options.decisions)
        self.executor = self.new_executor(self, self.approvals)
        self._started: float | None = None
        self._stopped_at, self._waits = 0.0, 0
        parent, used = self.parent, self.store.runs.usage(self.record)
        spent, taken = (self.store.runs.spent(self.record), self._steps_so_far()) if used.model_calls else (0.0, 0)
        self._meter: Meter = Meter(self.settings.max_cost, used, spent, parent._meter if parent else None)
        self.steps: Steps = Steps(self.settings.max_steps, taken, parent.steps if parent else None)
        self.trace: Trace = trace_of(self.record, self.settings, self, parent.trace if parent else None)

    @property
    def parent(self) -> "RunContext | None":
        """The run whose limits this one counts towards."""
        return self.asker if isinstance(self.asker, RunContext) else None

    def start(self, backend: Backend) -> None:
        """The clock starts once the model is there, so that a first download doesn't use up --timeout."""
        self._started = self._started or time.monotonic()
        if isinstance(backend.chat, RunModel):  # a tool gave it `context().model`, which counts its calls itself
            self._meter.above = None
        self.caller = Caller(backend, self.settings, self, self._meter, self._record_call)
        abilities = backend.abilities
        setup = Setup(
            tools=self.tools.definitions(),
            context_window=abilities.context_window,
            grammar=abilities.grammar,
            base_model=not abilities.chat,
            native_tools=abilities.native_tools,
            asks_for_evidence=self.options.asks_for_evidence,
        )
        self.store.runs.record_setup(self.record, setup)

    @property
    def steps_left(self) -> int:
        return self.steps.left

    @property
    def is_guided(self) -> bool:
        return self.settings.guidance == "auto" and self.abilities.can_be_guided

    @property
    def is_making_stored_calls(self) -> bool:
        """It was resumed, and the model hasn't taken a step since."""
        return turns_in(self.transcript) == self._stored_turns

    @cached_property
    def earlier_sources(self) -> Numbered:
        """Those of earlier turns, whether or not memory recalls them. They are read only when a number is needed."""
        sources = lasting_sources(self._earlier_results)
        for source in (each for answer in self._callers_answers for each in sources_listed_in(answer)):
            sources.setdefault(source.number, Passages(source)).texts.insert(0, source.quote)
        return sources

    @cached_property
    def earlier_numbers(self) -> tuple[dict[str, int], int]:
        stored = [item.get("number") for result in self._earlier_results for item in listed_with(result)]
        used = [*(n for n in stored if isinstance(n, int)), *cited_in("\n".join(self._callers_answers))]
        return {found.source.url: n for n, found in self.earlier_sources.items()}, max(used, default=0)

    @cached_property
    def _earlier_results(self) -> list[BaseMessage]:
        return self.store.sessions.with_sources(self.session, self.record.position - 1)

    @property
    def _callers_answers(self) -> list[str]:
        return [message.text for message in self.options.history or () if message.type == "ai"]

    def add(self, message: BaseMessage) -> None:
        with self._lock:
            self.check()  # a thread that outlives its run must not add to it
            self.store.runs.append(self.record, message)
            self._transcript.append(message)

    def replace_last(self, message: BaseMessage) -> None:
        with self._lock:
            self.check()
            self.store.runs.replace_last(self.record, message)
            self._transcript[-1] = message

    def show_draft(self, text: str) -> None:
        """Joined, the deltas since the last `AnswerDiscarded` equal the text last shown."""
        text = without_mark(strip_controls(text)).strip()
        if not text.startswith(self.draft):
            self.emit(AnswerDiscarded())
            self.draft = ""
        if more := text[len(self.draft) :]:
            self.emit(AnswerDelta(more))
        self.draft = text

    @property
    def usage(self) -> Usage:
        return replace(self._meter.usage, seconds=round(self.record.seconds + self._seconds(), 3))

    @contextmanager
    def waiting_for_a_person(self) -> Iterator[None]:
        """The clock stands still meanwhile."""
        with self._lock:
            self._stopped_at = self._stopped_at if self._waits else time.monotonic()
            self._waits += 1
        try:
            yield
        finally:
            with self._lock:
                if self._waits == 1 and self._started:
                    self._started += time.monotonic() - self._stopped_at
                self._waits -= 1

    def seconds_left(self) -> float:
        return (self.settings.timeout or math.inf) - self._seconds()

    def _seconds(self) -> float:
        if self._started is None:
            return 0.0
        return (self._stopped_at if self._waits else time.monotonic()) - self._started

    def _steps_so_far(self) -> int:
        sessions = self.store.sessions
        return sum(map(turns_in, [self._transcript, *map(sessions.messages, sessions.of_delegates([self.id]))]))

    def _record_call(self, finished: FinishedCall) -> None:
        self.store.runs.record_call(self.record, stored_call(finished, bool(self.options.history)))
        self.trace.model_call(finished)
        counted = StoredCall(f"delegate's run {self.id}", [], finished.reply, finished.seconds, finished.cost)
        above = self.parent if self._meter.above else None
        while above:
            above.store.runs.record_call(above.record, counted)
            above = above.parent
