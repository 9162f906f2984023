"""Running a query in a process of its own, which is ended if it takes too much memory.

DuckDB's own limit leaves out long strings, lists and the rows that it hands over.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent import ToolError, context
from agent.documents import load_tables

from .measures import FIRST_NUMBER

MEMORY_MB, DISK_MB = 1024, 2048
_MOST_ROWS = 200
_WATCH_SECONDS = 0.005


@dataclass(frozen=True)
class Rows:
    text: str  # the header and the first rows, a line each
    header: list[str]
    cells: list[list[str]]  # of the rows that are whole in the text
    total: int
    absent: list[dict[str, Any]]  # values that the query names and their columns lack
    notes: list[dict[str, Any]] = field(default_factory=list)  # what a writer left out: a prompt's name, and its values


def run_query(query: str, target: Path | None = None, **writing: str) -> Rows:
    """With a `target`, the module of writers/ that `writer` names writes the result there, as `writing` says."""
    loaded = load_tables(context().settings)
    with tempfile.TemporaryDirectory(prefix="agent-sql-") as folder:
        file = Path(folder, "agent_tables.duckdb")
        file.write_bytes(loaded.image)
        job = {"file": str(file), "query": query, "most_rows": _MOST_ROWS, "memory_mb": MEMORY_MB, "disk_mb": DISK_MB}
        job |= {"parent": os.getpid(), "in_utc": loaded.has_zones, "target": target and str(target), **writing}
        job["macro"] = FIRST_NUMBER
        busy = Path(folder, "busy")  # a writer makes it when the query has ended, and only slow writing is left
        Path(folder, "job.json").write_text(json.dumps(job | {"busy": str(busy)}), "ascii")
        reply = _reply_to(Path(folder, "job.json"), target, busy)
    if "errno" in reply:
        raise OSError(reply["errno"], os.strerror(reply["errno"] or 0))
    if "error" in reply:
        raise ToolError(reply["error"])
    if "refused" in reply:
        raise ToolError(context().prompt(f"compute.{reply['refused']}", memory=MEMORY_MB, disk=DISK_MB))
    return Rows(**reply)


def _reply_to(job: Path, target: Path | None, busy: Path) -> dict[str, Any]:
    import psutil

    command = [sys.executable, "-P", str(Path(__file__).with_name("query_process.py")), str(job)]
    nothing = subprocess.DEVNULL
    with (
        subprocess.Popen(command, bufsize=0, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing) as child,
        ExitStack() as clock,
    ):
        try:
            # It gives its own id, since on Windows the child may be only a launcher.
            if not (child.stdout and (pid := child.stdout.readline())):
                return {"refused": "query_died"}
            is_timed = True
            while not context().abandoned:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = child.communicate(timeout=_WATCH_SECONDS)
                    return {"refused": "query_died"} if child.returncode else dict(json.loads(output))
                with suppress(psutil.NoSuchProcess):
                    if psutil.Process(int(pid)).memory_info().rss > MEMORY_MB * 2**20:
                        return {"refused": "query_too_large"}
                with suppress(FileNotFoundError):
                    if target:
                        context().check_room(target.stat().st_size)
                if is_timed and busy.exists():
                    clock.enter_context(context().off_the_clock())
                    is_timed = False
            return {"refused": "query_died"}
        finally:
            child.kill()
