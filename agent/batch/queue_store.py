"""Where a queue is kept: a SQLite file for one machine, or Postgres for many.

Each offers named locks that are dropped when their process dies.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import create_engine, event

from agent.config.paths import private_folder
from agent.core.errors import AgentError
from agent.text.strings import one_line

SQLITE = "sqlite:///"
_BUSY_SECONDS = 60


def queue_error(place: str, error: BaseException | str) -> AgentError:
    return AgentError(f"Can't use the queue in {place}: {one_line(str(error), 200)}")


class Sqlite:
    is_remote = False
    return_seconds = 0.0  # a file lock lasts as long as its process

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
        self.config: dict[str, Any] = {"system_database_url": url, "system_database_engine": self._engine}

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
