"""A queue's Postgres, which may restart while a batch runs.

One connection holds this process's locks. When it breaks, all other use of the database waits until a new one holds
them again.
"""

import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import PoolProxiedConnection, QueuePool, create_engine
from sqlalchemy.exc import DisconnectionError

from agent.batch.answering import Answerer
from agent.batch.queue_store import queue_error
from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.events import Notice
from agent.text.strings import one_line

OUTAGE_SECONDS = 120
_POLL_SECONDS = 0.2
_CONNECTIONS = 20
# A machine that vanishes closes no connection. With these, either side notices within half a minute.
_SERVERS_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
_OUR_KEEPALIVE: Any = {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25_000}


class Postgres:
    is_remote = True
    return_seconds = 5.0  # how long a living process may be without its locks

    def __init__(self, url: str, answerer: Answerer, monitor: Monitor) -> None:
        """It stops `answerer` if the server stays away."""
        self._url, self._answerer, self._monitor = url, answerer, monitor
        self._held: set[str] = set()
        self._locking, self._is_up, self._is_closed = threading.Lock(), threading.Event(), threading.Event()
        self._no_new_locks_until = 0.0
        try:
            self._connect_and_lock()
        except psycopg.ProgrammingError:  # its text would show the password
            raise queue_error("Postgres", "its URL is malformed") from None
        except psycopg.Error as error:
            raise queue_error("Postgres", error) from None
        server, wait_until_up = self._connection.info, self._wait_until_up
        self.name = f"Postgres ({server.host}:{server.port}/{server.dbname})"  # for messages, so with no password

        class WaitingPool(QueuePool):
            """Left to itself, DBOS would try again for ever, with pauses of up to a minute."""

            def connect(self) -> PoolProxiedConnection:
                wait_until_up()
                return super().connect()

        pool = WaitingPool(self._connect, pool_size=_CONNECTIONS, max_overflow=0, pre_ping=True)  # type: ignore[arg-type]
        self._engine = create_engine("postgresql+psycopg://", pool=pool)
        self.config: dict[str, Any] = {"system_database_url": url, "system_database_engine": self._engine}
        self._report_crash, threading.excepthook = threading.excepthook, self._report_other_crash
        threading.Thread(target=self._stay_connected, daemon=True).start()

    def try_lock(self, key: str) -> bool:
        with self._locking, suppress(psycopg.OperationalError):
            if time.monotonic() >= self._no_new_locks_until and _try_lock(self._connection, key):
                self._held.add(key)
                return True
        return False

    def unlock(self, key: str) -> None:
        with self._locking, suppress(psycopg.OperationalError):  # then it is unlocked already
            self._held.remove(key)
            self._connection.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [key])

    def close(self) -> None:
        self._is_closed.set()
        threading.excepthook = self._report_crash
        self._engine.dispose()
        with self._locking:
            self._connection.close()

    def _connect(self) -> psycopg.Connection:
        return psycopg.connect(self._url, connect_timeout=10, prepare_threshold=None, **_OUR_KEEPALIVE)

    def _connect_and_lock(self) -> None:
        connection = self._connect()
        try:
            connection.autocommit = True
            connection.execute(_SERVERS_KEEPALIVE)
            with self._locking:
                if self._is_closed.is_set() or not all(_try_lock(connection, key) for key in self._held):
                    raise psycopg.OperationalError("another process holds this one's lock")
                self._connection = connection
        except psycopg.Error:
            connection.close()
            raise
        self._is_up.set()

    def _stay_connected(self) -> None:
        while not self._is_closed.wait(_POLL_SECONDS):
            try:
                with self._locking:
                    self._connection.execute("SELECT 1")
            except psycopg.Error:
                if self._is_closed.is_set() or not self._reconnect():
                    return

    def _reconnect(self) -> bool:
        self._is_up.clear()
        self._connection.close()
        self._monitor.emit(Notice(f"Lost {self.name}. Waiting up to {OUTAGE_SECONDS} s for it."))
        deadline = time.monotonic() + OUTAGE_SECONDS
        while not self._is_closed.wait(_POLL_SECONDS):
            # The others get time to take their own locks back, or they would look dead.
            self._no_new_locks_until = time.monotonic() + self.return_seconds
            try:
                self._connect_and_lock()
            except psycopg.Error as error:
                if time.monotonic() > deadline:
                    self._answerer.stop(self._gave_up(error))
                    break
            else:
                self._monitor.emit(Notice(f"{self.name} is back."))
                return True
        return False

    def _gave_up(self, cause: psycopg.Error) -> AgentError:
        return AgentError(
            f"Gave up on {self.name} after {OUTAGE_SECONDS} s: {one_line(str(cause), 120).rstrip('.')}. "
            "When it is back, the same command goes on from the answers that it holds."
        )

    def _wait_until_up(self) -> None:
        while not self._is_up.is_set():
            if self._answerer.stopped.wait(_POLL_SECONDS):
                raise DisconnectionError("the connection was lost")

    def _report_other_crash(self, crash: threading.ExceptHookArgs) -> None:
        """Giving up can end a thread of DBOS's, whose traceback would bury the one line that says why."""
        if not isinstance(crash.exc_value, DisconnectionError):
            self._report_crash(crash)


def _try_lock(connection: psycopg.Connection, key: str) -> bool:
    row = connection.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [key]).fetchone()
    return bool(row and row[0])
