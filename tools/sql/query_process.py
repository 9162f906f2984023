"""The program that `query.py` starts. It reads a job from a file, and prints its own id and then the reply."""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import psutil

_MOST_CHARACTERS = 100_000  # more than a model is given
_MOST_THREADS = 4  # each needs memory of its own


def _reply_to(job: dict[str, Any]) -> dict[str, Any]:
    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    config: dict[str, Any] = dict.fromkeys(alone, False) | {
        "threads": min(os.cpu_count() or 1, _MOST_THREADS),
        "memory_limit": f"{job['memory_mb'] * 0.6:.0f}MiB",  # the rest is for what DuckDB doesn't count
        "temp_directory": f"{job['file']}.tmp",
    }
    connection = duckdb.connect(job["file"], read_only=True, config=config)
    if job["in_utc"]:  # not always, or `current_date` wouldn't be the person's today
        connection.execute("SET TimeZone = 'UTC'")
    connection.execute(
        f"""SET max_temp_directory_size = '{job["disk_mb"]}MiB'; SET enable_progress_bar = false;
            SET enable_external_access = false; SET lock_configuration = true"""
    )
    try:
        statements = connection.extract_statements(job["query"])
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            return {"refused": "only_select"}
        return _first_rows(connection.sql(statements[0].query), job["most_rows"])
    except duckdb.PermissionException:
        return {"refused": "only_select"}
    except (duckdb.OutOfMemoryException, MemoryError):
        return {"refused": "query_too_large"}
    except duckdb.Error as error:
        return {"error": str(error)[:1000]}


def _first_rows(result: Any, most: int) -> dict[str, Any]:
    # Fifteen digits, as a spreadsheet shows: a sum of floats ends in noise.
    cells = [
        f"printf('%.15g', #{n})" if str(kind) == "DOUBLE" else f"#{n}::VARCHAR"
        for n, kind in enumerate(result.types, 1)
    ]
    rows = result.limit(most + 1).project(", ".join(cells)).fetchall()
    total = result.aggregate("count(*)").fetchall()[0][0] if len(rows) > most else len(rows)
    lines = [
        " | ".join("NULL" if cell is None else " ".join(cell.split()) for cell in row)
        for row in [result.columns, *rows[:most]]
    ]
    return {"text": "".join(f"{line}\n" for line in lines)[:_MOST_CHARACTERS], "total": total}


def _end_with(parent: int, folder: Path) -> None:
    """If the agent is killed, nothing else would stop the query or remove the copy of the tables."""
    with suppress(psutil.NoSuchProcess):
        agent = psutil.Process(parent)
        while agent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _main(file: Path) -> None:
    job = json.loads(file.read_bytes())
    watch = threading.Thread(target=_end_with, args=[job["parent"], file.parent], daemon=True)
    watch.start()
    try:
        print(os.getpid(), flush=True)
        print(json.dumps(_reply_to(job)), flush=True)
    except BrokenPipeError:
        watch.join()


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
