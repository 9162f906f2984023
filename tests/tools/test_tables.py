"""`sql`, and the files of --data."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl
import psutil
import pytest

from tests.support import call, description_of, wait_until, write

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
        "```csv\n日付,金額,code\n5 Jan 2026,1200.5,007\n31 Jan 2026,300,008\n1 Feb 2026,20-,010\n```\n",
        "日付,金額,code\n,(千円),-\n2026-01-05,1200.5,007\n2026-01-31,300,008\n2026-02-01,-20,010\n合計,1480.5,\n",
    ],
)
def test_tables_as_people_save_them(sql, text):
    assert sql(BY_MONTH, write("売上.csv", text)).out == EXPECTED


@pytest.mark.parametrize(
    ("rows", "count", "said"),
    [
        ("A,3,0.1\nB,4,0.2\nC,5,0.4\n合計,12,0.7", 3, "t_totals"),
        ("A,,1200\nB,,800\nC,,650\n合計,,2650\n※税抜き,,", 4, "t_totals"),
        ("A,,100.1\nB,,200.1\nC,,36.1\n計,,336.4", 3, "t_totals"),
        ("A,,1210\nB,,800\n小計,,2010\n税,,201\n合計,,2211", 3, "t_totals"),
        ("A,,1\nB,,2\nNorth total,,3\nC,,4\n東京合計,,4\nGRAND TOTAL:,,7", 3, "t_totals"),
        ("Total,,30\nA,,10\nB,,20", 2, "t_totals"),
        ("A,310,1\nB,42,2\nSumme,352,1.5", 2, "t_totals"),
        pytest.param("A,,123\n" * 1500 + "合計,,184500\n平均,,123", 1501, "t_totals", id="long"),
        ("Aiko,,120\nBen,,250\nCara,,105\nDev,,475", 4, "may hold totals"),
        ("A,,5000\nB,,5000\n,,10000", 3, "may hold totals"),
        ("A,1,0.1\nB,2,0.2\nC,3,0.3", 3, "may hold totals"),
        ("A,310,1\nB,42,2\nC,100,1\nAll,452,1.5", 4, "are left out: All"),
        ("日本,,2650\nA,,1200\nB,,800\nC,,650", 4, "are left out: 日本"),
        ("全　国,,2650\nA,,1200\nB,,800\nC,,650", 3, "t_totals"),
        ("総　　数,,9000\nA,,1200\nB,,800", 2, "t_totals"),
        ("A,,12\nB,,8\nC,,6\nTotal,,27", 3, "t_totals"),
        ("A,,12\nB,,8\nTotal,,90\nAverage,,10", 3, "t_totals"),
        ("A,,0.5\nB,,0.7\n合計,,0.6", 2, "t_totals"),
        ("A,,1\nB,,2\nNorth total,,4\nC,,4\nD,,5\nSouth total,,10\nTotal,,13", 4, "t_totals"),
        ("A,,1\nB,,2\nColgate Total,,40\nC,,4\nD,,5", 5, "are left out: Colgate"),
        ("Partial,4,80\nAnnular,9,61\nTotal,20,155\nHybrid,1,5\nTotal,2,33", 5, "may hold totals"),
        ("BP,,210\nShell,,320\nTotal,,240", 3, "are left out: Total"),
        ("Partial,4,80\nTotal,4,55\nTotal,7,12\nAnnular,9,61\nTotal,2,33", 5, "may hold totals"),
        ("Alien,1,1979\nBrazil,2,1985\nTotal Recall,3,1990", 3, None),
        ("靴,1,40\n鞄,2,70\n時計,3,55", 3, None),
        ("A,1,80\nB,1,72\nC,1,65\nD,1,90\nE,1,55\nF,5,88", 6, None),
        ("A,1,7\nB,-1,7\nC,1,7\nD,-1,7\nE,1,7\nF,1,7", 6, None),
        ("A,1,2\nB,2,2\nC,3,4\nD,4,9", 4, None),
        ("A,3,1\nB,0,0\nC,3,", 3, None),
    ],
)
def test_a_row_leaves_its_table_only_if_its_label_says_total_and_its_place_or_the_sums_agree(rows, count, said, sql):
    done = sql("SELECT count(*) AS n FROM t", write("t.csv", f"shop,units,amount\n{rows}\n"))
    assert done.out == f"n\n{count}\n"
    assert said in done.err if said else not done.err


def test_totals_can_be_queried_in_their_own_table(sql):
    file = write("t.csv", "shop,amount\nA,100\nB,200\nTotal,300\n")
    assert sql("FROM t_totals", file).out == "shop | amount\nTotal | 300\n"


@pytest.mark.parametrize(
    ("cells", "in_order"),
    [
        ("1.1 1.9 1.10", "1.1 1.10 1.9"),
        ("+15550100002 +15550100001", "+15550100001 +15550100002"),
        ("2019- 2004", "2004 2019-"),
        ("78.5% 9% 12.5%", "9 12.5 78.5"),
        ("10.50 9.25", "9.25 10.5"),
        ("12.5 9.90", "9.9 12.5"),
        ("12.5 9.50 9.7", "9.5 9.7 12.5"),
        ("+10 -3 +9", "-3 9 10"),
        ("15 2019- 300-", "-2019 -300 15"),
    ],
)
def test_a_column_is_typed_only_if_nothing_is_lost(cells, in_order, sql):
    file = write("t.csv", "name,v\n" + "".join(f"a,{cell}\n" for cell in cells.split()))
    assert sql("SELECT v FROM t ORDER BY t.v", file).out.split()[1:] == in_order.split()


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
    description = description_of("sql", model)
    assert (
        'my_sales(day VARCHAR, "unit price" VARCHAR) has 2 rows:\n"day" | "unit price"\n01/02/2026 | 1,234'
        in description
    )
    assert "my_sales.day is kept as text" in done.err
    assert "unit price is kept as text" in done.err


def test_a_row_that_is_too_long_is_refused_by_its_line(sql):
    done = sql("FROM t", write("t.csv", "Title\na,b\n1,2\n3,4\n5,6,7\n"))
    assert done.code == 2
    assert "Line: 5" in done.err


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
    assert sql(query, file).code == 1
    assert sql("FROM t", file).out == "a\n1\n"
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_sql_says_what_is_left_and_obeys_the_timeout(sql):
    file = write("t.csv", "a\n1\n")
    assert "(200 of 3000 rows. " in sql("FROM range(3000)", file).out
    assert "timed out" in sql("SELECT sum(hash(range)) FROM range(1e13::BIGINT)", file, "--tool-timeout", 0.3).err
    wait_until(
        lambda: (
            not [child for child in psutil.Process().children() if "query_process" in str(child.as_dict(["cmdline"]))]
        )
    )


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
        (",2025,,2026,\nshop,H1,H2,H1,H2\nA,1,2,3,4\n", "shop | 2025_H1 | 2025_H2 | 2026_H1 | 2026_H2\nA", ""),
        ("店,売上,\n,上期,下期\nA,1,20\nB,4,5\n", "店 | 売上_上期 | 売上_下期\nA | 1 | 20", ""),
        ("番号,A-1\n発行,山田\n\n品名,数,金額\nA,2,200\nB,3,150\n", "品名 | 数 | 金額\nA", "番号 | A-1 / 発行"),
        ("code\n1E5\n2E3\n", "code\n1E5", ""),
        ("shop,1,2,3\nA,70,9,8\nB,6,50,4\n", "shop | 1 | 2 | 3\nA", ""),
        ("name,city\nA,Nara\n\nB,Kobe\n", "name | city\nA | Nara\nB", ""),
        ("n\tx\n1.200\ta\n750\tb\n", "n | x\n1.200", "kept as text"),
        ('n,x\n1.500,"2,5"\n750,"3,25"\n', "n | x\n1.500 | 2.5", "t.n is kept as text"),
        ("name,n\n,kg\nA,1\nB,5\n", "name | n\nA | 1", "its unit: kg"),
        (
            "name,n\nA,about 5\nB,1\nC,5\n",
            "name | n\nA | about 5",
            't.n is kept as text, because of values such as "about 5"',
        ),
        ("day,n\n2026-01-02,1\n2026-01-03,5\nSource: ours,\n", "day | n", 'because of values such as "Source: ours"'),
        ("n\n$100\n€100\n", "n\n$100", ""),
        ('name,n\nA,1\n"Big,2\nC,3\n', "", "line 3 has a quote"),
    ],
)
def test_what_is_guessed_about_a_table_is_said(model, cli, text, expected, said):
    model.says(call("sql", query="FROM t"), lambda request: request["messages"][-1]["content"])
    done = cli("ask", "--data", write("t.csv", text), "Show")
    assert done.out.startswith(expected)
    assert said in done.err
    assert done.code or said in description_of("sql", model)


def test_sqlites_values_stay_as_they_are(sql):
    with closing(sqlite3.connect("a.db")) as source, source:
        source.executescript("CREATE TABLE t (v TEXT); CREATE TABLE e (a); INSERT INTO t VALUES ('1.10'), (''), (NULL)")
    assert sql("FROM t", "a.db").out == "v\n1.10\n\nNULL\n"


def test_a_formula_with_no_value_keeps_its_column_from_being_summed(sql):
    book = openpyxl.Workbook()
    for row in (["a", "b"], *[[1, 2]] * 50, [1, "=A2*2"]):
        book.active.append(row)
    book.save("t.xlsx")
    done = sql("SELECT sum(b) FROM t", "t.xlsx")
    assert done.code == 1
    assert "t.b: its formulas were never calculated" in done.err


def test_a_label_merged_over_rows_belongs_to_each_and_a_sheet_of_notes_takes_no_name(sql):
    book = openpyxl.Workbook()
    book.active.append(["Exported today"])
    sheet = book.create_sheet("figures")
    for row in (["年度", "n", "budget"], [2025, 1, "¥50"], [None, 4], [None, 2, 7], [None, 9, 1]):
        sheet.append(row)
    sheet.merge_cells("A2:A4")
    sheet.merge_cells("C2:C3")
    book.save("t.xlsx")
    done = sql("SELECT 年度, sum(n) AS n, sum(budget) AS b FROM t GROUP BY 1 ORDER BY 1", "t.xlsx")
    assert done.out == "年度 | n | b\n2025 | 7 | 57\nNULL | 9 | 1\n"
    assert "t.budget: a number that is merged" in done.err
    assert "Exported today" in sql("DESCRIBE t_Sheet", "t.xlsx").out


def test_records_get_types_and_keep_their_text(sql):
    records = [
        {"day": "2026/1/31", "n": 5, "version": "1.10", "when": "01-02-2026"},
        {"day": "2026/2/1", "n": "n/a", "version": "2", "when": "03-04-2026"},
        {"day": None, "n": "1,200", "version": "3", "when": None},
    ]
    file = write("t.jsonl", "```json\n" + "\n".join(map(json.dumps, records)) + "\n```\n")
    done = sql('SELECT max(day) AS d, sum(n) AS n, min(version) AS v, min("when") AS w FROM t', file)
    assert done.out == "d | n | v | w\n2026-02-01 | 1205 | 1.10 | 01-02-2026\n"
    assert "t.when is kept as text" in done.err


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.xlsx", "", "t.xlsx is empty"),
        ("t.jsonl", "\n", "holds no table"),
        ("t.csv", "a\n1\nb\0\n", "holds a NUL"),
        ("t.jsonl", '{"a": 1}\n// note\n', "line 2 isn't valid JSON"),
    ],
)
def test_a_refusal_names_the_cause(sql, name, text, cause):
    done = sql("FROM t", write(name, text))
    assert done.code == 2
    assert cause in done.err


def test_a_table_far_down_is_found_and_a_hidden_sheet_takes_no_name(sql):
    book = openpyxl.Workbook()
    book.active["B50"], book.active["C50"], book.active["B51"], book.active["C51"] = "a", "b", 1, 2
    book.create_sheet("old").append(["x", "y"])
    book["old"].sheet_state = "hidden"
    book.save("t.xlsx")
    assert sql("FROM t", "t.xlsx").out == "a | b\n1 | 2\n"
