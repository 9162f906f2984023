"""One SQLite file holds every session, run and message."""

import re
import secrets
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from agent.config.paths import files_of_a_run, prefix_cache, private_folder
from agent.config.settings import OWNER
from agent.core.errors import AgentError, UsageError
from agent.store.database import Database
from agent.store.records import RunRecord
from agent.store.runs import Runs
from agent.store.sessions import Sessions

FILE_NAME = "agent.db"
_IN_A_GROUP = re.compile(r"\w+:([0-9a-f]{12})-[0-9a-f]{12}")


class Store:
    def __init__(self, home: Path | None) -> None:
        """With no home, nothing is kept."""
        self._home = home
        self.database = Database(home and home / FILE_NAME)
        self.runs = Runs(self.database)
        self.sessions = Sessions(self.database)
        self._claims: dict[str, BaseFileLock] = {}

    def to_continue(self, session: str | None, user: str = OWNER) -> tuple[str, dict[str, Any] | None]:
        """The session, by default that user's latest, and the settings of its last run."""
        if session is None and not (session := self.sessions.latest_of(user)):
            raise UsageError(
                "You have no session yet: `agent chat` starts one. "
                "A program's session may need that program's model and tools, so it is taken only with -s NAME."
            )
        runs = self.runs.latest(1, self.sessions.require(session))
        return session, runs[0].settings if runs else None

    def remove(self, sessions: Sequence[str]) -> None:
        """With the files in their runs' own folders. Those in a person's --out stay."""
        run_ids = self.sessions.remove(sessions)
        if self._home:  # a prefix holds a system prompt and a table's first rows, and doesn't say whose
            for folder in (prefix_cache(self._home), *(files_of_a_run(self._home, run_id) for run_id in run_ids)):
                shutil.rmtree(folder, ignore_errors=True)

    def to_resume(self, has_more_steps: bool = False) -> RunRecord:
        """The latest unfinished run that no process is working on."""
        for record in self.runs.unfinished(100, has_more_steps):
            if self._is_free(record.id):
                return record
        raise UsageError(
            "No command has left a run unfinished. A program's run may need that program's model and tools, "
            "so it is taken only by its id, which `agent runs list` shows."
        )

    def is_going_on(self, run: RunRecord) -> bool:
        """In this process or in another."""
        return run.status is None and not self._is_free(_group_of(run.session) or run.id)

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

    def claim_group(self, kind: str) -> Callable[..., str]:
        """One mark for many runs, which is much cheaper than one each. Returns what names their sessions."""
        self.claim(group := secrets.token_hex(6))
        return lambda ending="": f"{kind}:{group}-{ending or secrets.token_hex(6)}"

    def claim_new(self, run_id: str, session: str) -> None:
        if _group_of(session) not in self._claims:
            self.claim(run_id)

    def claim_again(self, run: RunRecord) -> bool:
        group = _group_of(run.session) if run.status is None else None
        return (not group or self._is_free(group)) and self.claim(run.id)

    def release(self, run_id: str) -> None:
        if lock := self._claims.pop(run_id, None):
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def close(self) -> None:
        for name in list(self._claims):
            self.release(name)
        self.database.close()

    def _is_free(self, name: str) -> bool:
        if is_free := self.claim(name):
            self.release(name)
        return is_free


def _group_of(session: str) -> str | None:
    return found[1] if (found := _IN_A_GROUP.fullmatch(session)) else None
