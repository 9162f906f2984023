"""Writing a text file into the run's folder."""

from agent import context, tool


@tool
def write_file(name: str, text: str) -> str:
    """Save text as a new file for the person. name is a file name with no folder, such as plan.md."""
    is_for_excel = name.lower().endswith((".csv", ".tsv"))  # which reads Japanese as garbage without a BOM
    with context().new_file(name) as file:
        file.write_text(text, "utf-8-sig" if is_for_excel else "utf-8", errors="replace", newline="")
    return ""
