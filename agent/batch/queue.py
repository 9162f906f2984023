"""Rows as DBOS workflows, in a SQLite file. A row's result is kept, so it is paid for once."""

import json
import logging
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from filelock import FileLock, Timeout
from sqlalchemy import create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer, Outcome
from agent.errors import AgentError, UsageError
from agent.paths import private_folder
from agent.store.records import storable
from agent.text import one_line

_ROWS_A_QUERY = 500
_BUSY_SECONDS = 60


class Queue:
    """DBOS allows one of these in a process at a time."""

    def __init__(self, answerer: Answerer, recipe: str, asker: str | None = None) -> None:
        """`asker` names the process that runs the batch, if this one only helps it."""
        self._answerer, self.recipe = answerer, recipe
        self.name = secrets.token_hex(7)
        self._asker = asker or self.name

        def row(question: str, asker: str) -> dict[str, Any]:
            # A tool can cite a title with half an emoji in it, which no database takes.
            outcome = json.dumps(asdict(answerer.outcome(question)), ensure_ascii=False)
            return {"asker": asker, "outcome": json.loads(storable(outcome))}

        self._row = DBOS.workflow(name="row")(row)

    def outcome(self, row_id: str, question: str) -> tuple[Outcome, bool]:
        """And whether an earlier batch had paid for it."""
        while True:
            with SetWorkflowID(row_id):
                kept = self._ask(storable(question))
            outcome, is_old = Outcome(**kept["outcome"]), kept["asker"] != self._asker
            if outcome.settled or not is_old:
                return outcome, is_old
            DBOS.delete_workflow(row_id)

    def settled(self, row_ids: Iterable[str]) -> Iterator[tuple[str, Outcome]]:
        """Those of the rows that won't be asked again."""
        remaining = iter(row_ids)
        while some := list(islice(remaining, _ROWS_A_QUERY)):
            for row in DBOS.list_workflows(workflow_ids=some, status="SUCCESS", load_input=False):
                if (outcome := Outcome(**dict(row.output or {})["outcome"])).settled:
                    yield row.workflow_id, outcome

    def forget(self, batch: str, status: list[str] | None = None) -> None:
        while found := self._find(workflow_id_prefix=batch, status=status, limit=_ROWS_A_QUERY):
            DBOS.delete_workflows([row.workflow_id for row in found])

    def _ask(self, question: str) -> dict[str, Any]:
        with self._answerer.pace.turn():
            return self._row(question, self._asker)

    def _find(self, **filters: Any) -> list[Any]:
        return DBOS.list_workflows(**filters, load_input=False, load_output=False)

    @contextmanager
    def launched(self, place: str, queues: list[str], **database: Any) -> Iterator[None]:
        config: Any = {
            "name": "mrkl-agent",
            "application_version": self.recipe,  # DBOS gives a row only to a process with its version
            "executor_id": self.name,
            "serializer": DBOSPortableJSONSerializer(),  # the default is pickle, which can run code
            "log_level": "CRITICAL",
            "notification_listener_polling_interval_sec": 0.1,  # closing waits for one of these
            **database,
        }
        logging.getLogger("dbos").handlers = [logging.NullHandler()]  # or it adds one that prints
        try:
            DBOS(config=config)
            DBOS.listen_queues(queues)
            DBOS.launch()
            yield
        except SQLAlchemyError as error:
            raise queue_error(place, getattr(error, "orig", None) or error) from error
        finally:
            self._answerer.stop()
            DBOS.destroy(destroy_registry=True)


def queue_error(place: str, error: BaseException | str) -> AgentError:
    return AgentError(f"Can't use the queue in {place}: {one_line(str(error), 200)}")


@contextmanager
def local_queue(answerer: Answerer, recipe: str, batch: str, home: Path) -> Iterator[Queue]:
    file = _file_of(batch, home)
    lock = FileLock(file.with_suffix(".lock"), mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError("This batch is already running in another process.") from None
    try:
        file.touch(mode=0o600)
        with joined_queue(answerer, recipe, batch, home) as queue:
            queue.forget(batch, ["PENDING", "ERROR"])  # these were in flight when a process died
            yield queue
    finally:
        lock.release()


@contextmanager
def joined_queue(answerer: Answerer, recipe: str, batch: str, home: Path, asker: str | None = None) -> Iterator[Queue]:
    """The file of a batch whose lock is already held."""
    file = _file_of(batch, home)
    url, options = f"sqlite:///{file}", {"check_same_thread": False, "timeout": _BUSY_SECONDS}
    # Threads queue for the one connection. With several, they would sleep in SQLite's busy loop.
    engine = create_engine(url, pool_size=1, max_overflow=0, pool_timeout=600, connect_args=options)
    event.listen(engine, "connect", _configure)
    queue = Queue(answerer, recipe, asker)
    try:
        with queue.launched(str(file), [], system_database_url=url, system_database_engine=engine):
            yield queue
    finally:
        engine.dispose()


def _file_of(batch: str, home: Path) -> Path:
    return private_folder(home / "batches") / f"{batch}.db"


def _configure(connection: sqlite3.Connection, record: Any) -> None:
    connection.isolation_level = "IMMEDIATE"
    with closing(connection.cursor()) as cursor:
        cursor.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
