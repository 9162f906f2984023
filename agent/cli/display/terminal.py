"""The process's standard streams: stdout carries the answer alone, and stdin may carry a question."""

import io
import os
import sys
import threading
from typing import Any, TextIO, cast

import click

from agent.core.errors import UsageError
from agent.text.strings import strip_controls

_SILENT_PIPE_SECONDS = 5


class _MainThreadOnly:
    """Tools run on other threads, so whatever they print lands on stderr."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        ours = threading.current_thread() is threading.main_thread()
        return getattr(self._stream if ours else sys.stderr, name)


def prepare_streams() -> None:
    cast(io.TextIOWrapper, sys.stderr).reconfigure(encoding="utf-8", errors="replace")
    if sys.stdin:
        cast(io.TextIOWrapper, sys.stdin).reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    # C code and child processes write to descriptor 1 itself, so the real stdout moves away from it.
    real = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    sys.stdout = _MainThreadOnly(real)


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def say(text: str = "") -> None:
    """To stdout."""
    click.echo(strip_controls(text))


def note(text: str) -> None:
    """To stderr."""
    click.echo(strip_controls(text), err=True)


def piped_text(limit: int) -> str:
    if not sys.stdin or is_interactive():
        return ""
    hint = threading.Timer(_SILENT_PIPE_SECONDS, note, ["Waiting for piped text. If there is none, add </dev/null."])
    hint.daemon = True
    hint.start()
    try:
        return checked_input(sys.stdin.read(limit + 1), limit)
    finally:
        hint.cancel()


def checked_input(text: str, limit: int) -> str:
    if len(text) > limit:
        raise UsageError(f"The piped text is over {limit:,} characters. Search a long file with --docs.")
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise UsageError("The piped text is not UTF-8. Convert it first, for example: iconv -f CP932 -t UTF-8")
    return text.replace("\r\n", "\n").strip()


def show_table(header: list[str], rows: list[list[str]]) -> None:
    """Aligned for a terminal, with the last column cut to fit. Tab-separated for a pipe."""
    cells = [[" ".join(strip_controls(cell).split()) for cell in row] for row in [header, *rows]]
    if not sys.stdout.isatty():
        say("\n".join("\t".join(row) for row in cells))
        return
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    room = max(20, os.get_terminal_size(sys.stdout.fileno()).columns - sum(widths[:-1]) - 2 * len(widths))
    for *first, last in cells:
        last = last if cell_len(last) <= room else f"{set_cell_size(last, room - 1)}…"
        say("  ".join([*map(set_cell_size, first, widths), last]))
