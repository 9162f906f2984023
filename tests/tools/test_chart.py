"""What `chart` draws."""

from datetime import datetime
from pathlib import Path

import duckdb
import matplotlib
import pytest

from tests.support import write


@pytest.fixture
def draw(monkeypatch):
    """In process, so that the figure can be read. Gives the reply and the figure."""

    def drawn(kind, query):
        figures = []
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, *_, **__: figures.append(figure))
        with duckdb.connect() as connection:
            job = {"kind": kind, "query": query, "title": ""}
            return drawing.write(connection, connection.sql(query), Path("chart.png"), job), next(iter(figures), None)

    with matplotlib.rc_context():
        from tools.sql.writers import drawing

        yield drawn


def texts(labels):
    return [label.get_text() for label in labels]


def test_two_charts_at_once_are_pictures_with_their_queries_as_evidence(model, ask):
    query = "SELECT 店, sum(金額) FROM t GROUP BY 1"
    model.says({"calls": [("chart", {"query": query, "kind": kind}) for kind in ("bar", "pie")]}, "梅田は412です。")
    result = ask("--data", write("t.csv", "店,金額\n梅田,412\n難波,385\n"), "グラフにして")
    assert len({Path(file).read_bytes() for file in result["files"]}) == 2
    assert result["queries"] == [query]
    assert result["support"] == "sources"
    assert "boxes" not in model.sent()
    assert "data:image" not in model.sent()


@pytest.mark.parametrize("cause", ["no extra", "no sql"])
def test_it_is_quietly_absent(model, cli, monkeypatch, cause):
    if cause == "no extra":
        monkeypatch.setattr("agent.toolbox.catalog.has_extra", lambda extra: extra != "plot")
    else:
        monkeypatch.setenv("AGENT_DROP_TOOL", "sql")
    assert "chart" not in cli("ask", "--data", write("t.csv", "a\n1\n"), "Hi").err
    assert "chart" not in [tool["function"]["name"] for tool in model.requests[0]["tools"]]


@pytest.mark.parametrize(
    "months",
    [
        ["2月", "9月", "10月"],
        ["2023-12", "2024-01", "2024-02"],
        ["12/2023", "01/2024", "02/2024"],
        ["Jan", "Feb", "Apr"],
        ["Dec 2023", "Jan 2024", "Feb 2024"],
        ["15/01/2024", "01/02/2024", "03/03/2024"],
    ],
)
@pytest.mark.parametrize("ending", ["", "ORDER BY 1"])
def test_months_are_in_the_order_of_time(draw, months, ending):
    _, figure = draw("bar", f"SELECT m, count(*) FROM unnest({months[::-1]}) t(m) GROUP BY 1 {ending}")
    assert texts(figure.axes[0].get_xticklabels()) == months


@pytest.mark.parametrize("months", [["2023-12", "2024-01", "2024-06"], [202312, 202401, 202406]])
def test_a_line_spaces_months_by_their_time(draw, months):
    _, figure = draw("line", f"SELECT m, 1 FROM unnest({months}) t(m)")
    assert list(figure.axes[0].lines[0].get_xdata()) == [
        datetime(2023, 12, 1),
        datetime(2024, 1, 1),
        datetime(2024, 6, 1),
    ]


def test_quarters_are_not_taken_for_months(draw):
    _, figure = draw("line", "FROM (VALUES (2023, 3, 5), (2023, 4, 6), (2024, 1, 7))")
    assert texts(figure.axes[0].get_xticklabels()) == ["2023-3", "2023-4", "2024-1"]


@pytest.mark.parametrize(("kind", "note"), [("line", "chart_no_order"), ("histogram", "chart_counted")])
def test_groups_that_another_kind_would_distort_are_bars(draw, kind, note):
    reply, figure = draw(kind, "SELECT k, count(*) FROM unnest(['young', 'old', 'old']) t(k) GROUP BY 1")
    assert [bar.get_height() for bar in figure.axes[0].patches] == [2, 1]
    assert reply["notes"] == [{"name": note}]


def test_long_ids_keep_their_digits(draw):
    _, figure = draw("bar", "FROM (VALUES (12345678901234567, 1), (12345678901234568, 2))")
    assert texts(figure.axes[0].get_xticklabels()) == ["12345678901234567", "12345678901234568"]


def test_a_year_and_a_month_are_one_label(draw):
    _, figure = draw("bar", "SELECT y, m, sum(5) FROM (VALUES (2024, 10), (2024, 9), (2023, 12)) t(y, m) GROUP BY 1, 2")
    assert texts(figure.axes[0].get_xticklabels()) == ["2023-12", "2024-9", "2024-10"]


def test_the_querys_own_order_is_kept(draw):
    _, figure = draw("bar", "FROM (VALUES ('4月', 1), ('12月', 3), ('1月', 2))")
    assert [bar.get_height() for bar in figure.axes[0].patches] == [1, 3, 2]


@pytest.mark.parametrize(
    ("columns", "title"),
    [("strftime(day, '%Y-%m'), sum(net_sales)", "Total net sales by month"), ("店, avg(金額)", "店別の金額の平均")],
)
def test_the_title_comes_from_the_columns(draw, columns, title):
    rows = "SELECT DATE '2026-03-02' AS day, 5 AS net_sales, '梅田' AS 店, 7 AS 金額"
    assert draw("bar", f"SELECT {columns} FROM ({rows}) GROUP BY 1")[1].get_suptitle() == title


def test_a_second_column_of_text_gives_series(draw):
    _, figure = draw("line", "FROM (VALUES (2025, '_a', 1), (2024, '_a', 2), (2024, NULL, 3))")
    assert texts(figure.axes[0].get_legend().get_texts()) == ["(blank)", "_a"]
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [[3], [2, 1]]


def test_of_many_categories_the_largest_are_drawn_and_it_says_so(draw):
    reply, figure = draw("bar", "SELECT 'item ' || range, range FROM range(200)")
    assert [bar.get_width() for bar in figure.axes[0].patches] == list(range(199, 169, -1))
    assert reply["notes"] == [{"name": "chart_largest", "shown": 30, "total": 200}]


def test_a_pies_small_slices_become_one(draw):
    _, figure = draw("pie", "SELECT 'item ' || range, 1000 FROM range(20)")
    assert texts(figure.legends[0].get_texts())[-1] == "other (11): 11,000 (55.0%)"


@pytest.mark.parametrize("kind", ["bar", "line", "pie", "histogram", "scatter"])
def test_empty_values_are_counted(draw, kind):
    columns = "n" if kind == "histogram" else "*"
    reply, _ = draw(kind, f"SELECT {columns} FROM (VALUES (1, 2), (2, NULL), (3, 'inf'::DOUBLE)) t(x, n)")
    assert reply["notes"] == [{"name": "chart_empty", "count": 2}]


@pytest.mark.parametrize(
    ("kind", "rows", "why"),
    [
        ("pie", "('a', 2), ('b', -1)", "pie_negative"),
        ("pie", "('a', 2, 3), ('b', 1, 4)", "pie_columns"),
        ("bar", "('a', 2), ('a', 1)", "repeats"),
        ("bar", "('a', 'b')", "no_numbers"),
        ("bar", "(1), (2)", "no_numbers"),
        ("line", "('a', NULL::INT)", "no_numbers"),
        ("scatter", "('a', 1)", "scatter_columns"),
        ("histogram", "(1, 2)", "histogram_columns"),
    ],
)
def test_what_would_mislead_is_refused(draw, kind, rows, why):
    assert draw(kind, f"FROM (VALUES {rows})")[0] == {"refused": f"chart_{why}"}
