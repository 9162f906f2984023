"""Workbooks, as documents and as tables."""

import io
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb
import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from agent.batch.questions import QuestionFile
from agent.config.loading import load_settings
from agent.core.errors import Unreadable
from agent.documents import load_tables
from agent.documents.convert import read_document
from agent.documents.document import Place, Remark
from agent.documents.readers import readers_of
from agent.documents.tables.builder import Builder
from agent.documents.workbook.cells import Cell
from tests.support import write

FILES = Path(__file__).parent / "files"


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def workbook(picture, merged=""):
    """Rows end at a slash, and cells at a bar."""
    book = openpyxl.Workbook()
    for line in picture.split("/"):
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in line.split("|")])
    for cells in merged.split():
        book.active.merge_cells(cells)
    return book


def loaded(data, suffix="xlsx"):
    """Each table's rows under its column names, and the kinds of the remarks."""
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA agent_tables; BEGIN")
        found = list(
            readers_of("tables")[suffix](write(f"t.{suffix}", data), Builder(connection, Path("rows"), "utf-8"))
        )
        tables = {}
        for table in filter(None, (each for one in found for each in (one, one.totals))):
            result = connection.sql(f"FROM agent_tables.{table.name} ORDER BY rowid")
            rows = [result.columns, *result.fetchall()]
            tables[table.name] = "/".join("|".join("" if cell is None else str(cell) for cell in row) for row in rows)
    return tables, {remark.kind for table in found for remark in table.remarks}


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.075, "0.0%", "7.5%"),
        (1234567.5, "#,##0_ ", "1,234,568"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (-1200, '"¥"#,##0;"▲ "#,##0', "▲ 1,200"),
        (-1200, "#,##0;[Red]#,##0", "-1,200"),
        (-5, r"#,##0.00_);\(#,##0.00\)", "(5.00)"),
        (0, '_(* #,##0_);_(* (#,##0);_(* "-"??_);_(@_)', "-"),
        (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
        (1234567, '#,##0,"千円"', "1,235千円"),
        (42, "00000", "00042"),
        (600001, r"[<=999]000;[<=9999]000\-00;000\-0000", "060-0001"),
        (12, 'General"人"', "12人"),
        (12345, "0.00E+00", "12345"),
        (1.5, "# ?/?", "1.5"),
        (4, ";;;", "4"),
        (4, "@", "4"),
        (datetime(2026, 2, 1), '[$-411]ggge"年"m"月"d"日"(aaa)', "令和8年2月1日(日)"),
        (datetime(2019, 4, 30), r"[$-411]ge\.mm\.dd;@", "H31.04.30"),
        (datetime(2019, 5, 1), '[$-ja-JP-x-gannen]ggge"年"', "令和元年"),
        (datetime(2026, 2, 1, 18, 5), "d mmm yy h:mm AM/PM", "1 Feb 26 6:05 PM"),
        (time(9, 5), "h:mm", "9:05"),
        (timedelta(hours=26), "[h]:mm", "26:00"),
    ],
)
def test_a_cell_is_shown_as_it_is_formatted(value, code, shown):
    assert Cell(value, code).shown == shown


