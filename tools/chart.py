"""Charts of a query's rows, so that the model never copies a number."""

from importlib.util import find_spec
from typing import Literal

from agent import Settings, context, tool

from . import sql
from .sql.query import run_query


def _without_sql(settings: Settings) -> str | None:
    if "sql" in map(str.lower, settings.drop_tool) or not find_spec("duckdb"):
        return "it queries the tables as sql does, which is off."
    return sql.without_data(settings)


@tool(kind="chart", extra="plot", comes_with=["data"], idempotent=True, unavailable=_without_sql)
def chart(query: str, kind: Literal["bar", "line", "scatter", "histogram", "pie"] = "bar", title: str = "") -> str:
    """Draw a chart or graph, as a PNG file for the person, from one SELECT over the same tables as sql.
    Select the labels or dates first, and then the numbers. A second column of text gives a series for each value.
    A scatter takes two columns of numbers, and a histogram one. The columns' names label the axes."""
    with context().new_file("chart.png", show=False) as file:
        return sql.told_of(run_query(query, file, writer="drawing", kind=kind, title=title), is_saved=True)
