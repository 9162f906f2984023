"""Opening the SQLite file safely, and turning its failures into clear errors."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from langchain_core.messages import BaseMessage

from agent.config.paths import private_folder
from agent.core.errors import AgentError
from agent.store.records import DAMAGE, decode
from agent.store.schema import APPLICATION_ID, MIGRATIONS, VERSION
from agent.text.ranking import fold

_BUSY_SECONDS = 60
_LARGEST_INTEGER = 2**63 - 1


def _bindable(value: Any) -> Any:
    if isinstance(value, int):
        return max(-_LARGEST_INTEGER, min(value, _LARGEST_INTEGER))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class Database:
    def __init__(self, path: Path | None) -> None:
        """With no path, it is kept in memory."""
        self.path = path
        self._lock = threading.RLock()
        self._damaged: dict[str, bool] = {}  # by session: whether its warning has been given
        with self._explained():
            if path and not path.exists():
                private_folder(path.parent)
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, query: str, *values: Any) -> Sequence[Any]:
        with self._lock, self._explained():
            return self._connection.execute(query, list(map(_bindable, values))).fetchall()

    def messages(self, bodies: Iterable[bytes], session: str) -> list[BaseMessage]:
        """A damaged one is left out, with a warning."""
        messages = []
        for body in bodies:
            try:
                messages.append(decode(body))
            except DAMAGE:
                self._damaged.setdefault(session, False)
        return messages

    def take_warnings(self) -> list[str]:
        """Each is given once."""
        new = [session for session, is_given in list(self._damaged.items()) if not is_given]
        self._damaged |= dict.fromkeys(new, True)
        remedy = f"The rest is whole; restore {self.path} from a backup to get it back."
        return [f"A damaged message of the session {session!r} was left out. {remedy}" for session in new]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")

    def _prepare(self) -> None:
        connection = self._connection
        connection.row_factory = sqlite3.Row
        connection.create_function(
            "fold", 1, lambda text: fold((text or b"").decode(errors="replace")), deterministic=True
        )
        if self._version() < VERSION:
            # Changing the journal mode doesn't wait for other processes, so they queue here.
            with FileLock(f"{self.path}.lock", mode=0o600) if self.path else self._lock:
                self._migrate()
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")

    def _version(self) -> int:
        version, owner, tables = self._connection.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if version > VERSION:
            raise AgentError(f"{self.path} has format {version}; this release reads up to {VERSION}. Upgrade agent.")
        if tables and owner != APPLICATION_ID:
            raise AgentError(f"{self.path} is another program's database. Move it, or set AGENT_HOME elsewhere.")
        return int(version)

    def _migrate(self) -> None:
        if (version := self._version()) == VERSION:
            return
        self._connection.execute("PRAGMA journal_mode = WAL")
        steps = "".join(MIGRATIONS[version:])
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
        self._connection.executescript(f"BEGIN IMMEDIATE; {steps} {marks} COMMIT;")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AgentError(f"Can't write {self.path}: {error.strerror}. Check the disk and AGENT_HOME.") from error
        except sqlite3.Error as error:
            raise AgentError(self._explain(error)) from error

    def _explain(self, error: sqlite3.Error) -> str:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return f"{self.path} is corrupt, and was left as it is. Restore a backup, or move it away to start anew."
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return f"Can't write {self.path}: the disk is full or failing. Free some space; what was stored is intact."
        if code == sqlite3.SQLITE_BUSY:
            return f"Another program has kept {self.path} locked for {_BUSY_SECONDS} s. Close it and try again."
        return f"Can't use {self.path}: {error}. Check its permissions and AGENT_HOME."