@pytest.mark.parametrize(
    ("picture", "merged", "expected"),
    [
        ("a|n/x|1//y|2", "", ["a|n/x|1/y|2"]),
        ("a|n/x|1/w|4//y|-/z|5", "", ["a|n/x|1/w|4/y|/z|5"]),
        ("a|n/x|1//y|2000/z|5", "", ["a|n/x|1/y|2000/z|5"]),
        ("a|b/x|u//y|v/z|w", "", ["a|b/x|u/y|v/z|w"]),
        ("a|n/North/x|1//South/y|5/z", "", ["a|n/North|/x|1/South|/y|5/z|"]),
        ("Sales/a|n/x|1/Costs/a|n/y|2", "", ["a|n/x|1", "a|n/y|2"]),
        ("a|n/x|1/※速報//b|2025|2026/y|2|3", "", ["a|n/x|1", "b|2025|2026/y|2|3"]),
        ("a|b/y|u/w|v//Staff/a|b/p|q", "", ["a|b/y|u/w|v", "a|b/p|q"]),
        ("a|n||a|n/x|1||y|2", "", ["a|n/x|1", "a|n/y|2"]),
        ("Sales|||Costs/a|n||b|m/x|1||y|2/z|5", "", ["a|n/x|1/z|5", "b|m/y|2"]),
        ("a|n||b|m/x|1||y|2/z|5||w|7", "", ["a|n|b|m/x|1|y|2/z|5|w|7"]),
        ("a||n|m/x||1|2/y||4|7", "", ["a|n|m/x|1|2/y|4|7"]),
        ("Date|Monday/By|Ann//a|n|m/x|1|2", "", ["a|n|m/x|1|2"]),
        ("a|n/x|1/y|2/注：|速報値/2 税込//Source: ours", "", ["a|n/x|1/y|2"]),
        (
            "a|Sales||Costs/|2025|2026|2025|2026/x|1|2|3|4",
            "",
            ["a|Sales_2025|Sales_2026|Costs_2025|Costs_2026/x|1|2|3|4"],
        ),
        ("|Sales/a|H1|H2/x|1|2", "B1:C1", ["a|Sales_H1|Sales_H2/x|1|2"]),
        ("|Title/a|n|m/x|1|2", "", ["a|n|m/x|1|2"]),
        ("県|男|女/Area|Men|Women/x|1|2", "", ["県_Area|男_Men|女_Women/x|1|2"]),
        ("a|n/Bob|absent/x|1/y|5", "", ["a|n/Bob|absent/x|1/y|5"]),
        (
            "第１表/|||（単位：人）/地　域|総 数|内　訳/||男|女/|人|人|人//北 海 道|9|4|5/青　　森|7|x|…/資料：当課",
            "A1:D1 A3:A5 B3:B4 C3:D3",
            ["地域|総数|内訳_男|内訳_女/北海道|9|4|5/青森|7||"],
        ),
        ("a|n|m/y|1|2//w|absent|absent/z|5|4", "", ["a|n|m/y|1|2/w|absent|absent/z|5|4"]),
        ("a|from|to/y|1950|2001//w|1970|1971/z|1980|2020", "", ["a|from|to/y|1950|2001/w|1970|1971/z|1980|2020"]),
        ("a|n/y|1/z|5//注|1) 速報/|2) 推計/資料|当課", "", ["a|n/y|1/z|5"]),
        ("a|実数||増減//|男|女|男|女//y|1|2|3|4", "", ["a|実数_男|実数_女|増減_男|増減_女/y|1|2|3|4"]),
        ("名前|n/林 茂|1/山田 太郎|5", "", ["名前|n/林 茂|1/山田 太郎|5"]),
    ],
)
def test_the_tables_on_a_sheet(picture, merged, expected):
    assert list(loaded(saved(workbook(picture, merged)))[0].values()) == expected


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("a|n/x|1/y|2/Alles|=SUM(B2:B3)", {"t": "a|n/x|1/y|2", "t_totals": "a|n/Alles|"}),
        ("a|n/all|=SUBTOTAL(9,$B$3:$B$4)/x|1/y|2", {"t": "a|n/x|1/y|2", "t_totals": "a|n/all|"}),
        ("a|n|m/x|1|=SUM(B2:B2)/y|2|=SUM(B2:B3)", {"t": "a|n|m/x|1|=SUM(B2:B2)/y|2|=SUM(B2:B3)"}),
    ],
)
def test_only_a_sum_of_its_own_column_makes_a_row_a_total(picture, expected):
    assert loaded(saved(workbook(picture)))[0] == expected


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_gives_the_same_document(suffix):
    document = read_document((FILES / f"harvest.{suffix}").read_bytes(), f"harvest.{suffix}")
    assert document.text.splitlines() == [
        "# 収穫",
        "",
        "収穫の記録",
        "",
        "| 質問 | 番号 | 日 | 実績 / 金額 | 実績 / 割合 |",
        "|---|---|---|---|---|",
        "| 梅 | 007 | 令和8年2月1日 | ¥1,201 | 7.5% |",
        "| 梅 | 012 | 平成31年4月30日 | ¥300 | #DIV/0! |",
        "| 両方 |  |  | ¥1,501 |  |",
        "",
        "注：速報",
    ]
    assert document.remarks == [Remark("workbook.hidden", "控え")]
    assert document.blocks[2].place == Place(sheet="収穫", row=2, line=5)
    assert document.blocks[2].row_numbers == [2, 4, 5, 6]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_gives_the_same_tables(suffix):
    tables, said = loaded((FILES / f"harvest.{suffix}").read_bytes(), suffix)
    assert tables["t"] == "質問|番号|日|実績_金額|実績_割合/梅|007|2026-02-01|1200.5|7.54/梅|012|2019-04-30|300.0|"
    assert list(tables) == ["t", "t_totals"]
    assert said >= {"workbook.hidden_tables", "workbook.below", "workbook.missing", "compute.percentages"}


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_holds_questions(suffix):
    assert [row["質問"] for row in QuestionFile(FILES / f"harvest.{suffix}", sheet="控え")] == ["何箱？"]


def test_dates_that_count_from_1904():
    book = workbook("a|day")
    book.epoch = MAC_EPOCH
    book.active.append(["x", date(2026, 2, 1)])
    assert loaded(saved(book))[0] == {"t": "a|day/x|2026-02-01"}


def test_serials_with_no_format_stay_numbers_and_are_pointed_out():
    assert loaded(saved(workbook("a|day/y|46039/z|46048"))) == ({"t": "a|day/y|46039/z|46048"}, {"workbook.serials"})


def test_a_built_in_japanese_date():
    assert "| 2026年2月1日 | 300 |" in read_document((FILES / "sales_ja.xlsx").read_bytes(), "a.xlsx").text


def test_a_zero_that_was_never_calculated_is_not_believed():
    document = read_document((FILES / "orders.xlsx").read_bytes(), "a.xlsx")
    assert "| =B2*C2 |" in document.text
    assert document.remarks == [Remark("workbook.uncalculated", "Sheet1")]


