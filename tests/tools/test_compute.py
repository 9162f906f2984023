"""`sql`, `python`, `shell` and approval."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl
import pytest

from agent import Agent
from agent.events import ApprovalRequested
from tests.support import call, wait_until, write

BY_MONTH = "SELECT month(日付) AS m, sum(金額) AS total, min(code) AS code FROM 売上 GROUP BY 1 ORDER BY 1"
EXPECTED = "m | total | code\n1 | 1500.5 | 007\n2 | -20 | 010\n"


@pytest.fixture
def sql(cli):
    return lambda query, file, *options: cli("tools", "run", "sql", query, "--data", file, *options)


@pytest.mark.parametrize(
    "text",
    [
        "日付,金額,code\n2026-01-05,1200.5,007\n2026-01-31,300,008\n2026-02-01,-20,010\n",
        "\ufeff日付;金額;code\r\n05.01.2026;1.200,5;007\r\n31.01.2026;300;008\r\n;;\r\n01.02.2026;-20;010",
        '売上報告, 2026\n\n 日付 , 金額 ,CODE,\n2026/1/5,"¥1,200.5",007,\n'
        "2026/1/31,300円,008,\n2026年2月1日,▲２０,010,\n",
        "Sales\t\t\n日付\t金額\tcode\n1/5/2026\t1200.5\t007\n1/31/2026\t300\t008\n日付\t金額\tcode\n2/1/2026\t(20)\t010\n2/2/2026\tN/A\t011",
    ],
)
def test_tables_as_people_save_them(sql, text):
    assert sql(BY_MONTH, write("売上.csv", text)).out == EXPECTED


@pytest.mark.parametrize(
    ("last", "is_said"), [("合計,7,0.3", True), (",,0.3", True), ("C,7,5", False), ("C,0,", False)]
)
def test_a_last_row_of_totals_is_pointed_out(last, is_said, model, cli):
    done = cli("ask", "--data", write("t.csv", f"shop,units,amount\nA,3,0.1\nB,4,0.2\n{last}\n"), "Total?")
    assert ("the last row looks like totals" in done.err) == is_said


def test_the_other_kinds_of_table(sql):
    rows = [(datetime(2026, 1, 5), 1500.5, "007"), (datetime(2026, 2, 1), -20, "010")]
    book = openpyxl.Workbook()
    for row in [["Title"], [], ["日付", "金額", "code"], *rows]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save("売上.xlsx")
    records = [{"日付": str(day.date()), "金額": amount, "code": code} for day, amount, code in rows]
    write("売上.jsonl", "\ufeff" + "\n".join(map(json.dumps, records)))
    duckdb.sql(f"COPY (FROM read_json('{write('plain.json', json.dumps(records))}')) TO '売上.parquet'")
    with closing(sqlite3.connect("shop.db")) as shop, shop:
        shop.execute("CREATE TABLE 売上 (日付, 金額, code)")
        shop.executemany("INSERT INTO 売上 VALUES (?, ?, ?)", [list(record.values()) for record in records])
    assert [sql(BY_MONTH, file).out for file in ("売上.xlsx", "売上.jsonl", "売上.parquet", "shop.db")] == [
        EXPECTED
    ] * 4


def test_another_encoding_is_named_and_then_read(sql):
    file = write("t.csv", "店,数\n①,2\n".encode("cp932"))
    assert "--encoding" in sql("FROM t", file).err
    assert sql("FROM t", file, "--encoding", "shift_jis").out == "店 | 数\n① | 2\n"


def test_the_model_is_told_the_tables_and_nothing_is_guessed(model, cli):
    done = cli("ask", "--data", write("my sales.csv", "day;unit price\n01/02/2026;1,234\n03/04/2026;5\n"), "Total?")
    description = model.requests[0]["tools"][-1]["function"]["description"]
    assert 'my_sales(day VARCHAR, "unit price" VARCHAR) has 2 rows, such as ["01/02/2026", "1,234"]' in description
    assert "my_sales.day is kept as text" in done.err and "unit price is kept as text" in done.err


def test_a_row_that_is_too_long_is_refused_by_its_line(sql):
    done = sql("FROM t", write("t.csv", "Title\na,b\n1,2\n3,4\n5,6,7\n"))
    assert done.code == 2 and "Line: 5" in done.err


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_text('t.csv')",
        "FROM 't.csv'",
        "FROM glob('*')",
        "COPY t TO 'out.csv'",
        "DELETE FROM t",
        "SELECT 1; DROP TABLE t",
        "SET enable_external_access = true",
        "ATTACH 'out.db'",
    ],
)
def test_sql_reads_nothing_else_and_writes_nothing(sql, query):
    file = write("t.csv", "a\n1\n")
    assert (
        sql(query, file).code == 1 and sql("FROM t", file).out == "a\n1\n" and list(Path().iterdir()) == [Path("t.csv")]
    )


def test_sql_says_what_is_left_and_obeys_the_timeout(sql):
    file = write("t.csv", "a\n1\n")
    assert "(200 of 3000 rows. " in sql("FROM range(3000)", file).out
    assert "timed out" in sql("SELECT sum(hash(range)) FROM range(1e13::BIGINT)", file, "--tool-timeout", 0.3).err

    def is_idle():
        before = time.process_time()
        time.sleep(0.2)
        return time.process_time() - before < 0.05

    wait_until(is_idle, 10)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import math, re, json, datetime, collections, itertools\nprint(math.isqrt(49))\n'é' * 2", "7\n'éé'"),
        ("print(1)\n1 / 0", "ZeroDivisionError"),
        ("print(open('private.txt').read())", "Error"),
        ("import os\nprint(os.environ['HOME'])", "Error"),
        ("import socket", "ModuleNotFoundError"),
        ("x = 'a' * 10**10", "MemoryError"),
        ("while True: pass", "time"),
    ],
)
def test_python_runs_in_a_sandbox(cli, code, expected):
    write("private.txt", "swordfish")
    done = cli("tools", "run", "python", code, "--tool-timeout", 2)
    assert expected in done.out + done.err and "swordfish" not in done.out + done.err


def test_shell_asks_first_and_an_approval_is_not_kept(model, ask):
    for options, is_made in ((["-t", "shell"], False), (["-c", "--allow", "shell"], True), (["-c"], False)):
        Path("made").unlink(missing_ok=True)
        model.says(call("shell", command="touch made; echo oops >&2; exit 3"), "Done.")
        observation = ask(*options, "Make it")["steps"][0]["observation"]
        assert (Path("made").exists(), observation == "oops\n(exit code 3)") == (is_made, is_made)


def test_a_command_that_times_out_is_ended_with_its_children(cli):
    cli("tools", "run", "shell", "(sleep 1; touch late) & wait", "--yes", "--tool-timeout", 0.2)
    time.sleep(1.3)
    assert not Path("late").exists()


def test_a_reason_reaches_the_model_and_the_wait_is_off_the_clock(model):
    model.says(call("shell", command="true"), "Very well.")
    agent = Agent(tools=["shell"], timeout=2)
    for event in agent.stream("Go"):
        if isinstance(event, ApprovalRequested):
            time.sleep(2.2)
            event.refuse("Use the other folder.")
    assert event.result.answer == "Very well." and "Use the other folder." in model.sent()


@pytest.mark.parametrize(
    ("text", "expected", "said"),
    [
        ("name,n,\nA,1,late\nB,2,late\nC,3,\n", "name | n | column_3\nA | 1 | late", ""),
        ("A,1\nB,2\n", "column_1 | column_2\nA | 1", "no header"),
        (
            "Account,12345\nPeriod,Jan 2026\n\nday,n\n2026-01-02,5\n",
            "day | n\n2026-01-02 | 5",
            "Account | 12345 / Period",
        ),
        (",2025,,2026,\nshop,H1,H2,H1,H2\nA,1,2,3,4\n", "shop | H1 | H2 | H1_2 | H2_2\nA", "2025 | 2026"),
        ("shop,1,2,3\nA,70,9,8\nB,6,50,4\n", "shop | 1 | 2 | 3\nA", ""),
        ("name,city\nA,Nara\n\nB,Kobe\n", "name | city\nA | Nara\nB", ""),
        ("n\tx\n1.200\ta\n750\tb\n", "n | x\n1.200", "kept as text"),
        ("n\n$100\n€100\n", "n\n$100", ""),
        ('name,n\nA,1\n"Big,2\nC,3\n', "", "line 3 has a quote"),
    ],
)
def test_what_is_guessed_about_a_table_is_said(model, cli, text, expected, said):
    model.says(call("sql", query="FROM t"), lambda request: request["messages"][-1]["content"])
    done = cli("ask", "--data", write("t.csv", text), "Show")
    assert done.out.startswith(expected) and said in done.err


def test_sqlites_values_stay_as_they_are(sql):
    with closing(sqlite3.connect("a.db")) as source, source:
        source.executescript("CREATE TABLE t (v TEXT); CREATE TABLE e (a); INSERT INTO t VALUES ('1.10'), (''), (NULL)")
    assert sql("FROM t", "a.db").out == "v\n1.10\n\nNULL\n"


def test_formulas_with_no_values_are_refused(sql):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, "=A2*2"]):
        book.active.append(row)
    book.save("t.xlsx")
    assert "formulas have no values" in sql("FROM t", "t.xlsx").err
