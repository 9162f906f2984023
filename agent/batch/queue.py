"""Rows as DBOS workflows. A row's result is kept, so it is paid for once."""

import json
import logging
import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer, Outcome
from agent.batch.attaching import Files
from agent.batch.postgres import Postgres
from agent.batch.queue_store import SQLITE, Sqlite, damage_error, queue_error
from agent.core.monitor import Monitor
from agent.store.records import storable

QueueStore = Sqlite | Postgres
_ROWS_A_QUERY = 500


def open_queue_store(url: str, answerer: Answerer, monitor: Monitor) -> AbstractContextManager[QueueStore]:
    if url.startswith(SQLITE):
        return closing(Sqlite(Path(url.removeprefix(SQLITE))))
    return closing(Postgres(url, answerer, monitor))


class Queue:
    """With no workers: a row is answered on the thread that asks for it. DBOS allows one queue in a process."""

    def __init__(self, answerer: Answerer, fingerprint: str, store: QueueStore) -> None:
        self._answerer, self._fingerprint, self._store = answerer, fingerprint, store
        self.name = secrets.token_hex(7)

        def row(question: str, asker: str, files: Files) -> dict[str, Any]:
            # A tool can cite a title with half an emoji in it, which no database takes.
            outcome = json.dumps(asdict(self._answer(question, files)), ensure_ascii=False)
            return {"asker": asker, "outcome": json.loads(storable(outcome))}

        self._row = DBOS.workflow(name="row")(row)

    def outcome(self, row_id: str, question: str, files: Files) -> tuple[Outcome, bool]:
        """And whether an earlier batch had paid for it."""
        while True:
            try:
                with SetWorkflowID(row_id):
                    output = self._ask(storable(question), files)
            except json.JSONDecodeError:
                output = None
            outcome = self._outcome_in(output)
            is_old = output["asker"] != self.name
            if outcome.settled or not is_old:
                return outcome, is_old
            DBOS.delete_workflow(row_id)

    def settled(self, row_ids: Iterable[str]) -> Iterator[tuple[str, Outcome]]:
        """Those of the rows that won't be asked again."""
        remaining = iter(row_ids)
        while some := list(islice(remaining, _ROWS_A_QUERY)):
            for row in DBOS.list_workflows(workflow_ids=some, status="SUCCESS", load_input=False):
                if (outcome := self._outcome_in(row.output)).settled:
                    yield row.workflow_id, outcome

    def forget(self, batch: str, status: list[str] | None = None) -> None:
        while found := self._find(workflow_id_prefix=batch, status=status, limit=_ROWS_A_QUERY):
            DBOS.delete_workflows([row.workflow_id for row in found])

    def _outcome_in(self, output: Any) -> Outcome:
        try:
            return Outcome(**output["outcome"])
        except (KeyError, TypeError):
            raise damage_error(self._store.name) from None

    def _ask(self, question: str, files: Files) -> Any:
        return self._row(question, self.name, files)

    def _answer(self, question: str, files: Files) -> Outcome:
        return self._answerer.outcome(question, files, str(DBOS.workflow_id))

    def _find(self, **filters: Any) -> list[Any]:
        return DBOS.list_workflows(**filters, load_input=False, load_output=False)

    @contextmanager
    def launched(self) -> Iterator[None]:
        config: Any = {
            "name": "mrkl-agent",
            "application_version": self._fingerprint,  # DBOS gives a row only to a process with its version
            "executor_id": self.name,
            "serializer": DBOSPortableJSONSerializer(),  # the default is pickle, which can run code
            "log_level": "CRITICAL",
            "notification_listener_polling_interval_sec": 0.1,  # closing waits for one of these
            **self._store.config,
        }
        logging.getLogger("dbos").handlers = [logging.NullHandler()]  # or it adds one that prints
        try:
            DBOS(config=config)
            DBOS.listen_queues([self.name])
            DBOS.launch()
            yield
        except SQLAlchemyError as error:
            cause = getattr(error, "orig", None) or error
            raise self._answerer.fault or queue_error(self._store.name, cause) from error
        finally:
            self._answerer.stop()
            DBOS.destroy(destroy_registry=True)
