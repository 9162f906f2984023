"""Giving a long text in parts, each of which says what is left and how to get it."""

import json
from typing import Any

from agent.core.errors import ToolError
from agent.documents.tool_context import ToolContext


def part_of(
    run: ToolContext, text: str, tool: str, arguments: dict[str, Any], start: int, end: int = 0, column: int = 0
) -> str:
    """`start` and `end` are lines, from 1. `column` skips characters of the first."""
    lines = text.removesuffix("\n").split("\n")
    start, column = max(start, 1), max(column, 0)
    if start > len(lines):
        raise ToolError(run.prompt("files.past_the_end", total=len(lines)))
    wanted = "\n".join(lines[start - 1 : end if end >= start else None])[column:] + "\n"
    part = run.first_part(wanted)
    last = start - 1 + part.count("\n")

    def call(**place: int) -> str:
        given = {name: json.dumps(value, ensure_ascii=False) for name, value in (arguments | place).items() if value}
        return f"{tool}({', '.join(f'{name}={value}' for name, value in given.items())})"

    if last < start:
        column += len(part)
        left, rest = len(lines[start - 1]) - column, call(start=start, column=column)
        return f"{part}\n{run.prompt('files.more_of_a_line', line=start, total=len(lines), left=left, call=rest)}"
    part = part[: part.rindex("\n")].replace("\f", "")
    if last == len(lines):
        return part if part.strip() else run.prompt("files.empty")
    note = run.prompt("files.more_lines", first=start, last=last, total=len(lines), call=call(start=last + 1))
    return f"{part}\n{note}"
