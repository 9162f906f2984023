"""--data with a folder, a row's position, and CSV as a document."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent import ToolError
from agent.config.loading import load_settings
from agent.documents import load_tables
from agent.documents.convert import read_document
from tests.support import call, description_of, write

ROWS = "fruit,n\nplums,1\npears,2\n"


def names_in(*paths):
    return sorted(table.name for table in load_tables(load_settings({"data": list(paths)})).tables)


def test_only_a_folders_tables_are_loaded():
    for name in ("sales.csv", "deep/stock.tsv", ".hidden.csv", ".git/log.csv", "~$sales.xlsx", "notes.md"):
        write(f"d/{name}", ROWS)
    write("d/readme.txt", "Plums, pears\nand figs, too\n")
    write("d/config.json", '{"depth": 1}')
    write("d/export.txt", ROWS.replace(",", "\t"))
    loaded = load_tables(load_settings({"data": ["d"]}))
    assert sorted(table.name for table in loaded.tables) == ["export", "sales", "stock"]
    assert not loaded.skipped


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_that_leads_outside_is_left_out():
    write("d/sales.csv", ROWS)
    Path("d/link.csv").symlink_to(Path(write("private.csv", ROWS)).absolute())
    assert names_in("d") == ["sales"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["north/sales.csv", "south/Sales.csv"], ["north_sales", "south_Sales"]),
        (["sales.csv", "old/sales.csv"], ["old_sales", "sales"]),
        (["sales.csv", "sales.tsv"], ["csv_sales", "tsv_sales"]),
        (["a/x/t.csv", "b/x/t.csv"], ["a_x_t", "b_x_t"]),
    ],
)
def test_namesakes_are_told_apart(files, names):
    for file in files:
        write(f"d/{file}", ROWS)
    assert names_in("d") == names


def test_databases_with_the_same_tables_are_told_apart():
    for name in ("north.db", "south.db"):
        with closing(sqlite3.connect(name)) as database:
            database.execute("CREATE TABLE sales (n)")
    loaded = load_tables(load_settings({"data": ["."]}))
    assert loaded.files == {"sales": "north.db", "south_sales": "south.db"}


def test_a_bad_file_is_named_and_skipped(model, cli):
    write("d/bad.parquet", "no table")
    write("d/sales.csv", ROWS)
    model.says(call("sql", query="SELECT sum(n) FROM sales"), lambda request: request["messages"][-1]["content"])
    done = cli("ask", "--data", "d", "Total?")
    assert done.out.partition("Query:")[0].split()[-1] == "3"
    assert "bad.parquet" in done.err
    assert "bad.parquet" in description_of("sql", model)


def test_a_new_file_is_seen():
    write("d/a.csv", ROWS)
    names_in("d")
    write("d/b.csv", ROWS)
    assert names_in("d") == ["a", "b"]


def test_a_folder_with_no_table_is_refused():
    write("d/notes.md", "Plums")
    with pytest.raises(ToolError, match="holds no table"):
        names_in("d")


@pytest.mark.parametrize(
    ("header", "position", "told"),
    [("n", "rowid", "hidden column rowid"), ("RowID", "row_number() OVER () - 1", "own")],
)
def test_a_query_can_refer_to_a_rows_position(model, cli, header, position, told):
    query = f"SELECT fruit FROM (SELECT *, {position} AS place FROM t) WHERE place = 1"
    model.says(call("sql", query=query), lambda request: request["messages"][-1]["content"])
    done = cli("ask", "--data", write("t.csv", f"fruit,{header}\nplums,9\n\npears,5\nfigs,1\n"), "Second?")
    assert done.out.partition("Query:")[0].split()[-1] == "pears"
    assert told in description_of("sql", model)


def test_csv_is_a_table_whose_rows_keep_their_lines():
    text = 'Stock report\n\nfruit;note;n\nplums;"ripe\nand red";1\n\npears;;2\n'
    document = read_document(text.encode(), "t.csv")
    title, table = document.blocks
    assert document.text == text
    assert title.text == "Stock report"
    assert table.rows == [["fruit", "note", "n"], ["plums", "ripe\nand red", "1"], ["pears", "", "2"]]
    assert [table.place_of(row).line for row in range(3)] == [3, 4, 7]


def test_broken_csv_is_still_text():
    assert read_document(b'a,b\n"1,2\n', "t.csv").blocks[0].text == 'a,b\n"1,2'
