"""The queue in Postgres, where any number of workers take rows from it.

Rows wait in a pool. A worker moves a few at a time to a queue of its own, because DBOS has one
concurrency limit for all who share a queue, and each worker has its own --jobs.

Each process holds an advisory lock for as long as it lives. Postgres drops the lock when the
process dies, and whoever notices puts that process's rows back.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import psycopg
from dbos import DBOS, SetEnqueueOptions
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer
from agent.batch.budget import Budget
from agent.batch.queue import Queue, queue_error
from agent.batch.recipe import differing_parts
from agent.errors import AgentError, Cancelled, UsageError
from agent.scope import Scope

_POLL_SECONDS = 0.1
_POLLS_PER_SWEEP = 10
_UNFINISHED = ["ENQUEUED", "PENDING"]
# A machine that vanishes closes no connection. These make Postgres notice within half a minute.
_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class SharedQueue(Queue):
    def __init__(
        self, answerer: Answerer, recipe: str, connection: "psycopg.Connection[Any]", scope: Scope, budget: Budget
    ) -> None:
        super().__init__(answerer, recipe)
        self._connection, self._scope, self._budget = connection, scope, budget
        self._waiting: dict[str, threading.Event] = {}

    def _ask(self, question: str) -> dict[str, Any]:
        with SetEnqueueOptions(app_version=self.recipe):
            row_id = DBOS.enqueue_workflow(self.recipe, self._row, question, self.name).workflow_id
        while (status := DBOS.get_workflow_status(row_id)) and status.status in _UNFINISHED:
            news = self._waiting[row_id] = threading.Event()
            if not self._answerer.stopped.is_set():
                news.wait()
            if self._answerer.stopped.is_set():
                raise Cancelled
            if self._budget.is_spent and self._withdraw(row_id):
                return {"asker": self.name, "outcome": {"status": "skipped", "error": self._budget.reason}}
        if not (status and status.status == "SUCCESS"):
            raise AgentError(f"A row failed in the queue: {status.error if status else 'it was removed'}.")
        return dict(status.output or {})

    def lock(self, key: str) -> bool:
        row = self._connection.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [key]).fetchone()
        return bool(row and row[0])

    def watch(self, jobs: int) -> None:
        try:
            for tick in count():
                if self._answerer.stopped.wait(_POLL_SECONDS):
                    return
                self._connection.execute("SELECT 1")  # without the lock, others would take our rows
                if tick % _POLLS_PER_SWEEP == 0:
                    self._take_over()
                if jobs:
                    self._claim(jobs)
                self._wake_waiting_rows()
        except Exception as error:
            self._answerer.stop(queue_error("Postgres", error))
        finally:
            while self._waiting:
                self._waiting.popitem()[1].set()

    def explain_waiting_rows(self) -> None:
        for row in self._find(status="ENQUEUED", limit=100):
            if parts := differing_parts(self.recipe, row.app_version or ""):
                self._scope.warn_once(
                    f"Rows are waiting that this worker can't take: their {' and '.join(parts)} differ. "
                    "Give it the same options as `agent batch`."
                )

    def _wake_waiting_rows(self) -> None:
        """One query for all of them. If each polled for itself, no processor time would be left for answering."""
        if not (waiting := set(self._waiting)):
            return
        for row in self._find(workflow_ids=list(waiting), status=_UNFINISHED):
            if not (self._budget.is_spent and row.queue_name == self.recipe):
                waiting.remove(row.workflow_id)
        for row_id in waiting:
            self._waiting.pop(row_id).set()

    def _withdraw(self, row_id: str) -> bool:
        """Unless a worker has taken it."""
        if is_waiting := bool(self._find(workflow_ids=[row_id], status="ENQUEUED", queue_name=self.recipe)):
            DBOS.delete_workflow(row_id)
        return is_waiting

    def _claim(self, jobs: int) -> None:
        room = jobs - len(self._find(status=_UNFINISHED, queue_name=self.name))
        if room > 0:
            self._move(self.recipe, self.name, room)

    def _take_over(self) -> None:
        unfinished = self._find(status=_UNFINISHED, app_version=self.recipe)
        for owner in {row.queue_name for row in unfinished} - {self.name, self.recipe}:
            if moved := self._move(owner, self.recipe):
                self._scope.warn_once(f"Worker {owner} is gone. Rows back in the queue: {moved}.")

    def _move(self, source: str, target: str, limit: int | None = None) -> int:
        """Only under the source's lock, which a living worker never lets go of."""
        if not self.lock(source):
            return 0
        try:
            rows = self._find(status=_UNFINISHED, queue_name=source, limit=limit)
            with suppress(dbos_errors.DBOSNonExistentWorkflowError):  # their batch has just been stopped
                DBOS.resume_workflows([row.workflow_id for row in rows], queue_name=target)
            return len(rows)
        finally:
            self._connection.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [source])


@contextmanager
def shared_queue(
    answerer: Answerer,
    recipe: str,
    url: str,
    jobs: int,
    scope: Scope,
    batch: str | None = None,
    budget: Budget | None = None,
) -> Iterator[SharedQueue]:
    """With 0 jobs, this process answers no row itself."""
    if not url.startswith(("postgres://", "postgresql://")):
        raise UsageError("--queue takes a Postgres URL, such as postgresql://user@host/database.")
    try:
        connection = psycopg.connect(url, autocommit=True, connect_timeout=10)
    except psycopg.Error as error:
        cause = "its URL is malformed" if isinstance(error, psycopg.ProgrammingError) else error
        raise queue_error("Postgres", cause) from None
    with connection:
        connection.execute(_KEEPALIVE)
        queue = SharedQueue(answerer, recipe, connection, scope, budget or Budget(None))
        queue.lock(queue.name)
        if batch and not queue.lock(batch):
            raise UsageError("This batch is already running in another process.")
        with queue.launched("Postgres", [queue.name], system_database_url=url):
            DBOS.register_queue(recipe)
            DBOS.register_queue(queue.name, polling_interval_sec=_POLL_SECONDS)
            threading.Thread(target=queue.watch, args=[jobs], daemon=True).start()
            try:
                yield queue
            finally:
                with suppress(SQLAlchemyError):
                    if batch:  # nobody is waiting for these any more
                        queue.forget(batch, ["ENQUEUED"])
                    DBOS.delete_queue(queue.name)
