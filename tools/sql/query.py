"""Running a query in a process of its own, which is ended if it takes too much memory.

DuckDB's own limit leaves out long strings, lists and the rows that it hands over.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent import ToolError, context

MEMORY_MB, DISK_MB = 1024, 2048
_WATCH_SECONDS = 0.005


@dataclass(frozen=True)
class Rows:
    text: str  # the header and the first rows, a line each
    total: int
    absent: list[dict[str, Any]]  # values that the query names and their columns lack


def run_query(database: bytes, query: str, most_rows: int, in_utc: bool) -> Rows:
    with tempfile.TemporaryDirectory(prefix="agent-sql-") as folder:
        file = Path(folder, "agent_tables.duckdb")
        file.write_bytes(database)
        job = {"file": str(file), "query": query, "most_rows": most_rows, "memory_mb": MEMORY_MB, "disk_mb": DISK_MB}
        Path(folder, "job.json").write_text(json.dumps(job | {"parent": os.getpid(), "in_utc": in_utc}), "ascii")
        reply = _reply_to(Path(folder, "job.json"))
    if "error" in reply:
        raise ToolError(reply["error"])
    if "refused" in reply:
        raise ToolError(context().prompt(f"compute.{reply['refused']}", memory=MEMORY_MB, disk=DISK_MB))
    return Rows(**reply)


def _reply_to(job: Path) -> dict[str, Any]:
    import psutil

    command = [sys.executable, "-P", str(Path(__file__).with_name("query_process.py")), str(job)]
    nothing = subprocess.DEVNULL
    with subprocess.Popen(command, bufsize=0, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing) as child:
        try:
            # It gives its own id, since on Windows the child may be only a launcher.
            if not (child.stdout and (pid := child.stdout.readline())):
                return {"refused": "query_died"}
            while not context().abandoned:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = child.communicate(timeout=_WATCH_SECONDS)
                    return {"refused": "query_died"} if child.returncode else dict(json.loads(output))
                with suppress(psutil.NoSuchProcess):
                    if psutil.Process(int(pid)).memory_info().rss > MEMORY_MB * 2**20:
                        return {"refused": "query_too_large"}
            return {"refused": "query_died"}
        finally:
            child.kill()
