"""Queries over the tables of --data, on DuckDB."""

from agent import Settings, ToolError, context, tool
from agent.documents import load_tables

from .query import run_query

_MOST_ROWS = 200


def _without_data(settings: Settings) -> str | None:
    if not settings.data:
        return "give --data FILE to turn it on."
    try:
        load_tables(settings)
    except ToolError as cause:
        return str(cause)
    return None


def _about_the_tables(settings: Settings) -> str:
    run, tables = context(), load_tables(settings).tables
    said = {
        table.name: [run.prompt(each.kind, table=table.name, **vars(each)) for each in table.remarks]
        for table in tables
    }
    for remarks in said.values():
        for remark in remarks:
            run.warn(remark)
    return run.prompt("compute.tables", tables=tables, remarks=said)


@tool(
    kind="sql",
    extra="data",
    comes_with=["data"],
    idempotent=True,
    unavailable=_without_data,
    describe=_about_the_tables,
)
def sql(query: str) -> str:
    """Answer a question about the person's data (totals, counts, averages, lists) with one SELECT in DuckDB's SQL."""
    run = context()
    text, total = run_query(load_tables(run.settings).image, query, _MOST_ROWS)
    if not total:
        return run.prompt("compute.no_rows")
    part = run.first_part(text)
    if (shown := part.count("\n") - 1) < 1:
        return f"{part}\n{run.prompt('compute.cut_row', total=total)}"
    part = part[: part.rindex("\n")]
    return part if shown == total else f"{part}\n{run.prompt('compute.more_rows', shown=shown, total=total)}"
