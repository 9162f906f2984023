"""Plain input and output: stdout carries the answer alone, and stdin may carry a question."""

import io
import os
import threading
import time

import click

from agent.cli.display.streams import own_line, plain, stderr, stdin, stdout
from agent.core.errors import UsageError
from agent.events import Usage

_SILENT_PIPE_SECONDS = 5


def is_interactive() -> bool:
    return bool((stream := stdin()) and stream.isatty())


def say(text: str) -> None:
    """To stdout."""
    with own_line():
        click.echo(plain(text), stdout())


def note(text: str) -> None:
    """To stderr."""
    with own_line():
        click.echo(plain(text), stderr())


def piped_input(limit: int) -> str | bytes:
    """Bytes, if it is a document or an image."""
    if not (stream := stdin()) or is_interactive():
        return ""
    waiting = f"Waiting for piped text. If there is none, add <{os.devnull}."
    hint = threading.Timer(_SILENT_PIPE_SECONDS, note, [waiting])
    hint.daemon = True
    hint.start()
    try:
        if not (head := stream.buffer.read(4 * limit + 4)):
            return ""
        from agent.documents.convert import LARGEST_FILE_BYTES, is_document

        if is_document(head):
            return head + stream.buffer.read(LARGEST_FILE_BYTES)
        return checked_input(io.TextIOWrapper(io.BytesIO(head), "utf-8-sig", "surrogateescape").read(), limit)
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
    cells = [[" ".join(plain(cell).split()) for cell in row] for row in [header, *rows]]
    if not stdout().isatty():
        say("\n".join("\t".join(row) for row in cells))
        return
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console

    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    room = max(20, Console(file=stdout()).width - sum(widths[:-1]) - 2 * len(widths))
    for *first, last in cells:
        last = last if cell_len(last) <= room else f"{set_cell_size(last, room - 1)}…"
        say("  ".join([*map(set_cell_size, first, widths), last]))


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def usage_line(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{tokens}, {dollars(usage.cost_usd)}, {usage.seconds:.1f} s"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.{6 if 0 < cost < 0.001 else 4}f}"
