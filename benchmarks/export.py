"""How long `sql` takes to save a large result, against DuckDB's own COPY, and the most memory that it takes.

python -m benchmarks.export [--rows N] [--times N]
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.documents import load_tables
from agent.loop.lone_tool_call import try_tool
from agent.loop.runner import Runner

_ORDERS = """SELECT i AS id, DATE '2024-01-01' + (i % 700)::INT AS day, '店' || hash(i) % 50 AS shop,
             'item ' || hash(i + 1) % 5000 AS item, (hash(i + 2) % 100000)::INT AS amount,
             (hash(i + 3) % 1000 / 7)::DOUBLE AS weight FROM range({rows}) AS t(i)"""
_COPY = "import duckdb, sys; duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2])"


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _save(runner: Runner, name: str) -> None:
    arguments = json.dumps({"query": "FROM orders", "save_as": name})
    result = try_tool(runner, runner.catalog.find("sql"), arguments, Monitor())
    if not result.files:
        sys.exit(result.steps[0].observation)


def _copy(database: Path, statement: str) -> None:
    with duckdb.connect(database, read_only=True) as connection:
        connection.execute(statement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--times", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, database = Path(scratch, "orders.parquet"), Path(scratch, "tables.duckdb")
        duckdb.execute(f"COPY ({_ORDERS.format(rows=options.rows)}) TO '{data}'")
        with Runner(load_settings({"home": scratch, "data": [str(data)], "tool": ["sql"]})) as runner:
            database.write_bytes(load_tables(runner.settings).image)
            for suffix in ("csv", "parquet"):
                statement = f"COPY orders TO '{Path(scratch, f'copy.{suffix}')}'"
                ways: dict[str, Callable[[], object]] = {
                    "sql": partial(_save, runner, f"orders.{suffix}"),
                    "COPY": partial(_copy, database, statement),
                    "COPY in a new process": partial(
                        subprocess.check_call, [sys.executable, "-c", _COPY, database, statement]
                    ),
                }
                rounds = [{name: _seconds(way) for name, way in ways.items()} for _ in range(options.times)]
                medians = {name: statistics.median(each[name] for each in rounds) for name in ways}
                ratios = (f"{name} {took:.2f} s ({medians['sql'] / took:.1f}×)" for name, took in medians.items())
                print(f"{suffix}: {', '.join(ratios)}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"The largest child process took {peak:.0f} MB")


if __name__ == "__main__":
    main()
