"""The program that `query.py` starts. It reads a job from a file, and prints its own id and then the reply."""

import errno
import json
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import duckdb
import psutil

_MOST_CHARACTERS = 100_000  # more than a model is given
_MOST_THREADS = 4  # each needs memory of its own
_MOST_COMPARED = 10
_TEXT = r"'(?:[^']|'')++'"
_COMPARISON = re.compile(rf"""(?i)("(?:[^"]|"")+"|\b\w++)\s*(?:=|IN\s*\()((?:\s*{_TEXT}\s*,?)++)(?!\|)""")
_NEAR = """SELECT left(v, 100) FROM (SELECT DISTINCT v, jaro_winkler_similarity(lower(v), $1) AS likeness FROM ({held}))
           WHERE contains(lower(v), $1) OR (length(v) > 1 AND contains($1, lower(v))) OR likeness > 0.85
           ORDER BY likeness DESC, v LIMIT 5"""


def _reply_to(job: dict[str, Any]) -> dict[str, Any]:
    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    config: dict[str, Any] = dict.fromkeys(alone, False) | {
        "threads": min(os.cpu_count() or 1, _MOST_THREADS),
        "memory_limit": f"{job['memory_mb'] * 0.6:.0f}MiB",  # the rest is for what DuckDB doesn't count
        "temp_directory": f"{job['file']}.tmp",
    }
    connection = duckdb.connect(job["file"], read_only=True, config=config)
    connection.execute(job["macro"])
    if job["in_utc"]:  # not always, or `current_date` wouldn't be the person's today
        connection.execute("SET TimeZone = 'UTC'")
    if job["target"]:
        connection.execute("SET allowed_paths = ?", [[job["target"]]])
    connection.execute(
        f"""SET max_temp_directory_size = '{job["disk_mb"]}MiB'; SET enable_progress_bar = false;
            SET enable_external_access = false; SET lock_configuration = true"""
    )
    try:
        statements = connection.extract_statements(job["query"])
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            return {"refused": "only_select"}
        result = connection.sql(statements[0].query)
        reply = _written(connection, result, job) if job["target"] else _first_rows(result, job["most_rows"])
        return reply if "refused" in reply else reply | {"absent": _absent_values(connection, statements[0].query)}
    except duckdb.PermissionException:
        return {"refused": "only_select"}
    except (duckdb.OutOfMemoryException, MemoryError):
        return {"refused": "query_too_large"}
    except OSError as error:
        return {"errno": error.errno}
    except duckdb.Error as error:
        if isinstance(error, duckdb.IOException) and job["target"]:  # it gives the system's error only as words
            for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                if os.strerror(number) in str(error):
                    return {"errno": number}
        return {"error": str(error)[:1000]}


def _written(connection: Any, result: Any, job: dict[str, Any]) -> dict[str, Any]:
    """A writer refuses, or gives the `total`, and `rows` of text or a relation, `first`."""
    sys.path.insert(0, str(Path(__file__).parent))  # this program is no part of a package
    write = import_module(f"writers.{job['writer']}").write
    reply: dict[str, Any] = write(connection, result, Path(job["target"]), job)
    if "refused" not in reply:
        rows = reply.pop("rows") if "rows" in reply else _as_text(reply.pop("first"))
        reply |= _lines_and_cells([result.columns, *rows])
    return reply


def _first_rows(result: Any, most: int) -> dict[str, Any]:
    rows = _as_text(result.limit(most + 1))
    total = result.aggregate("count(*)").fetchall()[0][0] if len(rows) > most else len(rows)
    return _lines_and_cells([result.columns, *rows[:most]]) | {"total": total}


def _as_text(result: Any) -> list[Any]:
    # Fifteen digits, as a spreadsheet shows: a sum of floats ends in noise.
    cells = [
        f"printf('%.15g', #{n})" if str(kind) == "DOUBLE" else f"#{n}::VARCHAR"
        for n, kind in enumerate(result.types, 1)
    ]
    return list(result.project(", ".join(cells)).fetchall())


def _lines_and_cells(rows: list[Any]) -> dict[str, Any]:
    cells = [["NULL" if cell is None else " ".join(cell.split()) for cell in row] for row in rows]
    text = "".join(f"{' | '.join(row)}\n" for row in cells)[:_MOST_CHARACTERS]
    return {"text": text, "header": cells[0], "cells": cells[1 : text.count("\n")]}


def _absent_values(connection: Any, query: str) -> list[dict[str, Any]]:
    """Each text that the query looks for in a column that lacks it, with the values there that are much like it."""
    if not (compared := list(dict.fromkeys(_compared(query)))[:_MOST_COMPARED]):
        return []
    listed = connection.sql(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE data_type = 'VARCHAR' AND database_name != 'temp'"
    )
    columns = [(table, column) for table, column in listed.fetchall() if table.lower() in query.lower()]
    absent = []
    for name, value in compared:
        sources = [f"SELECT {_quoted(c)} AS v FROM {_quoted(t)}" for t, c in columns if c.lower() == name.lower()]
        held = " UNION ALL ".join(sources)
        if held and not connection.execute(f"FROM ({held}) WHERE v = ? LIMIT 1", [value]).fetchall():
            near = connection.execute(_NEAR.format(held=held), [value.lower()]).fetchall()
            absent.append({"column": name, "value": value, "near": [text for (text,) in near]})
    return absent


def _compared(query: str) -> Iterator[tuple[str, str]]:
    for name, texts in _COMPARISON.findall(query):
        for text in re.findall(_TEXT, texts):
            yield name.strip('"').replace('""', '"'), text[1:-1].replace("''", "'")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _end_with(parent: int, folders: list[Path]) -> None:
    """If the agent is killed, nothing else would stop the query or remove the copy of the tables and the draft."""
    with suppress(psutil.NoSuchProcess):
        agent = psutil.Process(parent)
        while agent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _main(file: Path) -> None:
    job = json.loads(file.read_bytes())
    folders = [Path(each).parent for each in (file, job["target"]) if each]
    watch = threading.Thread(target=_end_with, args=[job["parent"], folders], daemon=True)
    watch.start()
    try:
        print(os.getpid(), flush=True)
        print(json.dumps(_reply_to(job)), flush=True)
    except BrokenPipeError:
        watch.join()
    os._exit(0)  # the agent is waiting, and there is nothing to tidy


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