def test_percentages_among_other_numbers_stay_fractions():
    book = workbook("a|n/sales|400")
    book.active.append(["margin", 0.25])
    book.active["B3"].number_format = "0%"
    assert loaded(saved(book)) == ({"t": "a|n/sales|400.0/margin|0.25"}, {"workbook.fractions"})


def test_cells_far_apart_make_a_small_table():
    book = workbook("a/x")
    book.active["XFD1"], book.active["XFD2"], book.active["A1000000"] = "n", 1, "end"
    assert loaded(saved(book))[0] == {"t": "a|n/x|1"}


def repeated(cell):
    file, space = io.BytesIO(), "urn:oasis:names:tc:opendocument:xmlns"
    cells = f'<t:table-cell t:number-columns-repeated="16384">{cell}</t:table-cell>'
    rows = f'<t:table-row t:number-rows-repeated="1048576">{cells}</t:table-row>'
    with zipfile.ZipFile(file, "w") as package:
        spaces = f'xmlns:t="{space}:table:1.0" xmlns="{space}:text:1.0"'
        package.writestr("content.xml", f'<t:table {spaces} t:name="S">{rows}</t:table>')
    return file.getvalue()


def test_empty_cells_that_repeat_cost_nothing():
    assert read_document(repeated(""), "a.ods").text == ""


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.ods", repeated("<p>x</p>"), "17,179,869,184 cells"), ("a.xls", b"<table><tr><td>1", "rename it to .html")],
    ids=["huge", "web page"],
)
def test_a_refusal_names_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(data, name)


@pytest.mark.parametrize("formula", ["=SUM(B2:B4)", "=B2+B3+B4"])
def test_a_total_is_known_by_its_formula_alone(formula):
    file = write("t.xlsx", saved(workbook(f"Team|Cost/A|130/B|275/C|41/Everyone|{formula}")))
    table, totals = load_tables(load_settings({"data": [file]})).tables
    assert table.count == 3
    assert totals.count == 1


def test_a_quarters_total_is_not_counted_again():
    tables, _ = loaded(saved(workbook("月|売上/1月|100/2月|250/第1期計|350/時計|90/5月|20")))
    assert tables["t"] == "月|売上/1月|100/2月|250/時計|90/5月|20"


def test_tables_of_words_with_different_columns_are_kept_apart():
    tables, _ = loaded(saved(workbook("Name|Team|Town/Ann|Sales|Kobe/Bo|Legal|Nara//Firm|Contact/Acme|Lee/Bolt|Kim")))
    assert tables["t_2"] == "Firm|Contact/Acme|Lee/Bolt|Kim"


def test_a_gap_in_a_table_of_words_is_pointed_out():
    _, remarks = loaded(saved(workbook("Name|Team/Ann|Sales/Bo|Legal//Firm|Contact/Acme|Lee/Bolt|Kim")))
    assert remarks == {"workbook.may_be_several"}


@pytest.fixture(params=["xlsx", "xls", "ods"])
def annotated(request):
    """Each holds the same sheet."""
    return (FILES / f"annotated.{request.param}").read_bytes(), request.param


def test_a_sheet_keeps_the_marks_that_change_a_number(annotated):
    data, suffix = annotated
    table = read_document(data, f"t.{suffix}").blocks[1]
    assert [row[1] for row in table.rows] == ["Area m2", "~~950~~", "10^5", "~~80~~ 70", "7"]


def test_a_cells_comment_is_read(annotated):
    data, suffix = annotated
    assert "[comment] (Plums | 950) Before tax" in read_document(data, f"t.{suffix}").text


def test_hidden_rows_and_columns_are_named(annotated):
    data, suffix = annotated
    remarks = read_document(data, f"t.{suffix}").remarks
    assert Remark("workbook.hidden_cells", "Sheet: column Cost, row 5 (Figs)") in remarks


def test_a_text_box_is_read_or_named(annotated):
    data, suffix = annotated
    document = read_document(data, f"t.{suffix}")
    assert ("Draft figures" in document.text) != (Remark("workbook.drawings", "Sheet") in document.remarks)


def test_a_table_is_loaded_with_word_of_what_is_hidden_struck_or_beside_it(annotated):
    assert loaded(*annotated)[1] >= {"workbook.beside", "workbook.hidden_kept", "workbook.struck"}


def rewritten(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def test_a_strict_workbook_is_refused_by_name():
    data = saved(workbook("a|b/1|2"))
    for part, strict in [("spreadsheetml/2006", "spreadsheetml"), ("officeDocument/2006", "officeDocument")]:
        data = rewritten(data, f"schemas.openxmlformats.org/{part}".encode(), f"purl.oclc.org/ooxml/{strict}".encode())
    with pytest.raises(Unreadable, match="Strict"):
        read_document(rewritten(data, b"<workbook ", b'<workbook conformance="strict" '), "t.xlsx")


def test_a_sheet_of_too_many_cells_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr("agent.documents.readers.xlsx.MOST_CELLS", 3)
    with pytest.raises(Unreadable, match="cells or"):
        read_document(rewritten(saved(workbook("1|2/3|4")), b"<sheetData>", b"<unclosed>"), "t.xlsx")
