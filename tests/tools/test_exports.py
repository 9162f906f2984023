"""`sql` with `save_as`."""

import csv
import json
import zipfile
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl
import pytest

from tests.support import call, write


@pytest.fixture
def save(cli):
    write("t.csv", "店,金額\n梅田,412\n難波,385\n")

    def saved(query, name, out="made"):
        arguments = json.dumps({"query": query, "save_as": name})
        return cli("tools", "run", "sql", arguments, "--data", "t.csv", "--out", out, "--json").json

    return saved


def test_a_csv_has_every_row_and_no_formula(save):
    cells = ["=1+1", "＠a", " +cmd", "-5", "-1,200.5", 'a,"b"\nc', "品", "it's"]
    values = ", ".join("'" + cell.replace("'", "''") + "'" for cell in cells)
    told = save(f'SELECT unnest([{values}]) AS "=a,b", -1 AS "it\'s" FROM range(50)', "all.CSV")["observation"]
    assert "Rows in all: 400." in told
    assert Path("made/all.CSV").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("made/all.CSV").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=a,b", "it's"]
    assert rows == [[cell, "-1"] for cell in ["'=1+1", "'＠a", "' +cmd", *cells[3:]]] * 50


def test_an_empty_result_is_its_header(save):
    save("FROM t WHERE 金額 < 0", "none.csv")
    assert Path("made/none.csv").read_bytes() == "\ufeff店,金額\r\n".encode()


def test_a_workbook_has_numbers_dates_and_text(save):
    cells = {
        "sum(金額)": 797,
        "1.25::DECIMAL(5, 2)": 1.25,
        "0.1::FLOAT": 0.1,
        "DATE '2026-03-02'": datetime(2026, 3, 2),
        "TIMESTAMP '2026-03-02 09:30'": datetime(2026, 3, 2, 9, 30),
        "DATE '1868-10-23'": "1868-10-23",
        "12345678901234567": "12345678901234567",
        "'007'": "007",
        "'=1+1'": "=1+1",
        "'<r>a & b</r>'": "<r>a & b</r>",
        "'nan'::DOUBLE": "nan",
        "NULL": None,
        "[1, 2]": "[1, 2]",
        "true": True,
    }
    [file] = save(f"SELECT {', '.join(cells)} FROM t", "a.xlsx")["files"]
    assert list(list(openpyxl.load_workbook(file).active.values)[1]) == list(cells.values())
    with zipfile.ZipFile(file) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_a_workbook_shows_a_barcode_in_full_and_names_a_times_zone(save):
    write("t.csv", "code,at,n\n4901234567894,2026-03-02T08:30:00Z,5\n4901234567895,2026-03-02T09:30:00Z,6\n")
    [file] = save("FROM t", "a.xlsx")["files"]
    formats = [cell.number_format for cell in openpyxl.load_workbook(file).active[2]]
    assert formats == ["0", 'yyyy-mm-dd hh:mm:ss "UTC"', "General"]


def test_parquet_keeps_a_sum_exact_whatever_its_path_holds(save):
    [file] = save("SELECT sum(9007199254740993) AS n, 1 AS n", "a [1]'.parquet", out="出力 [x]")["files"]
    assert duckdb.read_parquet(str(Path(file).rename("plain.parquet"))).fetchall() == [(9007199254740993, 1)]


@pytest.mark.parametrize(
    ("query", "name", "told"),
    [
        ("FROM range(1048576)", "a.xlsx", "1,048,575 rows"),
        ("SELECT repeat('x', 32768)", "a.xlsx", "32,767 characters"),
        ("FROM t", "a.pdf", ".csv, .xlsx or .parquet"),
        ("FROM t WHERE 店 = '梅田店'", "a.csv", "The column has '梅田'"),
        ("FROM 'made/mine.csv'", "a.csv", "nothing but the tables"),
        ("COPY t TO 'made/other.csv'", "a.csv", "one SELECT"),
        ("SELECT repeat('x', 100) FROM range(100000000000)", "a.csv", "200 files and 5 MB"),
    ],
)
def test_a_refused_export_leaves_nothing(save, monkeypatch, query, name, told):
    monkeypatch.setenv("AGENT_OUT_LIMIT_MB", "5")
    write("made/mine.csv", "a\n1\n")
    assert told in save(query, name)["observation"]
    assert [file.name for file in Path("made").iterdir()] == ["mine.csv"]


def test_the_query_alone_is_the_evidence(model, ask):
    model.says(call("sql", save_as="2026 1234.csv", query="FROM t"), "Saved.")
    result = ask("--data", write("t.csv", "a\n1\n"), "Export it")
    assert result["queries"] == ["FROM t"]
    assert result["support"] == "sources"
