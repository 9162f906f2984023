"""All that belongs to one run. It is the graph's context, so every middleware is given it."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import InitVar, dataclass, field, replace

from langchain_core.messages import BaseMessage, SystemMessage

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.events import AnswerDelta, AnswerDiscarded, Event, Usage
from agent.evidence.sources import numbered_sources
from agent.loop.options import RunOptions
from agent.loop.steps import Steps
from agent.messages.transcript import FACTS, is_recalled, readable, role_of, turns_in
from agent.models.backend import Backend
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.models.run_model import STEP, CallRecord, RunModel
from agent.recording.traces import Trace, trace_of
from agent.store import Store
from agent.store.facts import Facts
from agent.store.records import RunRecord, Setup, StoredCall
from agent.text.strings import strip_controls
from agent.toolbox.abandoned import AbandonedCalls
from agent.toolbox.approval import Approvals
from agent.toolbox.context import Scope, current
from agent.toolbox.execute import Executor
from agent.toolbox.toolset import Toolset


@dataclass(eq=False, repr=False)
class RunContext(Monitor):
    """As a `Monitor`, it is the run's event sink and its cancellation."""

    record: RunRecord  # its id, session and question
    store: Store
    settings: Settings
    prompts: Prompts
    tools: Toolset
    models: Models
    options: RunOptions
    new_executor: InitVar[Callable[..., Executor]]
    listener: InitVar[Callable[[Event], None]]
    attachments: Mapping[str, str]
    abandoned: AbandonedCalls
    model: RunModel = field(init=False)  # from `start` on
    recalled: Sequence[BaseMessage] = ()
    draft: str = ""  # the answer so far
    context_allowance: int | None = None  # characters of memory and observations, after an overflow
    prints_calls: bool = False  # the server has passed on a call as text that can't be read
    has_fallen_back: bool = False

    def __post_init__(self, new_executor: Callable[..., Executor], listener: Callable[[Event], None]) -> None:
        super().__init__(listener)
        runs, parent = self.store.runs, self.options.parent
        self._transcript = runs.messages(self.record)
        used = runs.usage(self.record)
        spent, taken = (runs.spent(self.record), self._steps_so_far()) if used.model_calls else (0.0, 0)
        self._meter: Meter = Meter(self.settings.max_cost, used, spent, parent._meter if parent else None)
        self.steps: Steps = Steps(self.settings.max_steps, taken, parent.steps if parent else None)
        self._writing = threading.Lock()
        self._started: float | None = None
        self._stopped_at, self._waits = 0.0, 0
        options = self.options
        self.facts = Facts.for_a_run(self.store.database, self.settings, options.by_program)
        self._stored_turns = turns_in(self._transcript)
        self.approvals = Approvals(
            self.tools, self.settings, self, self.record.id, options.may_pause, options.decisions
        )
        self.trace: Trace = trace_of(self.record, self.settings, self, options.parent.trace if options.parent else None)
        scope = Scope(
            model=lambda: self.model,
            abilities=lambda: self.model.backend.abilities,
            messages=lambda: [*self.recalled, *self.transcript],
            attachments=self.attachments,
            facts=self.facts,
            deps=options.deps,
            run=self.record.id,
            session=self.record.session,
            loop=options.loop,
            asker=current.get(None),
            abandoned=self.abandoned,
            source_numbers={source.url: number for number, source in numbered_sources(self._transcript).items()},
        )
        self.executor = new_executor(self.approvals, self.prompts, scope)

    def start(self, backend: Backend) -> None:
        """The clock starts once the model is there, so that a first download doesn't use up --timeout."""
        self._started = self._started or time.monotonic()
        self.model = RunModel(
            backend=backend, settings=self.settings, monitor=self, meter=self._meter, record=self._record_call
        )
        abilities = backend.abilities
        setup = Setup(
            tools=self.tools.definitions(),
            context_window=abilities.context_window,
            grammar=abilities.grammar,
            base_model=not abilities.chat,
            native_tools=abilities.native_tools,
        )
        self.store.runs.record_setup(self.record, setup)

    @property
    def is_guided(self) -> bool:
        return self.settings.guidance == "auto" and self.model.backend.abilities.can_be_guided

    @property
    def transcript(self) -> list[BaseMessage]:
        """The run's own messages, without what memory recalled."""
        with self._writing:
            return list(self._transcript)

    @property
    def is_making_stored_calls(self) -> bool:
        """It was resumed, and the model hasn't taken a step since."""
        return turns_in(self.transcript) == self._stored_turns

    def add(self, message: BaseMessage) -> None:
        with self._writing:
            self.check()  # a thread that outlives its run must not add to it
            self.store.runs.append(self.record, message)
            self._transcript.append(message)

    def replace_last(self, message: BaseMessage) -> None:
        with self._writing:
            self.check()
            self.store.runs.replace_last(self.record, message)
            self._transcript[-1] = message

    def show_draft(self, text: str) -> None:
        """Joined, the deltas since the last `AnswerDiscarded` equal the text last shown."""
        text = strip_controls(text).strip()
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
        with self._writing:
            self._stopped_at = self._stopped_at if self._waits else time.monotonic()
            self._waits += 1
        try:
            yield
        finally:
            with self._writing:
                if self._waits == 1 and self._started:
                    self._started += time.monotonic() - self._stopped_at
                self._waits -= 1

    def seconds_left(self) -> float:
        return (self.settings.timeout or math.inf) - self._seconds()

    def _steps_so_far(self) -> int:
        sessions = self.store.sessions
        delegated = map(sessions.messages, sessions.of_delegates([self.record.id]))
        return sum(map(turns_in, [self._transcript, *delegated]))

    def _seconds(self) -> float:
        if self._started is None:
            return 0.0
        return (self._stopped_at if self._waits else time.monotonic()) - self._started

    def _record_call(self, call: CallRecord) -> None:
        """What memory recalled is kept apart, since a replay has none."""

        def written(messages: Iterable[BaseMessage]) -> list[str]:
            return [f"{role_of(message)}: {readable(message)}" for message in messages]

        texts = written(message for message in call.messages if not is_recalled(message))
        if call.tools:
            texts.insert(0, f"tools: {json.dumps(call.tools, ensure_ascii=False)}")
        recalled = list(filter(is_recalled, call.messages)) if call.purpose == STEP else []
        facts = [number for message in recalled for number in message.additional_kwargs.get(FACTS, [])]
        others = [message for message in recalled if FACTS not in message.additional_kwargs]
        turns = [message for message in others if message.type != "system"]
        if self.options.history and turns:  # a caller sends all of it each time, so storing it would be quadratic
            note = SystemMessage(f"({len(turns)} earlier messages, which the caller keeps)")
            others = [*(message for message in others if message.type == "system"), note]
        self.store.runs.record_call(
            self.record, StoredCall(call.purpose, texts, call.reply, call.seconds, call.cost, written(others), facts)
        )
        self.trace.model_call(call)
        self._record_above(call)

    def _record_above(self, call: CallRecord) -> None:
        if parent := self.options.parent:
            stored = StoredCall(f"delegate's run {self.record.id}", [], call.reply, call.seconds, call.cost)
            parent.store.runs.record_call(parent.record, stored)
            parent._record_above(call)
