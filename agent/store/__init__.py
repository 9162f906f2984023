"""One SQLite file holds every session, run and message."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from agent.errors import AgentError, UsageError
from agent.paths import private_folder
from agent.store.database import Database
from agent.store.records import RunRecord
from agent.store.runs import Runs
from agent.store.sessions import Sessions

FILE_NAME = "agent.db"


class Store:
    def __init__(self, home: Path | None) -> None:
        """With no home, nothing is kept."""
        self._home = home
        self.database = Database(home and home / FILE_NAME)
        self.runs = Runs(self.database)
        self.sessions = Sessions(self.database)
        self._claims: dict[str, BaseFileLock] = {}

    def to_continue(self, session: str | None) -> tuple[str, dict[str, Any] | None]:
        """The session, by default the latest, and the settings of its last run."""
        if session is None and not (session := next((s.name for s in self.sessions.newest(1)), None)):
            raise UsageError("There is no session yet. `agent chat` starts one.")
        runs = self.runs.latest(1, self.sessions.require(session))
        return session, runs[0].settings if runs else None

    def to_resume(self) -> RunRecord:
        """The latest unfinished run that no process is working on."""
        for record in self.runs.unfinished(100):
            if self.claim(record.id):
                self.release(record.id)
                return record
        raise UsageError("There is no unfinished run. `agent runs list` shows the past ones.")

    def claim(self, run_id: str) -> bool:
        """Mark a run as going on. The system drops the mark when a process dies, so it can be resumed."""
        if not self._home:
            return True
        try:
            lock = FileLock(private_folder(self._home / "running") / run_id, mode=0o600, thread_local=False)
            lock.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise AgentError(f"Can't write in {self._home}: {error.strerror}. Check the disk.") from error
        self._claims[run_id] = lock
        return True

    def release(self, run_id: str) -> None:
        if lock := self._claims.pop(run_id, None):
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def close(self) -> None:
        self.database.close()
