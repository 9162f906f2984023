"""Where a queue is kept: a SQLite file for one machine, or Postgres for many.

Each offers named locks that are dropped when their process dies.
"""

import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Protocol

import psycopg
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import create_engine, event

from agent.config.paths import private_folder
from agent.core.errors import AgentError
from agent.text.strings import one_line

SQLITE = "sqlite:///"
_BUSY_SECONDS = 60
# A machine that vanishes closes no connection. These make Postgres notice within half a minute.
_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class Database(Protocol):
    name: str  # for messages, so with no password
    is_remote: bool
    config: dict[str, Any]  # for DBOS

    def try_lock(self, key: str) -> bool: ...

    def unlock(self, key: str) -> None: ...

    def check(self) -> None:
        """Raises if the locks have been lost."""

    def close(self) -> None: ...


def open_database(url: str) -> AbstractContextManager[Database]:
    if url.startswith(SQLITE):
        return closing(_Sqlite(Path(url.removeprefix(SQLITE))))
    return closing(_Postgres(url))


def queue_error(place: str, error: BaseException | str) -> AgentError:
    return AgentError(f"Can't use the queue in {place}: {one_line(str(error), 200)}")


class _Sqlite:
    is_remote = False

    def __init__(self, file: Path) -> None:
        self._folder = private_folder(file.with_suffix(".locks"))
        self._locks: dict[str, BaseFileLock] = {}
        file.touch(mode=0o600)
        _check_whole(file)
        url, options = f"{SQLITE}{file}", {"check_same_thread": False, "timeout": _BUSY_SECONDS}
        # Threads queue for the one connection. With several, they would sleep in SQLite's busy loop.
        self._engine = create_engine(url, pool_size=1, max_overflow=0, pool_timeout=600, connect_args=options)
        event.listen(self._engine, "connect", _configure)
        self.name = str(file)
        self.config = {"system_database_url": url, "system_database_engine": self._engine}

    def try_lock(self, key: str) -> bool:
        lock = FileLock(self._folder / key, mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        self._locks[key] = lock
        return True

    def unlock(self, key: str) -> None:
        self._locks.pop(key).release()

    def check(self) -> None:
        """A file lock lasts as long as its process."""

    def close(self) -> None:
        self._engine.dispose()
        for key in list(self._locks):
            self.unlock(key)


def damage_error(place: str) -> AgentError:
    return AgentError(f"The answers kept in {place} are damaged. Delete that, and the batch asks every row again.")


def _check_whole(file: Path) -> None:
    try:
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise queue_error(str(file), error) from None
    except sqlite3.DatabaseError:
        verdict = "unreadable"
    if verdict != "ok":
        raise damage_error(str(file))


def _configure(connection: sqlite3.Connection, record: Any) -> None:
    connection.isolation_level = "IMMEDIATE"
    with closing(connection.cursor()) as cursor:
        cursor.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")


class _Postgres:
    is_remote = True

    def __init__(self, url: str) -> None:
        try:
            self._connection = psycopg.connect(url, autocommit=True, connect_timeout=10)
        except psycopg.ProgrammingError:  # its text would show the password
            raise queue_error("Postgres", "its URL is malformed") from None
        except psycopg.Error as error:
            raise queue_error("Postgres", error) from None
        server = self._connection.info
        self.name = f"Postgres ({server.host}:{server.port}/{server.dbname})"
        self._connection.execute(_KEEPALIVE)
        self.config: dict[str, Any] = {"system_database_url": url}

    def try_lock(self, key: str) -> bool:
        row = self._connection.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [key]).fetchone()
        return bool(row and row[0])

    def unlock(self, key: str) -> None:
        self._connection.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [key])

    def check(self) -> None:
        self._connection.execute("SELECT 1")

    def close(self) -> None:
        self._connection.close()
