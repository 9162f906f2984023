"""The queue, when any number of workers take rows from it.

Rows wait in a pool. A worker moves a few at a time to a queue of its own, because DBOS has one
concurrency limit for all who share a queue, and each worker has its own --jobs.

Each process holds the lock of its name for as long as it lives. Whoever finds that lock free for longer
than a reconnection takes knows that the process has died, and puts its rows back.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from dbos import DBOS, SetEnqueueOptions
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer, Outcome
from agent.batch.attaching import Files
from agent.batch.budget import Budget
from agent.batch.fingerprint import differing_parts
from agent.batch.queue import Queue, QueueStore
from agent.batch.queue_store import queue_error
from agent.core.errors import AgentError, Cancelled
from agent.core.monitor import Monitor

_POLL_SECONDS = 0.1
_POLLS_PER_SWEEP = 10
_TRIES = 3
UNFINISHED = ["ENQUEUED", "PENDING"]


class SharedQueue(Queue):
    """This process answers no row itself until it is given jobs."""

    def __init__(
        self, answerer: Answerer, fingerprint: str, store: QueueStore, monitor: Monitor, budget: Budget
    ) -> None:
        super().__init__(answerer, fingerprint, store)
        self._monitor, self._budget = monitor, budget
        self._shares: list[int] = []
        self._sign = DBOS.step(name="sign")(lambda: self.name)
        self._moving = threading.Lock()
        self._free_jobs = threading.Semaphore(0)
        self._waiting: dict[str, threading.Event] = {}
        self._missing_since: dict[str, float] = {}

    def add_jobs(self, jobs: int) -> None:
        self._shares.append(jobs)
        self._free_jobs.release(jobs)

    @contextmanager
    def launched(self) -> Iterator[None]:
        self._store.try_lock(self.name)
        if self._store.is_remote:
            self._answerer.note_shared_queue(self._store.name)
        with super().launched():
            DBOS.register_queue(self._fingerprint)
            DBOS.register_queue(self.name, polling_interval_sec=_POLL_SECONDS)
            threading.Thread(target=self._watch, daemon=True).start()
            try:
                yield
            finally:
                self._answerer.stop()  # first, or the next line would wait out an outage
                with suppress(SQLAlchemyError):
                    DBOS.delete_queue(self.name)

    def _answer(self, question: str, files: Files) -> Outcome:
        if files and self._store.is_remote:
            return Outcome("failed", error="A worker opens no file that another machine names.")
        with self._free_jobs:
            # A step keeps its first result, so each process that has tried this row has left its name in one.
            for deaths in range(_TRIES):
                if self._sign() == self.name:
                    row_id = str(DBOS.workflow_id)
                    return self._answerer.outcome(question, files, row_id, deaths > 0, self._store.is_remote)
        return Outcome("failed", error=f"{_TRIES} workers died while answering this row, or one beside it.")

    def _ask(self, question: str, files: Files) -> Any:
        with SetEnqueueOptions(app_version=self._fingerprint):
            row_id = DBOS.enqueue_workflow(self._fingerprint, self._row, question, self.name, files).workflow_id
        while (status := DBOS.get_workflow_status(row_id)) and status.status in UNFINISHED:
            news = self._waiting[row_id] = threading.Event()
            if not self._answerer.stopped.is_set():
                news.wait()
            if self._answerer.stopped.is_set():
                raise Cancelled
            if self._budget.is_spent and self._withdraw(row_id):
                return {"asker": self.name, "outcome": {"status": "skipped", "error": self._budget.reason}}
        if not (status and status.status == "SUCCESS"):
            raise AgentError(f"A row failed in the queue: {status.error if status else 'it was removed'}.")
        return status.output

    def _watch(self) -> None:
        try:
            for tick in count():
                if self._answerer.stopped.wait(_POLL_SECONDS):
                    return
                if tick % _POLLS_PER_SWEEP == 0:
                    self._take_over()
                if self._shares and not self._budget.is_spent:
                    self._claim(sum(self._shares))
                self._wake_waiting_rows()
        except Exception as error:
            self._answerer.stop(queue_error(self._store.name, error))
        finally:
            while self._waiting:
                self._waiting.popitem()[1].set()

    def explain_waiting_rows(self) -> None:
        for row in self._find(status="ENQUEUED", limit=100):
            if parts := differing_parts(self._fingerprint, row.app_version or ""):
                self._monitor.warn_once(
                    f"Rows are waiting that this worker can't take: their {' and '.join(parts)} differ. "
                    "Give it the same options as `agent batch`."
                )

    def _wake_waiting_rows(self) -> None:
        """One query for all of them. If each polled for itself, no processor time would be left for answering."""
        if not (waiting := set(self._waiting)):
            return
        for row in self._find(workflow_ids=list(waiting), status=UNFINISHED):
            if not (self._budget.is_spent and row.queue_name == self._fingerprint):
                waiting.remove(row.workflow_id)
        for row_id in waiting:
            self._waiting.pop(row_id).set()

    def _withdraw(self, row_id: str) -> bool:
        """Unless a worker has taken it."""
        with self._locked(self._fingerprint) as is_locked:
            if is_locked and self._find(workflow_ids=[row_id], status="ENQUEUED", queue_name=self._fingerprint):
                DBOS.delete_workflow(row_id)
                return True
            return False

    def _claim(self, jobs: int) -> None:
        # Spare rows keep a job from idling until the next poll. But they can't be withdrawn at the cost limit.
        spare = 0 if self._budget.has_limit else jobs // 2
        room = jobs + spare - len(self._find(status=UNFINISHED, queue_name=self.name))
        if room > 0:
            self._move(self._fingerprint, self.name, room)

    def _take_over(self) -> None:
        unfinished = self._find(status=UNFINISHED, app_version=self._fingerprint)
        owners, now = {row.queue_name for row in unfinished} - {self.name, self._fingerprint}, time.monotonic()
        self._missing_since = {owner: self._missing_since.get(owner, now) for owner in owners if self._is_free(owner)}
        for owner, since in self._missing_since.items():
            if now - since >= self._store.return_seconds and (moved := self._move(owner, self._fingerprint)):
                self._monitor.warn_once(f"Worker {owner} is gone. Rows back in the queue: {moved}.")

    def _is_free(self, queue: str) -> bool:
        with self._locked(queue) as is_locked:
            return is_locked

    def _move(self, source: str, target: str, limit: int | None = None) -> int:
        """Only under the source's lock, which a living worker never lets go of."""
        with self._locked(source) as is_locked:
            if not is_locked:
                return 0
            rows = self._find(status=UNFINISHED, queue_name=source, limit=limit)
            with suppress(dbos_errors.DBOSNonExistentWorkflowError):  # their batch has just been stopped
                DBOS.resume_workflows([row.workflow_id for row in rows], queue_name=target)
            return len(rows)

    @contextmanager
    def _locked(self, queue: str) -> Iterator[bool]:
        with self._moving:  # the database's locks are a process's, and not a thread's
            is_locked = self._store.try_lock(queue)
            try:
                yield is_locked
            finally:
                if is_locked:
                    self._store.unlock(queue)
