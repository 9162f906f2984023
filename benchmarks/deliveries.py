"""Twenty jobs that end in a file: a chart, an export or a report. Eight are Japanese, and all is invented.

python -m benchmarks.deliveries [MODEL]

An export is right if one of its columns has the right values and no others, and a report if it has the right facts and
a source. A chart is right if it is a picture, and the query that it was drawn from gives the right values.
"""

import csv
import io
import json
import random
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import duckdb
import openpyxl

from agent import Agent
from agent.cli.main import run
from agent.config.loading import load_settings
from agent.config.providers import LOCAL_MODEL
from agent.documents import load_tables, read_document
from agent.text.ranking import fold
from benchmarks.jobs import write_documents, write_tables
from benchmarks.standins import Json

JOBS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["job"]
Rows = Iterable[Sequence[Any]]


def write_orders(folder: Path) -> None:
    chance = random.Random(11)
    for name, header, customers, states in (
        ("orders.csv", "id,customer,status,value", ["Brannic", "Quade", "Essary"], ["shipped", "late", "open"]),
        ("注文.csv", "注文番号,得意先,状態,金額", ["早瀬商店", "森川屋", "カザミ社"], ["出荷済", "遅延", "受付"]),
    ):
        rows = (
            f"{n},{chance.choice(customers)},{chance.choice(states)},{chance.randint(9, 990)}" for n in range(1, 901)
        )
        (folder / name).write_text("\n".join([header, *rows]), "utf-8")


def queried(table: Path, query: str) -> Rows:
    """The table is also called t."""
    with tempfile.TemporaryDirectory() as folder:
        image = load_tables(load_settings({"data": [table], "encoding": "shift_jis"})).image
        (file := Path(folder, "tables.duckdb")).write_bytes(image)
        with duckdb.connect(file) as connection:
            return connection.sql(f"CREATE VIEW t AS FROM {table.stem}; {query}").fetchall()


def rows_in(file: Path) -> Rows:
    if file.suffix == ".xlsx":
        return list(openpyxl.load_workbook(file).worksheets[0].values)[1:]
    if file.suffix == ".csv":
        return list(csv.reader(file.read_text("utf-8-sig").splitlines()))[1:]
    return duckdb.read_parquet(str(file)).fetchall()


def columns_of(rows: Rows) -> list[list[str]]:
    return [sorted(str(value).removesuffix(".0") for value in column) for column in zip(*rows, strict=True)]


def table_job(job: Json, folder: Path, model: str) -> tuple[bool, str]:
    table = folder / job["data"]
    with Agent(model, data=[table], encoding="shift_jis", out=tempfile.mkdtemp(dir=folder), max_steps=6) as agent:
        result = agent.ask(job["question"])
    trace = f"{result.answer!r} {[step.input for step in result.steps]}"
    if not (files := [Path(file) for file in result.files if str(file).endswith(job.get("suffix", ".png"))]):
        return False, trace
    if job["kind"] == "export":
        rows = rows_in(files[-1])
    else:
        drawn = [step for step in result.steps if step.tool == "chart" and not step.error]
        rows = queried(table, drawn[-1].input["query"]) if files[-1].read_bytes().startswith(b"\x89PNG") else []
    return columns_of(queried(table, job["rows"]))[0] in columns_of(rows), trace


def report_job(job: Json, folder: Path, model: str) -> tuple[bool, str]:
    report = Path(tempfile.mkdtemp(dir=folder), f"report{job['suffix']}")
    given = ["-a", str(folder / job["attach"])] if "attach" in job else ["--docs", str(folder / job["docs"])]
    with redirect_stdout(io.StringIO()) as printed:
        run(["ask", "--json", "-q", "-m", model, "-o", str(report), *given, job["question"]])
    text = read_document(report.read_bytes(), report.name).text if report.exists() else ""
    said = fold(text).replace(",", "").replace("\\", "")
    is_right = all(fold(part).replace(",", "") in said for part in job["says"])
    return is_right, json.dumps(text or printed.getvalue(), ensure_ascii=False)


def main() -> None:
    model, right = sys.argv[1] if sys.argv[1:] else LOCAL_MODEL, Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        for write in (write_documents, write_tables, write_orders):
            write(Path(name))
        for job in JOBS:
            is_right, trace = (report_job if job["kind"] == "report" else table_job)(job, Path(name), model)
            right[job["kind"]] += is_right
            print("ok  " if is_right else "FAIL", job["question"], trace, flush=True)
    print(f"{right.total()} of {len(JOBS)}: {dict(right)}")


if __name__ == "__main__":
    main()
