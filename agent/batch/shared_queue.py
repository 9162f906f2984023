"""The queue in Postgres, where any number of workers take rows from it.

Each process holds an advisory lock for as long as it lives. Postgres drops the lock when the
process dies, and whoever notices puts that process's rows back.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from dbos import DBOS, SetEnqueueOptions
from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer
from agent.batch.queue import Queue, queue_error
from agent.batch.recipe import differing_parts
from agent.errors import AgentError, Cancelled, UsageError
from agent.scope import Scope

_POLL_SECONDS = 0.1
_SWEEP_SECONDS = 1
# A machine that vanishes closes no connection. These make Postgres notice within half a minute.
_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class SharedQueue(Queue):
    def __init__(self, answerer: Answerer, recipe: str, connection: "psycopg.Connection[Any]", scope: Scope) -> None:
        super().__init__(answerer, recipe)
        self._connection, self._scope = connection, scope

    def _ask(self, question: str) -> dict[str, Any]:
        with SetEnqueueOptions(app_version=self.recipe):
            row_id = DBOS.enqueue_workflow(self.recipe, self._row, question, self.name).workflow_id
        while (status := DBOS.get_workflow_status(row_id)) and status.status in ("ENQUEUED", "PENDING"):
            if self._answerer.stopped.wait(_POLL_SECONDS):
                raise Cancelled
        if not (status and status.status == "SUCCESS"):
            raise AgentError(f"A row failed in the queue: {status.error if status else 'it was removed'}.")
        return dict(status.output or {})

    def lock(self, key: str) -> bool:
        row = self._connection.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [key]).fetchone()
        return bool(row and row[0])

    def watch(self) -> None:
        try:
            while not self._answerer.stopped.wait(_SWEEP_SECONDS):
                self._connection.execute("SELECT 1")  # without the lock, others would take our rows
                self._take_over()
        except (psycopg.Error, SQLAlchemyError) as error:
            self._answerer.stop(queue_error("Postgres", error))

    def explain_waiting_rows(self) -> None:
        for row in self._find(status="ENQUEUED", limit=100):
            if parts := differing_parts(self.recipe, row.app_version or ""):
                self._scope.warn_once(
                    f"Rows are waiting that this worker can't take: their {' and '.join(parts)} differ. "
                    "Give it the same options as `agent batch`."
                )

    def _take_over(self) -> None:
        running = {"status": "PENDING", "app_version": self.recipe}
        for owner in {row.executor_id for row in self._find(**running)} - {self.name, None}:
            if self.lock(owner):
                # Listed again under the lock: another process may have just taken them over.
                if rows := [row.workflow_id for row in self._find(**running, executor_id=owner)]:
                    DBOS.resume_workflows(rows, queue_name=self.recipe)
                    self._scope.warn_once(f"Worker {owner} is gone. Its {len(rows)} rows are back in the queue.")
                self._connection.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [owner])


@contextmanager
def shared_queue(
    answerer: Answerer, recipe: str, url: str, jobs: int, scope: Scope, batch: str | None = None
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
        queue = SharedQueue(answerer, recipe, connection, scope)
        queue.lock(queue.name)
        if batch and not queue.lock(batch):
            raise UsageError("This batch is already running in another process.")
        with queue.launched("Postgres", [recipe] if jobs else [], system_database_url=url):
            DBOS.register_queue(recipe, polling_interval_sec=_POLL_SECONDS, worker_concurrency=max(jobs, 1), on_conflict="always_update" if jobs else "never_update")
            threading.Thread(target=queue.watch, daemon=True).start()
            try:
                yield queue
            finally:
                if batch:  # nobody is waiting for these any more
                    with suppress(SQLAlchemyError):
                        queue.forget(batch, ["ENQUEUED"])
