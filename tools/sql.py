"""Queries over the tables of --data, on DuckDB."""

import threading
from typing import Any

from agent import Settings, ToolError, context, tool

from ._tables import database

_MOST_ROWS = 200


def _without_data(settings: Settings) -> str | None:
    if not settings.data:
        return "give --data FILE to turn it on."
    try:
        database(settings)
    except ToolError as cause:
        return str(cause)
    return None


def _about_the_tables(settings: Settings) -> str:
    run, tables = context(), database(settings).tables
    said = {
        table.name: [run.prompt(f"compute.{each.kind}", table=table.name, **vars(each)) for each in table.remarks]
        for table in tables
    }
    for remarks in said.values():
        for remark in remarks:
            run.warn(remark)
    return run.prompt("compute.tables", tables=tables, remarks=said)


@tool(unavailable=_without_data, describe=_about_the_tables, metadata={"role": "computes", "extra": "data"})
def sql(query: str) -> str:
    """Answer a question about the person's data (totals, counts, averages, lists) with one SELECT in DuckDB's SQL."""
    import duckdb

    run, done = context(), threading.Event()
    with database(run.settings).connection.cursor() as cursor:

        def interrupt_if_abandoned() -> None:
            while not done.wait(0.05):
                if run.abandoned:
                    cursor.interrupt()

        threading.Thread(target=interrupt_if_abandoned, daemon=True).start()
        try:
            statements = cursor.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise ToolError(run.prompt("compute.only_select"))
            return _written(cursor.sql(statements[0].query))
        except duckdb.PermissionException:
            raise ToolError(run.prompt("compute.only_select")) from None
        except duckdb.Error as error:
            raise ToolError(str(error)[:1000]) from None
        finally:
            done.set()


def _written(result: Any) -> str:
    run = context()
    # Fifteen digits, as a spreadsheet shows: a sum of floats ends in noise.
    cells = [
        f"printf('%.15g', #{n})" if str(kind) == "DOUBLE" else f"#{n}::VARCHAR"
        for n, kind in enumerate(result.types, 1)
    ]
    if not (rows := result.limit(_MOST_ROWS + 1).project(", ".join(cells)).fetchall()):
        return run.prompt("compute.no_rows")
    total = result.aggregate("count(*)").fetchall()[0][0] if len(rows) > _MOST_ROWS else len(rows)
    lines = [
        " | ".join("NULL" if cell is None else " ".join(cell.split()) for cell in row)
        for row in [result.columns, *rows]
    ]
    part = run.first_part("".join(f"{line}\n" for line in lines[: _MOST_ROWS + 1]))
    if (shown := part.count("\n") - 1) < 1:
        return f"{part}\n{run.prompt('compute.cut_row', total=total)}"
    part = part[: part.rindex("\n")]
    return part if shown == total else f"{part}\n{run.prompt('compute.more_rows', shown=shown, total=total)}"
