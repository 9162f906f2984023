"""The output holds the rows that were checked, with the user's values as they were."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from tests.support import rows_of, write

CELLS = [" indented ", "one\x0btwo", "a\r\nb", "\u202eright\x1b[0m", "007", "_x0041_", "odd\uffff"]


def table(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_cells_of_a_csv(model, cli):
    with Path("q.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["question", *"abcdefg"], ["Go", *CELLS]])
    model.says("a\ufffeb")
    for output in ("out.csv", "out.xlsx"):
        assert cli("batch", "q.csv", "-o", output).code == 0
    assert table("out.csv")[1][1:8] == CELLS
    cells = [unescape(cell.value).replace("\r", "") for cell in openpyxl.load_workbook("out.xlsx").active[2][1:9]]
    assert cells == [cell.replace("\r", "") for cell in CELLS] + ["a\ufffeb"]


def test_numbers_of_a_jsonl_file(model, cli):
    fields = '"question": "Go", "a": 1234567890.123456789, "b": 1.10, "c": [1e400, {"d": 0.10}], "e": 12345678901234567'
    for output in ("out.jsonl", "out.csv", "out.xlsx"):
        cli("batch", write("q.jsonl", f"{{{fields}}}\n"), "-o", output)
    line = Path("out.jsonl").read_text()
    assert fields in line
    assert json.loads(line)["answer"] == "Hello."
    exact = ["1234567890.123456789", "1.10", '[1E+400, {"d": 0.10}]', "12345678901234567"]
    assert table("out.csv")[1][1:5] == exact
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2][1:5]] == [exact[0], 1.1, *exact[2:]]


def test_values_of_a_workbook(model, cli):
    book, values = openpyxl.Workbook(), ["Go", 1.5e-12, datetime(2024, 3, 15), True, "mine"]
    book.active.append(["question", "small", "day", "flag", "answer"])
    book.active.append(values)
    book.save("q.xlsx")
    for output in ("out.csv", "out.xlsx"):
        cli("batch", "q.xlsx", "-o", output)
    assert table("out.csv")[1][:6] == ["Go", "0.0000000000015", "2024-03-15", "True", "mine", "Hello."]
    header, row = openpyxl.load_workbook("out.xlsx").active.values
    assert list(row[:5]) == values
    assert header[5] == "agent_answer"


def test_saving_the_questions_meanwhile_changes_nothing(model, cli):
    write("q.csv", "question,note\nGo,first\n" + f",{'x' * 100}\n" * 3000)
    model.says(lambda request: write("q.csv", "question\nOther") and "Ok")
    assert cli("batch", "q.csv", "-o", "out.csv").code == 0
    assert len(rows_of("out.csv")) == 3001


@pytest.mark.parametrize(("output", "cause"), [("q.csv", "itself"), ("a.pdf", ".xlsx"), ("no/a.csv", "folder")])
def test_a_bad_output_costs_no_call(output, cause, model, cli):
    done = cli("batch", write("q.csv", "question\nGo"), "-o", output)
    assert done.code == 2
    assert cause in done.err
    assert not model.requests


@pytest.mark.parametrize("damage", ["header", "pages", "row"])
def test_damaged_answers_are_named(damage, model, cli, home):
    command = "batch", write("q.txt", "Go"), "-o", "out.csv"
    cli(*command)
    (file,) = home.glob("batches/*.db")
    if damage == "row":
        with closing(sqlite3.connect(file)) as database, database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            for name in tables:
                if "output" in [column[1] for column in database.execute(f"PRAGMA table_info({name})")]:
                    database.execute(f"UPDATE {name} SET output = '{{cut'")
    else:
        file.write_bytes(file.read_bytes()[: 0 if damage == "header" else 5000].ljust(20_000, b"x"))
    done = cli(*command)
    assert done.code == 1
    assert f"{file} are damaged" in done.err.splitlines()[-1]


def test_headers_and_durations_come_out_as_they_went_in(model, cli):
    book = openpyxl.Workbook()
    book.active.append([" Question ", "note", "note", 2026, "took"])
    book.active.append(["Go", "a", "b", "c", timedelta(hours=26, minutes=5)])
    book.save("q.xlsx")
    assert cli("batch", "q.xlsx", "-o", "out.csv").code == 0
    assert [row[:5] for row in table("out.csv")] == [
        [" Question ", "note", "note", "2026", "took"],
        ["Go", "a", "b", "c", "26:05:00"],
    ]
