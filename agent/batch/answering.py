"""Answering many questions at once, each in a session of its own."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage

from agent.batch.attaching import Files, read_files
from agent.batch.fingerprint import hash_of
from agent.batch.forgetting import note_shared_queue
from agent.batch.retries import has_acted, tools_with_effects
from agent.core.errors import AccessDenied, AgentError, Cancelled, UsageError
from agent.core.monitor import Monitor
from agent.events import ApprovalRequested, Notice, Result
from agent.evidence.notes import notes_on
from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.loop.runner import Runner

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
    spent: float | None = None  # on calls with a known price. One without makes `cost` unknown.
    support: str | None = None
    evidence: str = ""  # the notes that go under the answer
    files: list[str] = field(default_factory=list)


class Answerer:
    """After a fault that every row would meet, or `stop()`, `answer` raises Cancelled."""

    def __init__(self, runner: Runner, kind: str, monitor: Monitor) -> None:
        runner.check_cost_limit()
        self._runner, self._monitor, self._new_session = runner, monitor, runner.store.claim_group(kind)
        self._has_effects = bool(tools_with_effects(runner))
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

    def answer(self, question: str, files: Files, history: Sequence[BaseMessage]) -> Result:
        return self._result(partial(self._start, question, files, self._new_session(), history))

    def outcome(
        self, question: str, files: Files, row_id: str, was_tried: bool = False, may_move: bool = False
    ) -> Outcome:
        """A row whose tools have acted goes on from where it stopped, which only this machine's store knows.

        `was_tried`: a process has died at this row. `may_move`: its next try may be on another machine.
        """
        runner = self._runner
        ending = hash_of(row_id)[:12]  # of the name of each of the row's sessions
        earlier = runner.store.runs.last_try(ending, question) if self._has_effects else None
        if earlier and earlier.can_resume and has_acted(runner, earlier):
            result = self._result(partial(runner.resume, earlier, RunOptions(history=())))
        elif was_tried and may_move and self._has_effects and not earlier:
            error = "A worker on another machine died at this row, and its tool calls may have taken effect."
            return Outcome("failed", error=f"{error} The same command asks it again.")
        else:
            result = self._result(partial(self._start, question, files, self._new_session(ending), ()))
        outcome = self._outcome_of(result)
        if outcome.settled or not result.run:
            return outcome
        record = runner.store.runs.get(result.run)
        if has_acted(runner, record) and (may_move or not record.can_resume):
            error = f"{result.error} Its tools have acted, so only --fresh asks it again."
            return replace(outcome, settled=True, error=error)
        return outcome

    def _start(self, question: str, files: Files, session: str, history: Sequence[BaseMessage]) -> Run:
        return self._runner.start(question, session, RunOptions(history, read_files(files, self._runner.settings)))

    def _result(self, start: Callable[[], Run]) -> Result:
        if self.stopped.is_set():
            raise Cancelled
        try:
            run = start()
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

    def _outcome_of(self, result: Result) -> Outcome:
        usage, sources = result.usage, [asdict(source) for source in result.sources]
        return Outcome(
            result.status,
            result.answer,
            result.error,
            result.run,
            sources,
            tokens=usage.input_tokens + usage.output_tokens,
            cost=usage.cost_usd,
            settled=result.status != "failed" and not self._ran_out(result),
            spent=self.spent_on(result),
            support=result.support,
            evidence="\n".join(notes_on(result)),
            files=result.files,
        )

    def spent_on(self, result: Result) -> float | None:
        """What counts towards --max-cost. None if no call had a price."""
        if result.usage.cost_usd is not None or not result.run:
            return result.usage.cost_usd
        runs = self._runner.store.runs
        return runs.spent(runs.get(result.run)) or None

    def _ran_out(self, result: Result) -> bool:
        """Of time or money, which another run of the batch may have."""
        settings, usage = self._runner.settings, result.usage
        out_of_money = settings.max_cost is not None and (usage.cost_usd is None or usage.cost_usd >= settings.max_cost)
        return result.status == "limit" and (out_of_money or usage.seconds >= (settings.timeout or math.inf))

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

    def _follow(self, run: Run) -> None:
        for event in run:
            if isinstance(event, Notice):
                self._monitor.warn_once(event.text)
            elif isinstance(event, ApprovalRequested):
                self._monitor.warn_once(f"{event.tool} needs confirmation, so it was refused. --yes allows it.")
