"""Erasing a removed session's row from the answers that batches keep.

It reads DBOS's tables itself, since sessions can be removed without the batch extra. An evaluation keeps nothing here.
"""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout

from agent.config.paths import private_folder
from agent.store import FILE_NAME
from agent.store.database import Database

FOLDER, KIND = "batches", "batch"
_RUN_OF_EACH_ROW = """SELECT workflow_uuid, json_extract(workflow_output.output, '$.outcome.run')
                      FROM workflow_status LEFT JOIN workflow_output USING (workflow_uuid)"""
_TABLES_OF_ROWS = """SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
                     WHERE tables.type = 'table' AND columns.name = 'workflow_uuid'"""


def forget(home: Path, sessions: Collection[str]) -> list[str]:
    """Call it before or after the store removes them. Returns a line for each place that it couldn't erase.

    A row stays only if its run does. So this also erases what an earlier call couldn't reach, and the rows that were
    in flight at a kill, which name no run.
    """
    if not (removed := {name for name in sessions if name.startswith(f"{KIND}:")}):
        return []
    staying = _runs_outside(home, removed)
    lines = [line for file in sorted((home / FOLDER).glob("*.db")) if (line := _erase(file, staying))]
    notes = {_note_of(home, name) for name in removed} & set((home / FOLDER).glob("*.queue"))
    for queue in sorted({note.read_text(encoding="utf-8") for note in notes}):
        lines.append(
            f"The queue in {queue} still holds the removed questions and answers. "
            "`DROP SCHEMA dbos CASCADE` there deletes them, with all else that DBOS keeps in that database."
        )
    return lines


def note_shared_queue(home: Path, session: str, queue: str) -> None:
    """So that `forget` can say where the rows of this session's group are."""
    private_folder(home / FOLDER)
    _note_of(home, session).write_text(queue, encoding="utf-8")


def _note_of(home: Path, session: str) -> Path:
    group = session.removeprefix(f"{KIND}:").partition("-")[0]
    return home / FOLDER / f"{group}.queue"


def _runs_outside(home: Path, sessions: set[str]) -> set[str]:
    query = "SELECT id, name FROM runs JOIN sessions ON session = sessions.number WHERE name GLOB ?"
    with closing(Database(home / FILE_NAME)) as store:
        return {run for run, session in store.rows(query, f"{KIND}:*") if session not in sessions}


def _erase(file: Path, staying: set[str]) -> str | None:
    running = FileLock(private_folder(file.with_suffix(".locks")) / file.stem, mode=0o600)
    try:
        with running.acquire(blocking=False), closing(sqlite3.connect(file)) as database:
            tables = [table for (table,) in database.execute(_TABLES_OF_ROWS)]
            if not tables:  # its batch was stopped as it began
                return None
            rows = [[row] for row, run in database.execute(_RUN_OF_EACH_ROW) if run not in staying]
            with database:
                for table in tables:
                    database.executemany(f'DELETE FROM "{table}" WHERE workflow_uuid = ?', rows)
            # Even with no row to delete: free pages may hold one that was asked again since.
            database.execute("VACUUM")
            is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except Timeout:
        return f"A batch is running, so {file} may still hold the removed words. Delete it when the batch has ended."
    except (sqlite3.Error, OSError) as error:
        return f"{file} may still hold the removed words ({error}). Delete it."
    if is_busy:
        return f"Another program is reading {file}, so it may still hold the removed words. Close that, and delete it."
    return None
