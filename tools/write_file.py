"""Writing a text file into the run's folder."""

from agent import ToolError, context, tool

_NOT_TEXT = (".docx", ".xlsx", ".xls", ".pptx", ".pdf", ".png", ".jpg", ".jpeg", ".parquet", ".zip")


@tool
def write_file(name: str, text: str) -> str:
    """Save text as a new file for the person. name is a file name with no folder, such as plan.md."""
    if name.lower().endswith(_NOT_TEXT):
        raise ToolError(context().prompt("made.not_text"))
    is_for_excel = name.lower().endswith((".csv", ".tsv"))  # which reads Japanese as garbage without a BOM
    with context().new_file(name) as file:
        file.write_text(text, "utf-8-sig" if is_for_excel else "utf-8", errors="replace", newline="")
    return ""
