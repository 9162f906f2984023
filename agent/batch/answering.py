"""Answering many questions at once, each in a session of its own."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage

from agent.batch.forgetting import note_shared_queue
from agent.core.errors import AccessDenied, AgentError, Cancelled, UsageError
from agent.core.monitor import Monitor
from agent.events import ApprovalRequested, Notice, Result
from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.loop.runner import Runner
from agent.memory import recall_session

T = TypeVar("T")
U = TypeVar("U")
_AHEAD = 1000  # rows, so that one slow row doesn't leave the others idle


@dataclass(frozen=True)
class Outcome:
    """What a batch keeps of a result."""

    status: str
    answer: str | None = None
    error: str | None = None
    run: str | None = None
    sources: list[dict[str, Any]] = field(default_factory=list)
    tokens: int = 0
    cost: float | None = None
    settled: bool = False  # otherwise the next run of the batch asks again


class Answerer:
    """After a fault that every row would meet, or `stop()`, `answer` raises Cancelled."""

    def __init__(self, runner: Runner, kind: str, monitor: Monitor, session: str | None = None) -> None:
        """Each question is asked as the next turn of `session`, which stays as it is."""
        self._runner, self._monitor, self._new_session = runner, monitor, runner.store.claim_group(kind)
        self._session = session and runner.store.sessions.require(session)
        self._recalling = threading.Lock()  # so that a summary is written once
        self._runs: set[Run] = set()
        self.stopped = threading.Event()
        self.fault: AgentError | None = None
        for notice in runner.take_notices():
            monitor.warn_once(notice)

    def load_model(self) -> None:
        """Called first, so that no row is tried if it can't be loaded."""
        self._runner.models.backend(self._monitor)

    def note_shared_queue(self, queue: str) -> None:
        note_shared_queue(self._runner.settings.home, self._new_session(), queue)

    def answer(self, question: str) -> Result:
        if self.stopped.is_set():
            raise Cancelled
        history = self._recalled(question)
        try:
            run = self._runner.start(question, self._new_session(), RunOptions(history))
        except UsageError as error:
            return Result("", "", "failed", error=str(error))
        self._runs.add(run)
        if self.stopped.is_set():  # it may have been stopped before this run was listed
            run.stop()
        try:
            self._follow(run)
        except UsageError:
            pass  # the run holds it, as its failure
        finally:
            self._runs.discard(run)
        if isinstance(run.failure, AccessDenied | UsageError):
            self.stop(run.failure)
            raise Cancelled
        if (result := run.stop()).status == "interrupted":
            raise Cancelled
        return result

    def outcome(self, question: str) -> Outcome:
        result, limit = self.answer(question), self._runner.settings.max_cost
        usage, sources = result.usage, [asdict(source) for source in result.sources]
        out_of_money = result.status == "limit" and limit is not None and (usage.cost_usd or 0.0) >= limit
        spent = usage.input_tokens + usage.output_tokens, usage.cost_usd
        out_of_time = result.status == "limit" and usage.seconds >= (self._runner.settings.timeout or math.inf)
        settled = result.status != "failed" and not (out_of_money or out_of_time)
        return Outcome(result.status, result.answer, result.error, result.run, sources, *spent, settled)

    def stop(self, fault: AgentError | None = None) -> None:
        if not self.stopped.is_set():
            self.fault = fault
        self.stopped.set()
        for run in list(self._runs):
            run.stop()

    def in_order(self, work: Callable[[T], U], items: Iterable[T], jobs: int) -> Generator[tuple[T, U]]:
        """Reads only a little ahead, so memory doesn't grow with the file."""
        pending: deque[tuple[T, Future[U]]] = deque()
        with ThreadPoolExecutor(jobs, "agent row") as pool:
            try:
                for item in items:
                    pending.append((item, pool.submit(work, item)))
                    if len(pending) > jobs + _AHEAD:
                        first, future = pending.popleft()
                        yield first, future.result()
                yield from ((item, future.result()) for item, future in pending)
            except BaseException as error:
                pool.shutdown(wait=False, cancel_futures=True)
                self.stop()
                if isinstance(error, Cancelled) and self.fault:
                    raise self.fault from None
                raise

    def _recalled(self, question: str) -> list[BaseMessage]:
        if not self._session:
            return []
        with self._recalling:
            return recall_session(self._runner.history(self._session, self._monitor), question)

    def _follow(self, run: Run) -> None:
        for event in run:
            if isinstance(event, Notice):
                self._monitor.warn_once(event.text)
            elif isinstance(event, ApprovalRequested):
                self._monitor.warn_once(f"{event.tool} needs confirmation, so it was refused. --yes allows it.")
