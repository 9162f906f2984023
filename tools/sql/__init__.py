"""Queries over the tables of --data and of attachments, on DuckDB."""

from agent import Settings, ToolError, context, tool
from agent.documents import load_tables

from .preview import previews
from .query import Rows, run_query

_FORMATS = (".csv", ".xlsx", ".parquet")


def without_data(settings: Settings) -> str | None:
    if not (settings.data or settings.attached_tables):
        return "give --data FILE, or attach a table, to turn it on."
    try:
        load_tables(settings)
    except ToolError as cause:
        return str(cause)
    return None


def _about_the_tables(settings: Settings) -> str:
    run, loaded = context(), load_tables(settings)
    tables = loaded.tables
    said = {
        table.name: [run.prompt(each.kind, table=table.name, **vars(each)) for each in table.remarks]
        for table in tables
    }
    for remarks in said.values():
        for remark in remarks:
            run.warn(remark)
    for why in loaded.skipped:
        run.warn(f"--data skipped a file: {why}")
    return run.prompt(
        "compute.tables",
        tables=tables,
        previews=previews(loaded.image, tuple(table.name for table in tables)),
        remarks=said,
        files=loaded.files if len(set(loaded.files.values())) > 1 else None,
        skipped=loaded.skipped,
        has_own_rowid=any(column.lower().startswith("rowid ") for table in tables for column in table.columns),
    )


@tool(
    kind="sql",
    extra="data",
    comes_with=["data"],
    brings=["chart"],
    idempotent=True,
    unavailable=without_data,
    describe=_about_the_tables,
)
def sql(query: str, save_as: str | None = None) -> str:
    """Answer a question about the person's data (totals, counts, averages, lists) with one SELECT in DuckDB's SQL.
    Only if a file is wanted, save_as is its name, ending in .csv, .xlsx or .parquet: it gets all the rows."""
    if not save_as:
        return told_of(run_query(query))
    if not save_as.lower().endswith(_FORMATS):
        raise ToolError(context().prompt("made.bad_format"))
    with context().new_file(save_as) as file:
        return told_of(run_query(query, file, writer="export"), is_saved=True)


def told_of(rows: Rows, is_saved: bool = False) -> str:
    """What the model reads. The run is given the same rows as data."""
    run, (part, shown) = context(), _first_part(rows, is_saved)
    absent = [run.prompt("compute.absent_value", **each) for each in rows.absent]
    if any(each["near"] for each in rows.absent):  # the result is probably not the one that was meant
        raise ToolError("\n".join([part, *absent]))
    notes = [run.prompt(f"compute.{note['name']}", **note) for note in rows.notes]
    for note in notes:
        run.warn(note)
    run.report_rows(rows.header, rows.cells[:shown], rows.total, bool(absent) and not is_saved, notes)
    return "\n".join([part, *absent, *notes])


def _first_part(rows: Rows, is_saved: bool) -> tuple[str, int]:
    """With how many rows it shows."""
    run, total = context(), rows.total
    if not total:
        return run.prompt("compute.no_rows"), 0
    part = run.first_part(rows.text)
    if (shown := part.count("\n") - 1) < 1:
        return f"{part}\n{run.prompt('compute.cut_row', total=total)}", 1
    part = part[: part.rindex("\n")]
    if is_saved or shown != total:
        remark = run.prompt("made.rows" if is_saved else "compute.more_rows", shown=shown, total=total)
        return f"{part}\n{remark}", shown
    return part, shown
