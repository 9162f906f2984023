"""Others' text of several lines, behind a margin, so that none of it can pass for a line of ours."""

import json
from collections.abc import Iterator
from typing import Any

from rich.cells import chop_cells

from agent.config.secrets import redact

_NEW_LINE, _SAME_LINE = "│ ", "┆ "
_MARGIN_CELLS = 6  # for a bar and a result's arrow, which East Asian terminals draw two cells wide
_RESULT_LINES, _RESULT_LINE_CHARACTERS, _RESULT_CHARACTERS = 12, 240, 1000


def request_rows(tool: str, arguments: dict[str, Any], width: int) -> Iterator[str]:
    """In full, with invisible characters spelt out: this is what the person agrees to."""
    yield from _folded("", _spelt_out(tool), width)
    for name, value in arguments.items():
        yield from _argument_rows(name, value, width)


def result_rows(lines: list[str], width: int) -> Iterator[str]:
    """The first of them, and how many are left."""
    characters = 0
    for shown, line in enumerate(lines):
        if shown == _RESULT_LINES or characters > _RESULT_CHARACTERS:
            yield f"… {shown} of {len(lines):,} lines shown"
            return
        if len(line) > _RESULT_LINE_CHARACTERS:
            line = f"{line[: _RESULT_LINE_CHARACTERS - 1]}…"
        characters += len(line)
        yield from _folded(_NEW_LINE, line.expandtabs(), width)


def _argument_rows(name: str, value: Any, width: int) -> Iterator[str]:
    if not _has_lines(value):
        written = json.dumps(value, ensure_ascii=False, default=str)
        yield from _folded("· ", _spelt_out(f"{name}: {written}"), width)
    elif isinstance(value, str):
        yield from _folded("· ", _spelt_out(f"{name}:"), width)
        for line in redact(value).split("\n"):
            yield from _folded(_NEW_LINE, _spelt_out(line), width)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _argument_rows(f"{name}.{key}", inner, width)
    else:
        for index, inner in enumerate(value):
            yield from _argument_rows(f"{name}[{index}]", inner, width)


def _has_lines(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_lines, value.values()))
    if isinstance(value, list):
        return any(map(_has_lines, value))
    return isinstance(value, str) and "\n" in value


def _spelt_out(line: str) -> str:
    """A key is hidden here, since it wouldn't be found once it is folded."""
    spelt = (each if each.isprintable() or each in "\t\u3000" else ascii(each)[1:-1] for each in redact(line))
    return "".join(spelt).expandtabs()


def _folded(margin: str, line: str, width: int) -> Iterator[str]:
    """The terminal's own folding would put the rest of a line outside the margin."""
    for piece in chop_cells(line, max(2, width - _MARGIN_CELLS)) or [""]:
        yield margin + piece
        margin = _SAME_LINE
