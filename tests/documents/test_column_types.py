"""A column is typed only if nothing is lost."""

import csv
import io
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from agent.config.loading import load_settings
from agent.documents import load_tables
from tests.support import write
from tools.sql.preview import previews


def loaded(file):
    found = load_tables(load_settings({"data": [file]}))
    [table] = found.tables
    lines = previews(found.image, (table.name,))[table.name].lines
    return SimpleNamespace(**vars(table), rows=[line.split(" | ") for line in lines[1:]])


def column_of(*values):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("id", "v"), *((f"r{n}", v) for n, v in enumerate(values))])
    return loaded(write("t.csv", text.getvalue()))


def kind_and_values(table):
    return table.columns[-1].partition(" ")[2], [None if row[-1] == "NULL" else row[-1] for row in table.rows]


@pytest.mark.parametrize(
    "values",
    [
        ("1.9", "1.10"),
        ("1.10", "2.3"),
        ("1.30", "1.3"),
        ("+15550100001", "5550100002"),
        ("+1 555 010 000", "+1 555 010 001"),
        ("+81", "+44"),
        ("2004", "2019-"),
        ("２００４", "２０１９－"),
        ("2019", "(2027)"),
        ("(1)", "(2)"),
        ("1.", "2."),
        ("¥1,200-", "¥300-"),
        ("70310000000000000017", "5"),
        ("70,310,000,000,000,000,017", "5"),
        ("1e400", "1.5"),
        ("12円50", "3円20"),
        ("R1.2.3", "R2.2.3"),
        ("2026-03-01T01:00:00+09:00", "2026-03-01T02:00:00+09:00"),
        ("2026-03-01T01:00:00Z", "2026-03-01T02:00:00-05:00"),
        ("2026-03-01T01:00:00Z", "2026-03-01T02:00:00"),
    ],
)
def test_what_would_change_stays_text(values):
    assert kind_and_values(column_of(*values)) == ("VARCHAR", list(values))


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (("3.10", "3.11"), "DECIMAL(18,2)", ["3.10", "3.11"]),
        (("9.50", "9.5"), "DOUBLE", ["9.5", "9.5"]),
        (("9.50", "1.10"), "DOUBLE", ["9.5", "1.1"]),
        (("3504.", "12.5"), "DOUBLE", ["3504.0", "12.5"]),
        (("1\t", "\u30002"), "BIGINT", ["1", "2"]),
        (("+3", "-2"), "BIGINT", ["3", "-2"]),
        (("1,200-", "(30)", "-$5"), "BIGINT", ["-1200", "-30", "-5"]),
        (("0.30000000000000004", "1.000000000000000021e-02"), "DOUBLE", ["0.30000000000000004", "0.01"]),
        (("0.12345678901234567891", "2"), "DECIMAL(38,20)", ["0.12345678901234567891", "2." + "0" * 20]),
        (("9007199254740993", "1.5"), "DECIMAL(38,1)", ["9007199254740993.0", "1.5"]),
        (("9%", "1,250.5%", "(2%)", "▲３％"), "DOUBLE", ["9.0", "1250.5", "-2.0", "-3.0"]),
        (("12,5 %", "9 %"), "DOUBLE", ["12.5", "9.0"]),
        (("令和8年2月1日", "R8.2.1", "令和元年5月1日"), "DATE", ["2026-02-01", "2026-02-01", "2019-05-01"]),
        (("平成３１年４月３０日", "S64/01/07", "2020/1/2"), "DATE", ["2019-04-30", "1989-01-07", "2020-01-02"]),
        (("R8.2.1 9:30", "H2.3.4 10:00"), "TIMESTAMP", ["2026-02-01 09:30:00", "1990-03-04 10:00:00"]),
        (("2026-03-01T01:00:00.5Z",), "TIMESTAMP WITH TIME ZONE", ["2026-03-01 01:00:00.5+00"]),
    ],
)
def test_what_can_be_typed_is(values, kind, expected):
    assert kind_and_values(column_of(*values)) == (kind, expected)


@pytest.mark.parametrize("form", ['{"v": A}\n{"v": B}\n', '[{"v":A},\n{"v":B}]'])
@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (("70310000000000000017", "5"), "VARCHAR", ["70310000000000000017", "5"]),
        (("1234567890123456789012345678901234567890", "5"), "VARCHAR", ["1234567890" * 4, "5"]),
        (("123456789012345678", "5"), "BIGINT", ["123456789012345678", "5"]),
        (("0.12345678901234567891", "0.5"), "DECIMAL(38,20)", ["0.12345678901234567891", "0.5" + "0" * 19]),
        (("0.30000000000000004", "1"), "DOUBLE", ["0.30000000000000004", "1.0"]),
        (("[70310000000000000017]", "[]"), "VARCHAR[]", ["[70310000000000000017]", "[]"]),
        (('"9%"', '"12.5%"'), "DOUBLE", ["9.0", "12.5"]),
        (('"2026-03-01T01:00:00+09:00"', "null"), "VARCHAR", ["2026-03-01T01:00:00+09:00", None]),
        (('"2026-03-01T01:00:00Z"', "null"), "TIMESTAMP WITH TIME ZONE", ["2026-03-01 01:00:00+00", None]),
        (('"2026-03-01"', "null"), "DATE", ["2026-03-01", None]),
    ],
)
def test_json_loses_nothing(form, values, kind, expected):
    table = loaded(write("t.json", form.replace("A", values[0]).replace("B", values[1])))
    assert kind_and_values(table) == (kind, expected)


def test_numbers_in_jsons_quotes_stay_text_and_are_named():
    table = loaded(write("t.jsonl", '{"v": "9"}\n{"v": "12"}\n'))
    assert table.columns == ["v VARCHAR"]
    assert [remark.kind for remark in table.remarks] == ["compute.quoted_numbers"]


def test_a_long_integer_among_sqlites_reals_keeps_its_digits():
    with closing(sqlite3.connect("t.db")) as database:
        database.executescript("CREATE TABLE t (v); INSERT INTO t VALUES (9007199254740993), (1.5)")
    assert kind_and_values(loaded("t.db")) == ("VARCHAR", ["9007199254740993", "1.5"])


@pytest.mark.parametrize(("mark", "day"), [("Z", "2026-03-01"), ("-05:00", "2026-03-02")])
def test_the_machines_zone_changes_no_result(cli, monkeypatch, mark, day):
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    file = write("t.csv", f"fruit,placed\nplums,2026-03-01T20:00:00{mark}\n")
    done = cli("tools", "run", "sql", "SELECT placed::TIMESTAMPTZ::DATE FROM t", "--data", file)
    assert done.out.split()[-1] == day
    assert "time zone" in done.err


def test_each_column_of_a_wide_table_has_its_own_type():
    names, row = ",".join(f"c{n}" for n in range(36)), ",".join(["1", "007", "word"] * 12)
    columns = loaded(write("t.csv", f"{names}\n{row}\n{row}\n")).columns
    assert [column.split()[1] for column in columns] == ["BIGINT", "VARCHAR", "VARCHAR"] * 12
